"""Which agents have something to start or stop."""

from collections.abc import Collection

from django.db import connection

from cluster.models import Agent, Cluster


def news_of(node: str) -> int:
    return _news(node__name=node).get(node, 0)


def _news(**conditions: object) -> dict[str, int]:
    return dict(Agent.objects.filter(**conditions).values_list("node__name", "news"))


class NewsReader:
    """Made to be asked a hundred times a second: while nothing happens, it reads one row."""

    def __init__(self) -> None:
        self._revision: int | None = None

    def read(self, also: Collection[str]) -> dict[str, int]:
        """The news of each node for which it may have changed since the last reading, and of those in `also`."""
        with connection.cursor() as cursor:  # building a queryset would cost ten times as much
            cursor.execute(f"SELECT revision FROM {Cluster._meta.db_table}")
            (revision,) = cursor.fetchone()
        found = _news(node__name__in=also) if also else {}
        if self._revision not in (None, revision):
            found |= _news(news__gt=self._revision)
        self._revision = revision
        return found
