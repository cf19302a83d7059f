"""A cluster in the test database, driven through the real operations and rounds on a simulated clock."""

import textwrap
from collections import Counter
from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone

import scheduler
from cluster.documents.apply import apply_document
from cluster.formats import read_bytes
from cluster.models import Cluster, Container, Request
from cluster.operations.accounts.users import create_admin
from cluster.operations.change import changing
from cluster.operations.work import containers
from cluster.operations.work.books import live
from cluster.queries.engine import feed, follower
from cluster.queries.engine.invariants import counter_breaches
from cluster.queries.engine.quarantine import set_aside
from cluster.queries.engine.report import report
from cluster.rounds.round import run_round
from cluster.rounds.survey import survey
from cluster.schema.base import parse
from cluster.schema.document import Document


def document(source):
    """From YAML text or plain data."""
    if isinstance(source, str):
        return read_bytes("test.yaml", textwrap.dedent(source).encode()).document
    return parse(Document, source)


class World:
    def __init__(self):
        self.now = timezone.now().replace(microsecond=0)
        with changing(None, self.now) as change:
            self.admin = User.objects.filter(username="admin").first() or create_admin(change, "password")

    def change(self, user=None):
        return changing(user or self.admin, self.now)

    def load(self, source, *, user=None, settle=True):
        """Returns the audit events."""
        with self.change(user) as change:
            apply_document(change, document(source))
        if settle:
            self.settle()
        return change.events

    def erase(self, model):
        """As if the next step were on another installation."""
        model.objects.all().delete()
        follower.forget()

    def submit(self, name, count=1, *, queue=None, user=None, settle=True, resources=None, **request):
        request |= {"count": count, "resources": resources or {"cpu": 1}}
        application = {"name": name, "requests": [request]} | ({"queue": queue} if queue else {})
        return self.load({"applications": [application]}, user=user, settle=settle)

    def finish(self, application, count=None, *, node=None, state="completed", settle=True):
        running = self.live(application).filter(**{"node__name": node} if node else {})
        with self.change() as change:
            containers.finish_containers(change, [container.id for container in running[:count]], state)
        if settle:
            self.settle()

    def round(self):
        """One round, which may add no breach of an invariant."""
        with follower.following() as kept:
            earlier = kept.engine.snapshot()
        plan = run_round(self.now)
        stored = feed.read_snapshot()[1]
        if found := [*counter_breaches(), *scheduler.breaches(stored)]:
            before = {(each.code, each.subject) for each in scheduler.breaches(earlier) if each.editable}
            assert not [each for each in found if (each.code, each.subject) not in before]
        self.assert_kept_state_is_true(stored)
        return plan

    def assert_kept_state_is_true(self, stored=None):
        usable, _ = set_aside(stored or feed.read_snapshot()[1])
        with follower.following() as kept:
            assert kept.engine.snapshot() == scheduler.Engine(usable).snapshot()

    def settle(self):
        for _ in range(100):
            self.round()
            if not Cluster.get().needs_round(self.now):
                return survey(self.now)
        raise AssertionError("rounds do not come to rest")

    def wait(self, seconds):
        """Let time pass, stopping at every timer."""
        end = self.now + timedelta(seconds=seconds)
        while self.now < end:
            self.now = min(end, Cluster.get().wake_at or end)
            self.settle()

    def live(self, application=None):
        return live().filter(**{"request__application__name": application} if application else {})

    def where(self, application, request=None):
        """Live containers by node name."""
        running = self.live(application).filter(**{"request__name": request} if request else {})
        return dict(Counter(running.values_list("node__name", flat=True)))

    def running(self, application):
        return self.live(application).count()

    def ended(self, state):
        return list(Container.objects.filter(state=state))

    def request(self, application, name="main"):
        return Request.objects.filter(application__name=application, name=name).last()

    def report(self):
        return report(self.now)

    def why(self, application):
        """Its one entry among the pending."""
        (entry,) = (each for each in self.report()["pending"] if each["application"] == application)
        return entry

    def queue(self, path):
        return next(each for each in self.report()["queues"] if each["path"] == path)
