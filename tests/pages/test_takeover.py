"""Nobody gains a project through a link, a session or a password of an account that is meant for someone else."""

import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from triage.projects.members import ensure_operator
from triage.projects.models import Invitation
from triage.projects.sign_in import create_sign_in_link

PASSWORD = "seven slow ferries"
NEW = {"new_password1": PASSWORD, "new_password2": PASSWORD}


def browser_of(user):
    client = Client()
    client.force_login(user)
    return client


def link_in(response):
    return re.search(r"/sign-in/[\w-]+", response.text)[0]


def invite(client, project, name, role="member"):
    return link_in(client.post(f"/projects/{project.pk}/members", {"username": name, "role": role}))


def opened(link, **fields):
    client = Client()
    client.post(link, fields)
    return client


def reads(client, project):
    return client.get(f"/projects/{project.pk}/reports").status_code == 200


def is_dead(link):
    return Client().post(link).status_code == 410


@pytest.fixture
def elsewhere(outsider):
    return outsider.memberships.get().project


@pytest.fixture
def squatter(outsider, elsewhere):
    """Otto's browser, in an account that he has called dave and given a password."""
    client = opened(invite(browser_of(outsider), elsewhere, "dave"))
    client.post("/account", NEW)
    assert reads(client, elsewhere)
    return client


def test_a_renewed_invitation_ends_the_first(owner_client, project):
    first, second = invite(owner_client, project, "carol"), invite(owner_client, project, "Carol")
    assert is_dead(first)
    assert reads(opened(second), project)
    assert is_dead(first) and is_dead(second)


def test_taking_a_name_first_gains_nothing(owner_client, project, squatter):
    link = invite(owner_client, project, "dave")
    assert not reads(squatter, project)
    refused = Client().post(link, {"username": "DAVE"})
    assert refused.status_code == 400 and "name is taken" in refused.text
    assert reads(opened(link, username="dave.k"), project)
    assert not reads(squatter, project)


def test_an_invitation_that_was_kept_opens_only_its_own_project(owner_client, project, outsider, elsewhere):
    kept = invite(browser_of(outsider), elsewhere, "dave")
    assert reads(opened(invite(owner_client, project, "dave")), project)
    assert not reads(opened(kept), project)
    assert not reads(opened(kept, username="dave2"), project)


def test_someone_with_an_account_signs_in_and_joins_with_it(owner_client, project, outsider):
    outsider.set_password(PASSWORD)
    outsider.save()
    link, otto = invite(owner_client, project, "otto", "owner"), Client()
    page = otto.post("/sign-in", {"username": "otto", "password": PASSWORD, "next": link}, follow=True)
    assert "Join as otto" in page.text and not reads(otto, project)
    otto.post(link)
    assert project.members.get(user=outsider).role == "owner"
    assert (
        owner_client.post(f"/projects/{project.pk}/members/{project.members.get(user=outsider).pk}/link").status_code
        == 403
    )


def test_neither_a_preview_nor_a_member_spends_an_invitation(owner_client, project, member):
    link = invite(owner_client, project, "carol", "owner")
    Client().get(link, headers={"Host": "127.0.0.1:8000"})
    assert "already in this project" in browser_of(member).post(link).text
    assert member.memberships.get().role == "member"
    assert reads(opened(link), project)


def test_an_invitation_ends_when_it_is_withdrawn_or_old(owner_client, project):
    withdrawn = invite(owner_client, project, "carol")
    owner_client.post(f"/projects/{project.pk}/members/invitations/{Invitation.objects.get().pk}/cancel")
    assert is_dead(withdrawn)
    old = invite(owner_client, project, "carol")
    Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert is_dead(old)


@pytest.mark.parametrize("action", ["remove", "demote"])
def test_an_owner_cannot_keep_a_way_back_in(owner_client, project, member, action):
    address = f"/projects/{project.pk}/members/{member.memberships.get().pk}"
    owner_client.post(f"{address}/promote")
    kept = invite(browser_of(member), project, "spare", "owner")
    owner_client.post(f"{address}/{action}")
    assert is_dead(kept)


@pytest.mark.parametrize("event", ["renewal", "sign-in", "password change", "removal"])
def test_a_sign_in_link_ends(owner_client, project, member, event):
    member.set_password("quiet harbour lantern")
    member.save()
    mika = browser_of(member)
    link = create_sign_in_link(member)
    assert Client().get(link).status_code == 200
    if event == "renewal":
        create_sign_in_link(member)
    elif event == "sign-in":
        Client().post("/sign-in", {"username": "mika", "password": "quiet harbour lantern"})
    elif event == "password change":
        mika.post("/account", {**NEW, "old_password": "quiet harbour lantern"})
    else:
        owner_client.post(f"/projects/{project.pk}/members/{member.memberships.get().pk}/remove")
    assert is_dead(link)


def test_the_operators_link_shuts_out_whoever_had_the_account(squatter, elsewhere):
    address = f"/projects/{elsewhere.pk}/members/{elsewhere.members.get(user__username='dave').pk}/link"
    dave = opened(link_in(browser_of(ensure_operator()).post(address)))
    assert reads(dave, elsewhere) and not reads(squatter, elsewhere)
    squatter.post("/sign-in", {"username": "dave", "password": PASSWORD})
    assert not reads(squatter, elsewhere)
    dave.post("/account", NEW)
    assert User.objects.get(username="dave").check_password(PASSWORD)


def test_an_unused_account_can_be_claimed_only_if_it_opens_nothing_else(owner_client, project, member, elsewhere):
    address = f"/projects/{project.pk}/members/{member.memberships.get().pk}/link"
    link = link_in(owner_client.post(address))
    second = elsewhere.members.create(user=member)
    assert not reads(opened(link), elsewhere)
    assert owner_client.post(address).status_code == 403
    second.delete()
    assert reads(opened(link), project)
    assert project.members.count() == 2 and owner_client.post(address).status_code == 403
