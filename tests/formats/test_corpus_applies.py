"""A file that reads must also pass the operations' checks."""

import pytest
from django.db import transaction

from cluster.documents.apply import apply_readings
from tests.formats.corpus import readings


@pytest.mark.parametrize(
    "folder",
    [
        "alibaba",
        "capacity",
        "fair",
        "node-labels",
        "resource-types",
        "rm-rest",
        "sls",
        "topology",
        "yarnfile",
    ],
)
def test_every_file_applies_to_an_empty_cluster_and_changes_nothing_the_second_time(world, folder):
    for reading, _ in readings(folder):
        with transaction.atomic():
            for _ in range(2):
                with world.change() as change:
                    apply_readings(change, [reading])
            assert [event.summary for event in change.events] == [], reading.source
            transaction.set_rollback(True)
