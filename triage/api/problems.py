"""Every error of the API is an RFC 9457 problem document."""

import logging
from collections.abc import Callable, Mapping
from http import HTTPStatus

from django.conf import settings
from django.core.exceptions import TooManyFieldsSent
from django.db import InterfaceError, OperationalError
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from ninja.errors import AuthenticationError, ValidationError

from triage.analysis.errors import LimitExceeded, UnreadableLog
from triage.reports.intake import IdempotencyConflict
from triage.reports.outages import StorageUnavailable, is_disk_full

MEDIA_TYPE = "application/problem+json"
FAULT = "A fault in Shard Triage. The server's output has more."

logger = logging.getLogger(__name__)


class Problem(Exception):
    def __init__(self, status: int, detail: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(detail)
        self.status, self.headers = status, dict(headers or {})

    def response(self) -> HttpResponse:
        document = {
            "type": "about:blank",
            "title": HTTPStatus(self.status).phrase,
            "status": self.status,
            "detail": str(self),
        }
        return JsonResponse(document, status=self.status, content_type=MEDIA_TYPE, headers=self.headers)


def problem_for(error: Exception) -> Problem:
    match error:
        case Problem():
            return error
        case AuthenticationError():
            detail = "Send a valid project token as `Authorization: Bearer TOKEN`. `triage token create` makes one."
            return Problem(401, detail, {"WWW-Authenticate": "Bearer"})
        case ValidationError():
            return Problem(400, " ".join(f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors))
        case Http404():
            return Problem(404, str(error))
        case IdempotencyConflict():
            return Problem(409, str(error))
        case LimitExceeded():
            return Problem(413, str(error))
        case TooManyFieldsSent():
            return Problem(413, str(settings.LIMITS.exceeded("labels")))
        case UnreadableLog():
            return Problem(422, str(error))
        case _ if is_disk_full(error):
            logger.error("The disk is full: %s", error)
            return Problem(507, "The server's disk is full. Nothing was stored.")
        case OperationalError() | InterfaceError():
            logger.error("The database failed: %s", error)
            return Problem(503, "The database is not available. Try again.", {"Retry-After": "5"})
        case StorageUnavailable():
            logger.error("The log storage failed: %s", error)
            return Problem(503, "The log storage is not available. Try again.", {"Retry-After": "5"})
    raise error  # Django logs it and answers; the middleware below rewrites that answer.


def as_problem_documents(
    get_response: Callable[[HttpRequest], HttpResponseBase],
) -> Callable[[HttpRequest], HttpResponseBase]:
    """Middleware for the errors that Django answers itself: no such route, a wrong method, a fault of ours."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        status = response.status_code
        if status < 400 or not request.path.startswith("/api/") or response.get("Content-Type") == MEDIA_TYPE:
            return response
        allowed = response.get("Allow")
        detail = {
            404: "There is no such route. Routes have no trailing slash; /api/v1/docs lists them.",
            405: f"This route takes {allowed}.",
            500: FAULT,
        }.get(status, f"{HTTPStatus(status).description}.")
        return Problem(status, detail, {"Allow": allowed} if allowed else {}).response()

    return middleware
