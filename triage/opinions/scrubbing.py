"""Takes log text out of stored consultations when it leaves the other places."""

import json
from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from triage.opinions.models import Consultation
from triage.reports.documents import redacted
from triage.reports.retention import logs_expired


@receiver(logs_expired)
def forget_what_was_sent(report_ids: list[str], **_: Any) -> None:
    """The answer stays, as the diagnosis does."""
    Consultation.objects.filter(report__in=report_ids).update(sent="")


def scrub_consultations(consultations: QuerySet[Consultation], redact: Callable[[str], str]) -> bool:
    """True if any changed. What was sent is shown exactly or not at all."""
    changed = False
    for stored in consultations.values("pk", "sent", "advice_json", "error").iterator():
        advice = json.loads(stored["advice_json"] or "null")
        clean = redacted(advice, redact)
        fields = {
            "sent": stored["sent"] if redact(stored["sent"]) == stored["sent"] else "",
            "advice_json": stored["advice_json"] if clean == advice else json.dumps(clean),
            "error": redact(stored["error"]),
        }
        if not fields.items() <= stored.items():
            changed |= bool(Consultation.objects.filter(pk=stored["pk"]).update(**fields))
    return changed
