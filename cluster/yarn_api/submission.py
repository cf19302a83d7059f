"""Listing and submitting at /apps. The application master's container becomes the application's one request."""

import json

from rest_framework.request import Request
from rest_framework.response import Response

from cluster.formats.draft import given
from cluster.formats.syntax.records import Record
from cluster.formats.yarn import launching
from cluster.formats.yarn.amounts import rest_amounts
from cluster.formats.yarn.resource_manager.rest_labels import partition_label
from cluster.models import Node
from cluster.operations.work.submitting.yarn_submission import reserve_id, submit_reserved
from cluster.schema.base import parse
from cluster.schema.work import ApplicationSpec
from cluster.storage.reading import consistent_read
from cluster.yarn_api.applications import application_id, described, queue_meant, selected, sequence_of
from cluster.yarn_api.base import YarnView, cluster_id, listed, resource
from scheduler.language.errors import InputError, at

_MOST_WARNED = 1000


class NewApplication(YarnView):
    def post(self, request: Request) -> Response:
        with self.changing() as change:
            pk = reserve_id(change)
        largest: dict[str, int] = {}
        for capacity in Node.objects.order_by().values_list("capacity", flat=True).distinct():
            largest |= {kind: max(amount, largest.get(kind, 0)) for kind, amount in capacity.items()}
        return Response(
            {
                "application-id": application_id(pk, cluster_id()),
                "maximum-resource-capability": resource(largest),
            }
        )


class Applications(YarnView):
    def get(self, request: Request) -> Response:
        with consistent_read():
            return Response({"apps": listed("app", described(selected(request)))})

    def post(self, request: Request) -> Response:
        body, left_out = self.body, list[str]()
        app = body.required("application-id")
        with at("application-id"):
            if (pk := sequence_of(app)) is None:
                raise InputError("it is another cluster's; take one from new-application")
        spec = _application(body, app, left_out)
        with self.changing() as change:
            submit_reserved(change, pk, spec, suffix=app)
        headers = {"Location": request.build_absolute_uri(f"{request.path.rstrip('/')}/{app}")}
        if left_out := [*left_out, *body.unread()]:
            text = f"not carried over: {', '.join(left_out)}"
            headers["Warning"] = f"299 - {json.dumps(text[:_MOST_WARNED])}"
        return Response(status=202, headers=headers)


def _application(body: Record, app: str, warnings: list[str]) -> ApplicationSpec:
    launch, queue = body.record("am-container-spec"), body.text("queue")
    labels = [body.text(f"{whose}-node-label-expression") for whose in ("am-container", "app")]
    command = " ".join(launch.record("commands").texts("command"))
    variables = launch.unwrapped("environment", "entry")
    env = {each.required("key"): each.text("value", strip=False) for each in variables}
    request = {
        "resources": rest_amounts(body.record("resource"), warnings.append),
        "label_expression": partition_label(labels[0] or labels[1]),
        **launching.launch(command, env),
        "retries": max(body.number("max-app-attempts") - 1, 0),
    }
    entry = given(
        name=body.text("application-name") or app,
        queue=None
        if queue in ("", "default")
        else queue_meant(queue),  # which leaves it to the mapping rules
        priority=body.number("priority"),
        tags=body.record("application-tags").texts("tag"),
        requests=[request],
    )
    return parse(ApplicationSpec, entry)
