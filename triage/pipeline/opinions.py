"""What pages do with second opinions."""

from django.contrib.auth.models import User
from django.db import transaction

from triage.knowledge.models import Backtest
from triage.opinions.models import Adoption, Consultation
from triage.opinions.requesting import request_opinion
from triage.pipeline.jobs import new_backtest, send_backtest
from triage.pipeline.tasks import wake_for_consultation
from triage.reports.models import Report


def ask_about(report: Report, user: User, *, again: bool = False) -> None:
    if consultation := request_opinion(report, user, again=again):
        wake_for_consultation(consultation)


def draft_from_opinion(report: Report, consultation: Consultation, fix: int, source: str) -> Backtest:
    with transaction.atomic():
        backtest = new_backtest(report.project, origin=report)
        Adoption.objects.create(backtest=backtest, consultation=consultation, fix=fix, source=source)
    send_backtest(backtest)
    return backtest
