from django.urls import URLPattern, re_path

from cluster.yarn_api import applications, labels, nodes, overview, queues, submission
from cluster.yarn_api.base import YarnView

_APP, _NODE = "/apps/(?P<app>[^/]+)", "/nodes/(?P<node>[^/]+)"


def _route(address: str, view: type[YarnView], name: str) -> URLPattern:
    return re_path(f"^cluster{address}/?$", view.as_view(), name=name)


app_name = "yarn"
urlpatterns = [
    _route("", overview.Info, "cluster"),
    _route("/info", overview.Info, "info"),
    _route("/metrics", overview.Metrics, "metrics"),
    _route("/scheduler", queues.Scheduler, "scheduler"),
    _route("/nodes", nodes.Nodes, "nodes"),
    _route(_NODE, nodes.OneNode, "node"),
    _route("/apps", submission.Applications, "apps"),
    _route("/apps/new-application", submission.NewApplication, "new-application"),
    _route(_APP, applications.OneApplication, "app"),
    _route(f"{_APP}/state", applications.State, "app-state"),
    _route(f"{_APP}/queue", applications.QueueOf, "app-queue"),
    _route(f"{_APP}/priority", applications.Priority, "app-priority"),
    _route("/appstatistics", applications.Statistics, "appstatistics"),
    _route("/get-node-labels", labels.NodeLabels, "get-node-labels"),
    _route("/get-rm-node-labels", labels.RmNodeLabels, "get-rm-node-labels"),
    _route("/get-node-to-labels", labels.NodeToLabels, "get-node-to-labels"),
    _route("/label-mappings", labels.LabelMappings, "label-mappings"),
    _route(f"{_NODE}/get-labels", labels.LabelsOfNode, "get-labels"),
    _route("/add-node-labels", labels.AddLabels, "add-node-labels"),
    _route("/remove-node-labels", labels.RemoveLabels, "remove-node-labels"),
    _route("/replace-node-to-labels", labels.ReplaceLabels, "replace-node-to-labels"),
    _route(f"{_NODE}/replace-labels", labels.ReplaceLabels, "replace-labels"),
    re_path("", overview.NoSuchRoute.as_view(), name="no-such-route"),
]
