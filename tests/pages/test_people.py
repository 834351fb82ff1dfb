import re

import pytest

from triage.projects.tokens import create_token, find_token


@pytest.mark.parametrize("action", ["remove", "demote"])
def test_what_someone_made_ends_with_their_role_unless_it_is_kept(owner_client, project, member, settings, action):
    settings.ALLOW_PRIVATE_WEBHOOKS = True
    here, membership = f"/projects/{project.pk}", member.memberships.get()
    owner_client.post(f"{here}/members/{membership.pk}/promote")
    mika = type(owner_client)()
    mika.force_login(member)
    secrets = {"of the operator": create_token(project, name="of the operator")[1]}
    for client, name in [(mika, "laptop"), (mika, "nightly"), (owner_client, "release")]:
        page = client.post(f"{here}/tokens", {"name": name, "scope": "admin"})
        secrets[name] = re.search(r"triage_[0-9a-f]+", page.text)[0]
        client.post(f"{here}/notifications", {"kind": "slack", "url": f"http://127.0.0.1/{name}"})
    for page in ("tokens", "notifications"):
        assert sorted(re.findall(r"by (mika|olive)", owner_client.get(f"{here}/{page}").text)) == [
            "mika",
            "mika",
            "olive",
        ]

    address = f"{here}/members/{membership.pk}/{action}"
    page = owner_client.get(address).text
    assert "laptop" in page and "nightly" in page and "release" not in page and "no recorded maker" in page
    keep = [f"token-{find_token(secrets['nightly']).pk}", f"destination-{project.destinations.all()[1].pk}"]
    assert all(f'value="{each}"' in page for each in keep)
    owner_client.post(address, {"keep": keep})

    assert [name for name, secret in secrets.items() if not find_token(secret)] == ["laptop"]
    assert [each.url.rpartition("/")[2] for each in project.destinations.all()] == ["nightly", "release"]
    assert [each.role for each in member.memberships.all()] == ["member"] * (action == "demote")


def test_the_last_owner_stays(owner_client, project):
    membership = project.members.get()
    removed = owner_client.post(f"/projects/{project.pk}/members/{membership.pk}/remove", follow=True)
    demoted = owner_client.post(f"/projects/{project.pk}/members/{membership.pk}/demote", follow=True)
    assert b"needs an owner" in removed.content and b"needs an owner" in demoted.content
    assert project.members.get().role == "owner"


def test_a_token_is_shown_once_and_not_cached(owner_client, project):
    address = f"/projects/{project.pk}/tokens"
    response = owner_client.post(address, {"name": "CI", "scope": "read"})
    secret = re.search(r"triage_[0-9a-f]+", response.content.decode())[0]
    assert find_token(secret).scopes == ["read"]
    assert "no-store" in response["Cache-Control"]
    assert secret not in owner_client.get(address).content.decode()


def test_a_taken_project_name_is_refused(owner_client, project, outsider):
    for address in ("/projects/new", f"/projects/{project.pk}/options"):
        response = owner_client.post(address, {"name": "elsewhere"})
        assert response.status_code == 400
        assert b"already exists" in response.content


def test_a_destination_that_is_no_web_address_is_refused(owner_client, project):
    response = owner_client.post(f"/projects/{project.pk}/notifications", {"kind": "slack", "url": "not a url"})
    assert response.status_code == 400
    assert not project.destinations.exists()
