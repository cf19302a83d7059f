import pytest
from django.contrib.auth.models import Group, User

from tests.world import World


@pytest.fixture
def world(db):
    return World()


@pytest.fixture
def make_user(db):
    def make(name, role=None, groups=()):
        user = User.objects.create_user(name, password="password", is_staff=role == "operator")
        for group in filter(None, [role, *groups]):
            user.groups.add(Group.objects.get_or_create(name=group)[0])
        return user

    return make
