"""Service-account key files."""

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from .web import Json


class Key:
    def __init__(self) -> None:
        private = rsa.generate_private_key(public_exponent=65537, key_size=2048)
        self.public = private.public_key()
        self._pem = private.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        ).decode()

    def file(self, project: str, email: str, origin: str) -> Json:
        """The JSON that Cloud Console would download."""
        return {
            "type": "service_account",
            "project_id": project,
            "private_key_id": f"{self.public.public_numbers().n:x}"[-40:],
            "private_key": self._pem,
            "client_email": email,
            "client_id": "100000000000000000001",
            "token_uri": f"{origin}/token",
            "universe_domain": "googleapis.com",
        }
