from pathlib import Path

import pytest
from django.test import Client

from tests.support.receiver import Receiver
from triage.projects.members import create_project
from triage.projects.tokens import create_token


@pytest.fixture
def other_project(django_user_model, db):
    return create_project("rivals", django_user_model.objects.create_user("rory"))


@pytest.fixture
def api_as(project):
    """A test client with a new token of that scope."""

    def api_as(scope, project=project):
        _, secret = create_token(project, [scope])
        return Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {secret}"})

    return api_as


@pytest.fixture
def api(api_as):
    return api_as("admin")


@pytest.fixture
def stored_files(storage):
    """Gives the test an empty log storage, and lists what is in it."""
    return lambda: sorted(path for path in Path(storage.location).rglob("*") if path.is_file())


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver
