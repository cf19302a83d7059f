import pytest

from tests.agent.pretend import PretendAgent


@pytest.fixture
def agent(world):
    """Of node n1, with four cores."""
    registered = PretendAgent(world)
    registered.beat()
    return registered
