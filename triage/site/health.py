"""For probes, which carry no token. So the answers say little, and the details go to the server's output."""

import logging
import time
from functools import lru_cache

from django.contrib.auth.decorators import login_not_required
from django.core.files.storage import default_storage
from django.db import Error
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from triage.projects.models import Project
from triage.reports.room import full_disk

logger = logging.getLogger(__name__)


@login_not_required
@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    """The web process answers. It asks neither database nor broker: a restart would mend neither."""
    return JsonResponse({"status": "ok"})


@login_not_required
@require_safe
@never_cache
def readyz(request: HttpRequest) -> JsonResponse:
    """The database and the log storage answer, and have room. Uploads do not need the broker, so it is not asked."""
    answer = _readiness(int(time.monotonic()))
    return JsonResponse(answer, status=200 if answer["status"] == "ok" else 503)


@lru_cache(maxsize=1)
def _readiness(second: int) -> dict[str, str]:
    """Remembered for that second, since anyone can ask and a bucket charges for each request."""
    try:
        if folder := full_disk():
            logger.error("Not ready: the disk that holds %s is full.", folder)
            return {"status": "unavailable", "reason": "The disk is full."}
        Project.objects.exists()
        default_storage.exists("logs/ready")
    except (Error, OSError) as error:
        logger.error("Not ready: %s", error)
        return {"status": "unavailable"}
    return {"status": "ok"}
