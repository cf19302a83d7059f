from django.urls import path, re_path
from drf_spectacular.views import SpectacularAPIView
from rest_framework.routers import SimpleRouter

from cluster.api.base import ID
from cluster.api.routes import agents, guides, history, inventory, output, whole_cluster, work

router = SimpleRouter()
router.register("nodes", inventory.Nodes)
router.register("labels", inventory.Labels)
router.register("queues", inventory.Queues)
router.register("reservations", inventory.Reservations)
router.register("applications", work.Applications)
router.register("requests", work.Requests)
router.register("containers", work.Containers)
router.register("violations", history.Violations)
router.register("events", history.Events)

_CONTAINER = f"^containers/(?P<id>{ID})"

app_name = "api"
urlpatterns = [
    path("agents/heartbeat/", agents.Heartbeats.as_view(), name="agent-heartbeat"),
    path("agents/output/", agents.Outputs.as_view(), name="agent-output"),
    path("agents/news/", agents.News.as_view(), name="agent-news"),
    path("agents/silent/", agents.Silent.as_view(), name="agents-silent"),
    path("agents/confirm-lost/", agents.ConfirmLost.as_view(), name="agents-confirm-lost"),
    *router.urls,
    re_path(f"{_CONTAINER}/logs/$", output.ContainerLogs.as_view(), name="container-logs"),
    re_path(f"{_CONTAINER}/output/$", output.ContainerOutput.as_view(), name="container-output"),
    re_path(
        f"{_CONTAINER}/output/(?P<stream>stdout|stderr)/$",
        output.ContainerStream.as_view(),
        name="container-stream",
    ),
    path("settings/", whole_cluster.Settings.as_view(), name="settings"),
    path("me/", whole_cluster.Caller.as_view(), name="me"),
    path("apply/", whole_cluster.Apply.as_view(), name="apply"),
    path("export/", whole_cluster.Export.as_view(), name="export"),
    path("report/", whole_cluster.Report.as_view(), name="report"),
    path("usage/", history.Usage.as_view(), name="usage"),
    path("label-map/", whole_cluster.LabelMap.as_view(), name="label-map"),
    path("node-map/", whole_cluster.NodeMap.as_view(), name="node-map"),
    path("headroom/", whole_cluster.Headroom.as_view(), name="headroom"),
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path("docs/", guides.Docs.as_view(), name="docs"),
    re_path("", guides.NoSuchRoute.as_view(), name="no-such-route"),
]
