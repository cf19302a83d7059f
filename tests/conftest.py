import pytest
from django.contrib.auth.models import Group, User
from hypothesis.internal.conjecture import providers

from cluster.queries.engine import follower
from tests.world import World

# Hypothesis would draw on the constants of whichever modules a worker has imported, and no two runs would be alike.
assert providers._get_local_constants
providers._get_local_constants = providers.Constants


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a server go to one worker: those of a file, and all that use the client's live cluster."""
    for item in items:
        file = item.nodeid.partition("::")[0]
        item.add_marker(
            pytest.mark.xdist_group("client" if file.startswith("tests/client/test_live") else file)
        )


@pytest.fixture(autouse=True)
def no_state_is_kept_from_another_test():
    """Its changes were rolled back, which no real database does to what it has committed."""
    follower.forget()


@pytest.fixture
def world(db):
    return World()


@pytest.fixture
def scratch_only(django_db_blocker):
    """For tests that work on throw-away clusters in memory, and never touch the test database."""
    with django_db_blocker.unblock():
        yield


@pytest.fixture
def make_user(db):
    def make(name, role=None, groups=()):
        user = User.objects.create_user(name, password="password")
        for group in filter(None, [role, *groups]):
            user.groups.add(Group.objects.get_or_create(name=group)[0])
        return user

    return make
