"""Published files, each with the facts recorded for it."""

import json

from cluster.formats import read_path
from tests.shared_data import shared_path

REFUSED = {
    "capacity-scheduler/emr-labels-partial.xml": "root.queues is missing",
    "capacity-scheduler/jinja-template-labels.xml": "line 65: an unrendered template",
    "capacity-scheduler/mr1-mapred-keys.xml": "Hadoop 1",
    "fair-scheduler/broken-comment.xml": "line 12: .* opens inside another comment",
    "fair-scheduler/jinja-template.xml": "line 24: an unrendered template",
    "fair-scheduler/nested-pools-junk-values.xml": "line 84: .* is not a number",
    "rm-rest/metrics.json": "only totals",
}


def recorded():
    return json.loads(shared_path("corpus/expected.json").read_text())


def readings(prefix, having=None):
    chosen = {
        name: facts
        for name, facts in recorded().items()
        if name.startswith(prefix) and name not in REFUSED and (having is None or having in facts)
    }
    assert chosen
    return [(read_path(shared_path(f"corpus/{name}")), facts) for name, facts in chosen.items()]
