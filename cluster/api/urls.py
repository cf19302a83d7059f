from django.urls import path, re_path
from drf_spectacular.views import SpectacularAPIView
from rest_framework.routers import SimpleRouter

from cluster.api.routes import guides, history, inventory, whole_cluster, work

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

app_name = "api"
urlpatterns = [
    *router.urls,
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
