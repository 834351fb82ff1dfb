"""Links that sign someone in once: the first visit, a lost password. Only the operator makes them."""

import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from triage.projects.keys import digest_of
from triage.projects.models import SignInLink

LIFETIME = timedelta(days=1)


@transaction.atomic
def create_sign_in_link(user: User) -> str:
    """The link's path. It ends with the next link, the next sign-in or a change of password."""
    user, now = User.objects.select_for_update(no_key=True).get(pk=user.pk), timezone.now()
    SignInLink.objects.filter(Q(user=user) | Q(expires_at__lte=now)).delete()
    secret = secrets.token_urlsafe(32)
    SignInLink.objects.create(
        user=user, digest=digest_of(secret), account_state=_state_of(user), expires_at=now + LIFETIME
    )
    return reverse("sign-in-link", args=[secret])


def peek_sign_in_link(secret: str) -> User | None:
    """Whom the link would sign in, without using it up."""
    links = SignInLink.objects.select_related("user")
    link = links.filter(digest=digest_of(secret), expires_at__gt=timezone.now()).first()
    return link.user if link and link.user.is_active and link.account_state == _state_of(link.user) else None


def consume_sign_in_link(secret: str) -> User | None:
    """Leaves the account to the link's holder alone: someone else may have taken the name first and set a password."""
    user = peek_sign_in_link(secret)
    # Of two requests at once, only one deletes a row.
    if user is None or not SignInLink.objects.filter(digest=digest_of(secret)).delete()[0]:
        return None
    if not user.is_superuser:  # The operator gets a link at every start.
        user.set_unusable_password()  # Sessions are signed with it, so they end too.
        user.save(update_fields=["password"])
    return user


def _state_of(user: User) -> str:
    return digest_of(f"{user.password} {user.last_login}")
