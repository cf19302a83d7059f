"""The Unix account that a user's commands run as."""

from django.contrib.auth.models import User
from django.db.models import CharField
from django.db.models.functions import Coalesce

from cluster.models import Application


def account_of(path_to_user: str = "") -> Coalesce:
    return Coalesce(f"{path_to_user}unix_account__name", f"{path_to_user}username", output_field=CharField())


def account_name(user: User) -> str:
    name: str = User.objects.values_list(account_of(), flat=True).get(pk=user.pk)
    return name


def owners_accounts(*, after_application: int) -> list[str]:
    """Of unfinished applications. Directory services do not list their accounts, so agents are told whom to look up."""
    recent = Application.objects.filter(finished_at=None, id__gt=after_application).order_by()
    return list(recent.values_list(account_of("owner__"), flat=True).distinct())
