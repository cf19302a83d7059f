import pytest

from tests.api.clients import CLUSTER, client_for


@pytest.fixture
def api(world):
    """An operator's client, on a small cluster."""
    world.load(CLUSTER)
    return client_for(world.admin)


@pytest.fixture
def api_as(api, make_user):
    return lambda name, role: client_for(make_user(name, role))
