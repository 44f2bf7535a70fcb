"""Google's error bodies."""

from typing import Self

from .web import Json, Response

STATUS_NAMES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    409: "ALREADY_EXISTS",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    501: "UNIMPLEMENTED",
    503: "UNAVAILABLE",
}
# Any other reason is a 400.
REASON_STATUSES = {
    "authError": 401,
    "accessDenied": 403,
    "billingNotEnabled": 403,
    "blocked": 403,
    "insufficientPermissions": 403,
    "policyViolation": 403,
    "quotaExceeded": 403,
    "rateLimitExceeded": 403,
    "responseTooLarge": 403,
    "notFound": 404,
    "duplicate": 409,
    "internalError": 500,
    "notImplemented": 501,
    "backendError": 503,
}


class ApiError(Exception):
    """A refusal of a request, or the failure of a job."""

    def __init__(self, reason: str, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.status = status or REASON_STATUSES.get(reason, 400)

    @classmethod
    def of(cls, response: Response) -> Self:
        error = response.json()["error"]
        return cls(error["errors"][0]["reason"], error["message"], response.status)

    def result(self) -> Json:
        """As a job's `errorResult`."""
        return {"reason": self.reason, "message": self.message}

    def body(self) -> Json:
        error = {"code": self.status, "message": self.message, "errors": [self.result() | {"domain": "global"}]}
        return {"error": error | {"status": STATUS_NAMES.get(self.status, "UNKNOWN")}}

    def response(self) -> Response:
        return Response.of(self.body(), self.status)


class TokenError(ApiError):
    """A refusal by the token endpoint, which answers as OAuth does."""

    def body(self) -> Json:
        return {"error": self.reason, "error_description": self.message}


class PerimeterError(ApiError):
    """A refusal by VPC Service Controls."""

    UID = "k3Vd9qTzA1xWb7LmYc0RuE5sHn2JfP8oGi4XwD6vKa"

    def __init__(self) -> None:
        super().__init__(
            "policyViolation",
            "VPC Service Controls: Request is prohibited by organization's policy. "
            f"vpcServiceControlsUniqueIdentifier: {self.UID}.",
        )

    def body(self) -> Json:
        body = super().body()
        body["error"]["details"] = [
            {
                "@type": "type.googleapis.com/google.rpc.PreconditionFailure",
                "violations": [{"type": "VPC_SERVICE_CONTROLS", "description": self.UID}],
            },
            {
                "@type": "type.googleapis.com/google.rpc.ErrorInfo",
                "reason": "SECURITY_POLICY_VIOLATED",
                "domain": "googleapis.com",
                "metadata": {"service": "bigquery.googleapis.com", "uid": self.UID},
            },
        ]
        return body


def not_found(what: str) -> ApiError:
    return ApiError("notFound", f"Not found: {what}")
