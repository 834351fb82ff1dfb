from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponseBadRequest, HttpResponseBase
from django.utils.deprecation import MiddlewareMixin

from triage.reports.room import make_room

View = Callable[[HttpRequest], HttpResponseBase]


def refuse_nul_in_url(get_response: View) -> View:
    """PostgreSQL takes no NUL even in a query, and no id or filter of ours holds one."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if "%00" in request.get_full_path():
            return HttpResponseBadRequest("The URL holds a NUL character.", content_type="text/plain")
        return get_response(request)

    return middleware


class RoomToFreeSpace(MiddlewareMixin):
    """On a full disk, people must still be able to sign in, delete, set a retention period and revoke a token."""

    def process_view(self, request: HttpRequest, *view: Any) -> None:
        route = request.resolver_match.url_name if request.resolver_match else None
        writes = request.method not in ("GET", "HEAD") or route == "sign-in-link"
        is_upload = route == "upload" or (request.method, request.path) == ("POST", "/api/v1/reports")
        if writes and not is_upload:
            make_room()
