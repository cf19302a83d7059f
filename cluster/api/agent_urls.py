from django.urls import path, re_path

from cluster.api.base import ID
from cluster.api.routes import agents, output

_CONTAINER = f"containers/(?P<id>{ID})"

urlpatterns = [
    path("agents/heartbeat/", agents.Heartbeats.as_view(), name="agent-heartbeat"),
    path("agents/output/", agents.Outputs.as_view(), name="agent-output"),
    path("agents/news/", agents.News.as_view(), name="agent-news"),
    path("agents/silent/", agents.Silent.as_view(), name="agents-silent"),
    path("agents/confirm-lost/", agents.ConfirmLost.as_view(), name="agents-confirm-lost"),
    re_path(rf"^{_CONTAINER}/logs/$", output.ContainerLogs.as_view(), name="container-logs"),
    re_path(rf"^{_CONTAINER}/output/$", output.ContainerOutput.as_view(), name="container-output"),
    re_path(
        rf"^{_CONTAINER}/output/(?P<stream>stdout|stderr)/$",
        output.ContainerStream.as_view(),
        name="container-stream",
    ),
]
