"""Bearer tokens."""

import hashlib
import hmac
from collections.abc import Sequence

from pydantic import SecretStr

from tiling_core.model.errors import refuse

OPEN_PATHS = frozenset({"/", "/healthz", "/openapi.json", "/docs"})
ASSETS_PREFIX = "/docs/"


class Tokens:
    def __init__(self, tokens: Sequence[SecretStr]) -> None:
        self._digests = [_digest(token.get_secret_value().encode()) for token in tokens]

    def check(self, path: str, authorization: bytes) -> None:
        """Compare digests, and all of them, so that timing shows no length, prefix or position."""
        if path in OPEN_PATHS or path.startswith(ASSETS_PREFIX):
            return
        scheme, _, token = authorization.partition(b" ")
        offered = _digest(token.strip())
        matches = [hmac.compare_digest(offered, digest) for digest in self._digests]
        if scheme.lower() != b"bearer":
            message = 'this service needs a token: send the header "Authorization: Bearer <token>"'
            raise refuse("", message, code="unauthorized")
        if not any(matches):
            raise refuse("", "the token is not one of this service's", code="unauthorized")


def _digest(token: bytes) -> bytes:
    return hashlib.sha256(token).digest()
