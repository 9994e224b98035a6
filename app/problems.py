"""The one mapping from a refusal to an RFC 9457 problem document."""

from http import HTTPStatus
from typing import Any

from app import ENV_PREFIX
from tiling_core import TilingError
from tiling_core.model.errors import refuse

PROBLEM_JSON = "application/problem+json"

# By code: the status, and the title.
PROBLEMS = {
    "malformed_json": (HTTPStatus.BAD_REQUEST, "The body is not JSON"),
    "unauthorized": (HTTPStatus.UNAUTHORIZED, "A valid token is needed"),
    "unknown_op": (HTTPStatus.NOT_FOUND, "No such operator"),
    "not_found": (HTTPStatus.NOT_FOUND, "No such route"),
    "method_not_allowed": (HTTPStatus.METHOD_NOT_ALLOWED, "The route takes another method"),
    "timeout": (HTTPStatus.REQUEST_TIMEOUT, "The request did not arrive in time"),
    "too_large": (HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "Past a limit"),
    "unknown_platform": (HTTPStatus.UNPROCESSABLE_ENTITY, "No such platform"),
    "ambiguous_platform": (HTTPStatus.UNPROCESSABLE_ENTITY, "The platform names several parts"),
    "no_kernel": (HTTPStatus.UNPROCESSABLE_ENTITY, "CANN's open source has no kernel for this"),
    "not_covered": (HTTPStatus.UNPROCESSABLE_ENTITY, "This service does not cover this"),
    "invalid_request": (HTTPStatus.UNPROCESSABLE_ENTITY, "The request breaks a rule"),
    "internal_error": (HTTPStatus.INTERNAL_SERVER_ERROR, "A defect in the service"),
    "busy": (HTTPStatus.SERVICE_UNAVAILABLE, "The worker is full, or stopping"),
}


def problem_document(error: TilingError) -> dict[str, Any]:
    status, title = PROBLEMS[error.code]
    first, more = error.errors[0], len(error.errors) - 1
    if error.code == "unknown_platform" and not first["pointer"]:
        # The name was in the path, not in the body.
        status = HTTPStatus.NOT_FOUND
    return {
        "type": f"urn:ascend-tiling:problem:{error.code}",
        "title": title,
        "status": status.value,
        "detail": first["message"] + f" (and {more} more)" * (more > 0),
        "code": error.code,
        "errors": error.errors,
    }


def defect() -> TilingError:
    message = "the service failed on this request; its log has the details. Please report it"
    return refuse("", message, code="internal_error")


def limit_of(setting: str) -> str:
    return f"the limit set by {ENV_PREFIX}{setting.upper()}"


def too_large(what: str, limit: int, unit: str, setting: str) -> TilingError:
    message = f"{what} has more than {limit} {unit}, {limit_of(setting)}"
    return refuse("", message, code="too_large")
