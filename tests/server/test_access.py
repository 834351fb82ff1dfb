from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.utils import timezone

from triage.projects import throttle
from triage.projects.members import ensure_operator, is_owner, projects_of, set_role
from triage.projects.models import SignInAttempt, SignInLink, Token
from triage.projects.sign_in import consume_sign_in_link, create_sign_in_link, peek_sign_in_link
from triage.projects.tokens import create_token, find_token, revoke_token


def test_a_token_is_stored_hashed_and_ends_when_revoked(project):
    token, secret = create_token(project)
    assert secret[:-4] not in str(list(Token.objects.values()))
    assert find_token(secret) == token
    revoke_token(token)
    assert find_token(secret) is None


def test_a_sign_in_link_works_once_and_a_peek_does_not_use_it(owner):
    secret = create_sign_in_link(owner).rpartition("/")[2]
    assert secret not in str(list(SignInLink.objects.values()))
    assert peek_sign_in_link(secret) == owner
    assert consume_sign_in_link(secret) == owner
    assert consume_sign_in_link(secret) is None


def test_a_sign_in_link_expires(owner):
    secret = create_sign_in_link(owner).rpartition("/")[2]
    SignInLink.objects.update(expires_at=timezone.now())
    assert consume_sign_in_link(secret) is None


def test_a_member_sees_only_their_projects_and_the_operator_all(project, other_project):
    member = project.members.create(user=User.objects.create_user("mina"))
    assert list(projects_of(member.user)) == [project]
    assert not is_owner(member.user, project)
    assert set(projects_of(ensure_operator())) == {project, other_project}
    assert ensure_operator() == ensure_operator()


def test_the_last_owner_can_neither_leave_nor_step_down(project, owner):
    with pytest.raises(ValidationError, match="needs an owner"):
        set_role(project, owner, None)
    with pytest.raises(ValidationError, match="needs an owner"):
        set_role(project, owner, "member")
    project.members.create(user=User.objects.create_user("mina"), role="owner")
    set_role(project, owner, None)
    assert not projects_of(owner)


def test_password_guesses_are_throttled_for_a_while(db):
    allowed = [throttle.allow_sign_in_attempt("Olive", f"address {n}") for n in range(7)]
    assert allowed == [True] * 5 + [False] * 2
    assert not throttle.allow_sign_in_attempt("olive", "another")
    assert throttle.allow_sign_in_attempt("mina", "address 1")
    SignInAttempt.objects.update(created_at=timezone.now() - throttle.WINDOW - timedelta(seconds=1))
    assert throttle.allow_sign_in_attempt("olive", "another")


def test_one_address_cannot_guess_at_many_accounts(db):
    allowed = [throttle.allow_sign_in_attempt(f"user{n}", "one") for n in range(throttle.ATTEMPTS_FOR_EACH_ADDRESS + 1)]
    assert allowed.count(False) == 1
