import pytest

from tests.api.clients import CLUSTER, client_for


@pytest.fixture
def yarn(world):
    """An operator's client, on a small cluster."""
    world.load(CLUSTER)
    return client_for(world.admin, "/ws/v1/cluster/")
