from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest, HttpResponseBase
from django.utils.deprecation import MiddlewareMixin

from triage.reports.room import make_room

STRANGERS_FORM_BYTES = 64 * 2**10

View = Callable[[HttpRequest], HttpResponseBase]


def refuse_nul_in_url(get_response: View) -> View:
    """PostgreSQL takes no NUL even in a query, and no id or filter of ours holds one."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if "%00" in request.get_full_path():
            return HttpResponseBadRequest("The URL holds a NUL character.", content_type="text/plain")
        return get_response(request)

    return middleware


class SmallFormsFromStrangers(MiddlewareMixin):
    """The CSRF check reads a form whole, into memory or onto the disk. The API checks its tokens before it reads."""

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponse | None:
        is_large = int(request.META.get("CONTENT_LENGTH") or 0) > STRANGERS_FORM_BYTES
        if is_large and not _is_api_route(request) and not request.user.is_authenticated:
            return HttpResponse("This form is too large. Sign in first.", content_type="text/plain", status=413)
        return None


class RoomToFreeSpace(MiddlewareMixin):
    """On a full disk, people must still be able to sign in, delete, set a retention period and revoke a token."""

    def process_view(self, request: HttpRequest, *view: Any) -> None:
        route = request.resolver_match.url_name if request.resolver_match else None
        writes = request.method not in ("GET", "HEAD") or route == "sign-in-link"
        is_upload = route == "upload" or (request.method, request.path) == ("POST", "/api/v1/reports")
        if writes and not is_upload:
            make_room()


def _is_api_route(request: HttpRequest) -> bool:
    return request.resolver_match is not None and request.resolver_match.namespace == "api"
