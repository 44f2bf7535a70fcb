"""Who is calling: the OAuth token endpoint, and the check of a request's bearer token."""

import base64
import json
import secrets
import time
from dataclasses import dataclass
from typing import Self
from urllib.parse import parse_qsl

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding

from .cloud import Cloud
from .errors import ApiError, TokenError
from .projects import Account, Token
from .web import Json, Request, Response

GRANT_TYPE = "urn:ietf:params:oauth:grant-type:jwt-bearer"
# Google's own libraries send this whatever the key's token_uri says.
AUDIENCE = "https://oauth2.googleapis.com/token"
SCOPE_PREFIX = "https://www.googleapis.com/auth/"
BIGQUERY_SCOPES = frozenset({f"{SCOPE_PREFIX}bigquery", f"{SCOPE_PREFIX}cloud-platform"})
CLOCK_SKEW_SECONDS = 300
NO_ACCOUNT = "Invalid grant: account not found"
EXPECTED = "Expected OAuth 2 access token, login cookie or other valid authentication credential."


def _decode(part: str) -> bytes:
    return base64.urlsafe_b64decode(part + "=" * (-len(part) % 4))


@dataclass(frozen=True)
class Assertion:
    """A JWT that names a known account. Nothing else about it has been checked."""

    account: Account
    header: Json
    claims: Json
    signed: bytes
    signature: bytes

    @classmethod
    def of(cls, cloud: Cloud, request: Request) -> Self:
        is_form = request.headers.get_content_type() == "application/x-www-form-urlencoded"
        form = dict(parse_qsl(request.body.decode(errors="replace"))) if is_form else {}
        if form.get("grant_type") != GRANT_TYPE:
            raise TokenError("unsupported_grant_type", f"Invalid grant_type: {form.get('grant_type', '')}")
        try:
            signed, _, signature = form["assertion"].rpartition(".")
            header, claims = (dict(json.loads(_decode(part))) for part in signed.split("."))
            account, raw_signature = cloud.accounts.get(claims["iss"]), _decode(signature)
        except (KeyError, TypeError, ValueError) as error:
            raise TokenError("invalid_request", "Bad Request") from error
        if account is None:
            raise TokenError("invalid_grant", NO_ACCOUNT)
        return cls(account, header, claims, signed.encode(), raw_signature)

    def is_signed(self) -> bool:
        if self.account.key is None or self.header.get("alg") != "RS256":
            return False
        try:
            self.account.key.public.verify(self.signature, self.signed, padding.PKCS1v15(), hashes.SHA256())
        except InvalidSignature:
            return False
        return True

    def is_timely(self) -> bool:
        issued, expires, now = self.claims.get("iat"), self.claims.get("exp"), time.time()
        if not (isinstance(issued, int) and isinstance(expires, int)):
            return False
        return issued <= now + CLOCK_SKEW_SECONDS and now < expires <= issued + 3600 + CLOCK_SKEW_SECONDS


def issue_token(cloud: Cloud, assertion: Assertion) -> Response:
    project = assertion.account.home
    scopes = frozenset(str(assertion.claims.get("scope", "")).split())
    if project.settings.account_disabled:
        raise TokenError("invalid_grant", NO_ACCOUNT)
    if not assertion.is_signed():
        raise TokenError("invalid_grant", "Invalid JWT Signature.")
    if assertion.claims.get("aud") != AUDIENCE:
        raise TokenError("invalid_grant", f"Invalid JWT: Failed audience check. The right audience is {AUDIENCE}")
    if not assertion.is_timely():
        raise TokenError(
            "invalid_grant",
            "Invalid JWT: Token must be a short-lived token (60 minutes) and in a reasonable timeframe. "
            "Check your iat and exp values in the JWT claim.",
        )
    if not scopes or not all(scope.startswith(SCOPE_PREFIX) for scope in scopes):
        raise TokenError("invalid_scope", "Invalid OAuth scope or ID token audience provided.")
    token, seconds = f"ya29.{secrets.token_urlsafe(32)}", project.settings.token_seconds
    cloud.tokens[token] = Token(assertion.account, scopes, time.monotonic() + seconds)
    project.log.tokens.append(token)
    return Response.of({"access_token": token, "expires_in": seconds, "token_type": "Bearer"})


def authenticate(cloud: Cloud, request: Request) -> Account:
    scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise ApiError("required", f"Request is missing required authentication credential. {EXPECTED}", 401)
    token = cloud.tokens.get(bearer)
    if token and token.account.is_admin:
        return token.account
    if not token or token.expires <= time.monotonic() or token.account.home.settings.account_disabled:
        raise ApiError("authError", f"Request had invalid authentication credentials. {EXPECTED}")
    if not token.scopes & BIGQUERY_SCOPES:
        raise ApiError("insufficientPermissions", "Request had insufficient authentication scopes.")
    return token.account
