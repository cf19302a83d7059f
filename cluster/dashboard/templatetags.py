"""The template library `treadle`, which the admin's templates use too."""

from typing import Any

from django import template
from django.utils import timezone

from cluster.dashboard import previews, widgets
from cluster.dashboard.guard import address
from cluster.models import Bridge, Cluster, Violation
from cluster.queries import wording
from cluster.queries.monitoring.liveness import rounds_have_stopped
from cluster.queries.work.backlog import waiting_containers

register = template.Library()
for name in ("age", "ago", "amounts", "badge", "chips", "expected", "link", "percent", "some"):
    register.filter(name, getattr(widgets, name))
for name in ("by_application", "by_request", "folded", "foretold", "settings_of", "tally"):
    register.filter(name, getattr(previews, name))
register.filter("heading", wording.title_of)
register.filter("duration", wording.length)
register.simple_tag(widgets.meter, name="meter")


@register.simple_tag
def cluster_status() -> dict[str, Any]:
    """What every page shows."""
    cluster = Cluster.get()
    return {
        "cluster": cluster,
        "stopped": rounds_have_stopped(cluster, timezone.now()),
        "behind": cluster.has_unseen_changes or cluster.needs_survey,
        "waiting": waiting_containers(),
        "violations": Violation.objects.count(),
    }


@register.simple_tag
def bridge() -> Bridge | None:
    return Bridge.objects.first()


@register.filter
def is_telling(fact: object) -> bool:
    return bool(fact) and fact != widgets.NOTHING


@register.inclusion_tag("console/parts/navigation.html", takes_context=True)
def navigation(context: Any, route: str, title: str, count: int = 0) -> dict[str, Any]:
    url, here = address(route), context["request"].path
    current = here == url or (url != "/" and here.startswith(url))
    return {"url": url, "title": title, "count": count, "current": current, "icon": route.partition(":")[0]}
