"""A worker's job: send a report's brief, and store the answer or the reason that there is none."""

import json
import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import F
from django.utils import timezone

from triage.analysis.records import to_json
from triage.asking.advice import ask
from triage.asking.model import NoOpinion
from triage.asking.question import question_for
from triage.opinions.briefing import NOT_YET, brief_of, has_brief
from triage.opinions.models import Consultation
from triage.projects.members import lock_project

MOST_ATTEMPTS = 2  # Only a worker's death brings a second.
SPARE_SECONDS = 60
SLOWEST_BYTES_PER_SECOND = 2 * 2**20

logger = logging.getLogger(__name__)
_askers = ThreadPoolExecutor(2, "opinion")


def start_consulting(consultation_id: str, attempt: int) -> None:
    """In a thread, so that a slow model holds up no log. If the process ends first, the sweeper sends it again."""

    def run() -> None:
        try:
            consult(consultation_id, attempt)
        except Exception:
            logger.exception("A second opinion could not be stored")
        finally:
            connection.close()

    _askers.submit(run)


def consult(consultation_id: str, attempt: int = 0) -> None:
    """`attempt` is how many have been made. A repeated message finds the count moved on, and does nothing."""
    row = Consultation.objects.filter(pk=consultation_id, due_at__isnull=False)
    consultation = row.select_related("report").first()
    if consultation is None:
        return
    seconds = settings.MODEL.seconds if settings.MODEL else 0
    lease = timedelta(seconds=seconds + SPARE_SECONDS + consultation.report.size / SLOWEST_BYTES_PER_SECOND)
    if not row.filter(attempts=attempt).update(attempts=F("attempts") + 1, due_at=timezone.now() + lease):
        return
    try:
        if attempt >= MOST_ATTEMPTS:
            raise NoOpinion(f"The worker stopped {MOST_ATTEMPTS} times while it waited for the model.")
        outcome = {"advice_json": _answer(consultation)}
    except NoOpinion as reason:
        outcome = {"error": str(reason)}
    except (OperationalError, InterfaceError):
        raise  # The lease runs out, and the sweeper sends it again.
    except Exception as error:
        logger.exception("Asking about report %s failed", consultation.report_id)
        outcome = {"error": f"Asking failed with {type(error).__name__}. The worker's output has more."}
    row.filter(attempts=attempt + 1).update(due_at=None, **outcome)


def _answer(consultation: Consultation) -> str:
    model, report = settings.MODEL, consultation.report
    if model is None:
        raise NoOpinion("The worker has no TRIAGE_MODEL_URL.")
    if not has_brief(report):
        raise NoOpinion(NOT_YET)
    question = question_for(brief_of(report))
    with transaction.atomic():
        lock_project(report.project_id)
        # Text that was deleted while it was being read is neither stored nor sent.
        row = Consultation.objects.filter(pk=consultation.pk, report__log_deleted_at=report.log_deleted_at)
        if not row.update(address=model.address, sent=question):
            raise NoOpinion("The log was deleted just then. Ask again.")
    return json.dumps(to_json(ask(model, question)))
