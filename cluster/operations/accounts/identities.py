"""Accounts for people whom an OpenID provider vouches for."""

from typing import NamedTuple

from django.contrib.auth.models import Group, User
from django.db.models import Q

from cluster.models import Identity, UnixAccount
from cluster.models.access import ROLES
from cluster.operations.accounts.groups import write_group
from cluster.operations.accounts.mentions import mentions
from cluster.operations.accounts.unix import set_unix_account
from cluster.operations.accounts.users import ADMIN, add_user, require_superuser, user_entry
from cluster.operations.change import Change
from cluster.queries.agents.accounts import account_name
from scheduler.language.errors import InputError, shown
from scheduler.language.limits import MAX_NAME


class Person(NamedTuple):
    """As the provider tells of them, in Treadle's terms."""

    issuer: str
    subject: str
    name: str
    """Only a wish, since people can often choose their own."""
    email: str
    roles: list[str]
    teams: list[str]
    unix_account: str


class NameTaken(InputError):
    """The person is new, and the name that they bring is somebody's here."""


def sign_in(change: Change, person: Person) -> User:
    """Finds or makes their account, and brings its groups up to date. It may be left with no role."""
    require_superuser(change, "sign people in")
    identity = Identity.objects.filter(issuer=person.issuer, subject=person.subject).first()
    identity = identity or _enrol(change, person)
    if not (user := identity.user).is_active:
        raise InputError(f"the account {user} is deactivated")
    before = user_entry(user)
    _follow_groups(identity, _groups(change, person))
    user.email = person.email or user.email
    user.save(update_fields=["email"])
    change.record_edit("user", user.username, before, user_entry(user))
    if person.unix_account and account_name(user) == UnixAccount.UNSET:
        set_unix_account(change, user, person.unix_account)
    return user


def set_identity(change: Change, user: User, issuer: str, subject: str) -> Identity:
    """It replaces any other that the user has."""
    require_superuser(change, "say who signs in to an account")
    if len(subject) > MAX_NAME or not subject.isprintable():
        raise InputError(f"a subject has at most {MAX_NAME} printable characters")
    if other := Identity.objects.filter(issuer=issuer, subject=subject).exclude(user=user).first():
        raise InputError(f"the subject {shown(subject)} signs in as {other.user}; take it from there first")
    identity, _ = Identity.objects.update_or_create({"issuer": issuer, "subject": subject}, user=user)
    change.record("user", user.username, "linked", f"Linked {user} to an identity at {issuer}")
    return identity


def remove_identity(change: Change, user: User) -> None:
    """With the groups that the provider gave, which nothing would take away afterwards."""
    require_superuser(change, "say who signs in to an account")
    for identity in Identity.objects.filter(user=user):
        user.groups.remove(*identity.groups.all())
        identity.delete()
        change.record("user", user.username, "unlinked", f"Took single sign-on from {user}")


def _enrol(change: Change, person: Person) -> Identity:
    name = person.name
    if not person.roles:
        raise InputError("none of your groups has a role in this cluster")
    # Access lists know people by name, so one that they give is as good as taken.
    is_granted = mentions("user", name, change.cluster.queue_mappings)
    if is_granted or name.lower() == ADMIN or User.objects.filter(username__iexact=name).exists():
        raise NameTaken(f"the name {name} is in use here")
    user = User(username=name)
    user.set_unusable_password()
    UnixAccount.objects.create(user=add_user(change, user, ()), name=UnixAccount.UNSET)
    return set_identity(change, user, person.issuer, person.subject)


def _groups(change: Change, person: Person) -> list[Group]:
    """Rights come only from the operator's table of roles, so a claim joins no group that has any of its own."""
    powerful = Group.objects.filter(Q(name__in=ROLES) | Q(permissions__isnull=False))
    barred = set(powerful.values_list("name", flat=True))
    names = dict.fromkeys([*person.roles, *(team for team in person.teams if team not in barred)])
    known = {group.name: group for group in Group.objects.filter(name__in=names)}
    return [known.get(name) or write_group(change, None, name=name) for name in names]


def _follow_groups(identity: Identity, claimed: list[Group]) -> None:
    """Those that a superuser gave stay."""
    user = identity.user
    lapsed, present = {*identity.groups.all()} - {*claimed}, {*user.groups.all()}
    for groups in (user.groups, identity.groups):
        groups.remove(*lapsed)
        for group in claimed:  # one by one, since mappings go by the order of joining
            if group not in present:
                groups.add(group)
