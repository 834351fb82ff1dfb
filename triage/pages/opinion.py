"""A report's brief and its second opinion."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from triage.formats import opinion as words
from triage.opinions.briefing import NOT_YET, brief_of, has_brief
from triage.opinions.showing import consultations_about, shown_on
from triage.pages.access import report_or_404, user_of
from triage.pages.anchors import LogLinks
from triage.pages.rendering import render_page
from triage.pipeline.opinions import ask_about, draft_from_opinion
from triage.projects.address import absolute_url
from triage.reports.models import Report

PLAIN_TEXT = "text/plain; charset=utf-8"
WORDS = {"opinion_caveat": words.CAVEAT, "opinion_no_fix": words.NO_FIX}


def opinion_context(report: Report) -> dict[str, Any]:
    latest = consultations_about(report).defer("sent").first()
    return WORDS | {
        "has_brief": has_brief(report),
        "model": settings.MODEL,
        "unanswered": latest if latest and not latest.advice_json else None,
        "shown": shown_on(report) if latest else None,
    }


@require_safe
@never_cache
def brief(request: HttpRequest, report_id: str) -> HttpResponse:
    report = report_or_404(request, report_id, "analysis", "issue")
    if not has_brief(report):
        return HttpResponse(NOT_YET, content_type=PLAIN_TEXT, status=409)
    return HttpResponse(brief_of(report), content_type=PLAIN_TEXT)


@require_safe
@never_cache
def card(request: HttpRequest, report_id: str) -> HttpResponse:
    report = report_or_404(request, report_id)
    links = LogLinks(list(report.files.values_list("name", flat=True)), "")
    context = {"project": report.project, "report": report, "log_links": links} | opinion_context(report)
    return render_page(request, "opinions/card.html", context)


@require_POST
def ask(request: HttpRequest, report_id: str) -> HttpResponse:
    report = report_or_404(request, report_id)
    if not settings.MODEL:
        raise Http404
    ask_about(report, user_of(request), again="again" in request.POST)
    return redirect(f"{report.get_absolute_url()}#opinion")


@require_safe
@never_cache
def sent(request: HttpRequest, report_id: str, consultation_id: str) -> HttpResponse:
    consultation = get_object_or_404(consultations_about(report_or_404(request, report_id)), pk=consultation_id)
    if not consultation.sent:
        said = "This text is not stored: it was never sent, or it went with the log or a secret that it quoted."
        return HttpResponse(said, content_type=PLAIN_TEXT, status=404)
    return HttpResponse(consultation.sent, content_type=PLAIN_TEXT)


@require_POST
def adopt(request: HttpRequest, report_id: str, consultation_id: str, fix: int) -> HttpResponse:
    report = report_or_404(request, report_id)
    shown = shown_on(report)
    if not shown or shown.consultation.pk != consultation_id or fix >= len(shown.opinion.fixes):
        messages.error(request, "This report no longer shows that fix.")
        return redirect(report)
    source = absolute_url(report.get_absolute_url(), request)
    return redirect(draft_from_opinion(report, shown.consultation, fix, source))
