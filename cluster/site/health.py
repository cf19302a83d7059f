"""What load balancers and monitors ask."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.views.decorators.http import require_safe
from prometheus_client import generate_latest
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.views import APIView

from cluster.models import Cluster
from cluster.queries.monitoring.liveness import disk_is_full, rounds_have_stopped
from cluster.queries.monitoring.metrics import ClusterMetrics


@require_safe
def alive(request: HttpRequest) -> HttpResponse:
    """Open to strangers, so it says nothing about the cluster and costs no query."""
    return HttpResponse("ok\n", content_type="text/plain")


def answer_probes(further: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Middleware that goes first, since a load balancer asks by address and in plain HTTP."""
    return lambda request: alive(request) if request.path_info == "/healthz" else further(request)


class _Probe(APIView):
    """Takes a token or a login, as the API does, but is no part of it, and answers whatever is accepted."""

    schema = None

    def perform_content_negotiation(self, request: Request, force: bool = False) -> tuple[JSONRenderer, str]:
        return JSONRenderer(), JSONRenderer.media_type


class Readiness(_Probe):
    def get(self, request: Request) -> HttpResponse:
        cluster, now = Cluster.get(), timezone.now()
        is_full = disk_is_full()
        ready = not (is_full or rounds_have_stopped(cluster, now))
        body = {
            "ready": ready,
            "last_round_age_seconds": cluster.last_round_at and (now - cluster.last_round_at).total_seconds(),
            "round_due": cluster.needs_round(now),
            "paused": cluster.paused,
            "disk_full": is_full,
        }
        return JsonResponse(body, status=200 if ready else 503)


class Metrics(_Probe):
    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(
            generate_latest(ClusterMetrics(timezone.now())), content_type=CONTENT_TYPE_PLAIN_0_0_4
        )
