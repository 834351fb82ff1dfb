"""Project tokens: shown once, stored hashed, and limited in requests a minute."""

import math
import secrets
from collections.abc import Iterable
from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import Case, F, Q, Value, When
from django.utils import timezone

from triage.projects.keys import digest_of
from triage.projects.models import Project, Token

PREFIX = "triage_"  # Lets secret scanners, ours among them, recognise a token.
RATE_WINDOW = timedelta(minutes=1)


def create_token(
    project: Project, scopes: Iterable[str] = (Token.Scope.UPLOAD,), name: str = "", maker: User | None = None
) -> tuple[Token, str]:
    """The row and its secret, which cannot be had again."""
    secret = PREFIX + secrets.token_hex(20)
    names = sorted({Token.Scope(scope).value for scope in scopes})
    token = Token(
        project=project, name=name, scopes=names, digest=digest_of(secret), hint=secret[-4:], created_by=maker
    )
    token.full_clean(exclude=["last_used_at", "revoked_at", "window_started_at"])
    token.save()
    return token, secret


def revoke_token(token: Token) -> None:
    token.revoked_at = timezone.now()
    token.save(update_fields=["revoked_at"])


def find_token(secret: str) -> Token | None:
    return Token.objects.select_related("project").filter(digest=digest_of(secret), revoked_at=None).first()


def count_request(token: Token, per_minute: int) -> int:
    """Counts one request and returns 0, or, past the limit, the seconds until the next is allowed."""
    now = timezone.now()
    window_over = Q(window_started_at=None) | Q(window_started_at__lte=now - RATE_WINDOW)
    counted = Token.objects.filter(window_over | Q(window_requests__lt=per_minute), pk=token.pk).update(
        window_requests=Case(When(window_over, then=Value(1)), default=F("window_requests") + 1),
        window_started_at=Case(When(window_over, then=Value(now)), default=F("window_started_at")),
        last_used_at=now,
    )
    if counted:
        return 0
    token.refresh_from_db(fields=["window_started_at"])
    return max(1, math.ceil(((token.window_started_at or now) + RATE_WINDOW - now).total_seconds()))
