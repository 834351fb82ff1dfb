"""The known issues: a search by error text, and a page for each."""

from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from triage.analysis.rules import describe, dump_rules
from triage.knowledge.rulebase import browsable_rules
from triage.pages.access import project_or_404
from triage.pages.filters import Filters
from triage.pages.paging import page_of_list
from triage.pages.rendering import render_page

RELATED_ISSUES = 10


@require_safe
def rule_list(request: HttpRequest, project_id: int) -> HttpResponse:
    project = project_or_404(request, project_id)
    base, filters = browsable_rules(project.pk), Filters(request.GET)
    category, engine = filters.chosen.get("category"), filters.chosen.get("engine")
    found = [
        rule
        for rule in base.search(filters.chosen.get("q", ""))
        if category in (None, rule.category) and (not engine or not rule.engines or engine in rule.engines)
    ]
    if engine and "q" not in filters.chosen:
        found.sort(key=lambda rule: not rule.engines)  # Its own rules before those that hold for any engine.
    page = page_of_list(request, found)
    rows = [(rule, describe(rule), rule.id in base.own) for rule in page.items]
    context = {"project": project, "filters": filters, "page": page, "rows": rows, "rule_count": len(base)}
    return render_page(request, "rules/list.html", context)


@require_safe
def rule_page(request: HttpRequest, project_id: int, rule_id: str) -> HttpResponse:
    project = project_or_404(request, project_id)
    base = browsable_rules(project.pk)
    rule = base.get(rule_id)
    if rule is None:
        raise Http404
    context = {
        "project": project,
        "rule": rule,
        "is_own": rule.id in base.own,
        "match": describe(rule),
        "yaml": dump_rules([rule]),
        "issues": project.issues.filter(rule=rule.id)[:RELATED_ISSUES],
    }
    return render_page(request, "rules/page.html", context)
