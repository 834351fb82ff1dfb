"""The pages behind a link. They open signed out and without JavaScript."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.template.loader import render_to_string
from django.templatetags.static import static
from django.urls import reverse
from django.views.decorators.http import require_safe

from triage.analysis.diagnosis import Diagnosis
from triage.formats import wording
from triage.formats.safety import one_line
from triage.pages.presentation import present
from triage.pages.sharing.content import (
    chosen_file,
    log_context,
    opinion_context,
    public_or_404,
    render_summary,
    summary_context,
)
from triage.projects.address import absolute_url
from triage.reports.connections import release_connection
from triage.reports.logs import read_chunks
from triage.reports.models import ReportFile
from triage.sharing.bug_report import as_markdown, bug_report
from triage.sharing.links import live_shares
from triage.sharing.models import Share
from triage.sharing.public import public_copy

LONGEST_DESCRIPTION = 280
# The address is the secret, and a revoked page must not live on in a cache.
HEADERS = {"X-Robots-Tag": "noindex, nofollow", "Referrer-Policy": "no-referrer", "Cache-Control": "no-store"}

SharedView = Callable[[HttpRequest, Share, list[ReportFile]], HttpResponseBase]


def by_link(view: SharedView) -> Callable[[HttpRequest, str], HttpResponseBase]:
    @login_not_required
    @require_safe
    @wraps(view)
    def opened(request: HttpRequest, secret: str) -> HttpResponseBase:
        try:
            share = live_shares().select_related("report__analysis", "issue").get(secret=secret)
            if share.report.is_clean:
                response = view(request, share, list(share.report.files.all()))
            else:
                response = _page("sharing/pending.html", {}, status=503)
                response["Retry-After"] = "5"
        except (Share.DoesNotExist, Http404):
            response = _page("sharing/gone.html", {}, status=404)
        for name, value in HEADERS.items():
            response[name] = value
        return response

    return opened


@by_link
def summary(request: HttpRequest, share: Share, files: list[ReportFile]) -> HttpResponse:
    public = public_copy(share.report, [file.name for file in files])
    if public is None:
        return _page("sharing/pending.html", {"has_failed": share.report.is_finished})
    links = _links(request, share, files)
    shown = summary_context(share.report, public, files, links["log_url"])
    shown |= opinion_context(share.consultation, share.report, public)
    context = {
        "summary": render_summary(shown, share.issue),
        "headline": shown["headline"],
        "has_cause": public.diagnosis.root_cause is not None,
        "description": _description(public.diagnosis),
        "image_url": absolute_url(static("sharing/card.png"), request),
    }
    return _page("sharing/page.html", context | links | {"markdown": as_markdown(public, links["url"])})


@by_link
def markdown(request: HttpRequest, share: Share, files: list[ReportFile]) -> HttpResponse:
    text = as_markdown(public_or_404(share.report, files), _links(request, share, files)["url"])
    return HttpResponse(text.encode(errors="replace"), content_type="text/plain; charset=utf-8")


@by_link
def upstream(request: HttpRequest, share: Share, files: list[ReportFile]) -> HttpResponse:
    public, links = public_or_404(share.report, files), _links(request, share, files)
    bug = bug_report(public, links["url"])
    if bug is None:
        raise Http404
    return _page("sharing/public_upstream.html", present(public.diagnosis, public.facts) | links | {"bug": bug})


@by_link
def log(request: HttpRequest, share: Share, files: list[ReportFile]) -> HttpResponse:
    if not share.include_log:
        raise Http404
    context = log_context(public_or_404(share.report, files), files, request.GET)
    return _page("sharing/public_log.html", context | _links(request, share, files))


@by_link
def log_text(request: HttpRequest, share: Share, files: list[ReportFile]) -> StreamingHttpResponse:
    if not share.include_log:
        raise Http404
    mask, (_, file) = public_or_404(share.report, files).mask, chosen_file(files, request.GET)
    release_connection()
    return StreamingHttpResponse(mask.stream(read_chunks(file)), content_type="text/plain; charset=utf-8")


def _links(request: HttpRequest, share: Share, files: list[ReportFile]) -> dict[str, Any]:
    return {
        "secret": share.secret,
        "expires_at": share.expires_at,
        "url": absolute_url(share.get_absolute_url(), request),
        "log_url": reverse("shared-log", args=[share.secret]) if share.include_log and files else "",
    }


def _description(diagnosis: Diagnosis) -> str:
    """For a chat's preview card, which has room for one or two sentences."""
    match = wording.explaining_match(diagnosis)
    parts = [" · ".join(wording.context(diagnosis))]
    if match:
        parts.append(f"Fix: {match.fixes[0].text}" if match.fixes else match.explanation)
    elif diagnosis.root_cause:
        parts.append(wording.NO_RULE)
    return one_line(". ".join(filter(None, parts)).replace("`", ""), LONGEST_DESCRIPTION)


def _page(template: str, context: dict[str, Any], status: int = 200) -> HttpResponse:
    """Without the request, so that a member sees just what a stranger does."""
    return HttpResponse(render_to_string(template, context).encode(errors="replace"), status=status)
