import pytest
from django.test import Client

from tests.dashboard.visiting import CLUSTER


@pytest.fixture
def cluster(world):
    world.load(CLUSTER)
    return world


@pytest.fixture
def visit_as(make_user):
    def client_for(role, name=None):
        client = Client()
        client.user = make_user(name or f"a-{role}", role)
        client.force_login(client.user)
        return client

    return client_for


@pytest.fixture
def operator(visit_as):
    return visit_as("operator")
