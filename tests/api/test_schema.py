from io import StringIO
from pathlib import Path

import pytest
import schemathesis
import yaml
from django.core.management import call_command
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from cluster.queries.engine import follower
from tests.api.clients import job
from tests.scheduler.generated import how_many

COMMITTED = Path(__file__).parents[2] / "docs" / "openapi.yaml"
REGENERATE = "treadle spectacular --file docs/openapi.yaml"
EXISTING = {"nodes": "n1", "labels": "ssd", "queues": "root.ml"}


def test_the_committed_schema_is_current_and_valid():
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=(output := StringIO()))
    assert yaml.safe_load(output.getvalue()) == yaml.safe_load(COMMITTED.read_text()), (
        f"The API has changed. If no client breaks, run: {REGENERATE}"
    )


@pytest.fixture
def schema(api):
    """Its requests go straight to the WSGI application, which must not close the test's connection."""
    loaded = schemathesis.openapi.from_dict(api.read("schema/", format="json"))
    loaded.app = get_wsgi_application()
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield loaded
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


def test_generated_requests_find_no_server_error_and_no_answer_outside_the_schema(api, world, schema):
    world.load({"applications": [job(count=5, label_expression="model = A100")]})
    world.load("nodes: [{name: n1, resources: {cpu: 3}}]")
    statuses = set()

    def check(case):
        with transaction.atomic():
            response = case.call(headers={"Authorization": f"Token {api.token}", "Host": "localhost"})
            transaction.set_rollback(True)
        follower.forget()  # it may have read what was rolled back
        statuses.add(response.status_code)
        case.validate_response(
            response, checks=[not_a_server_error, status_code_conformance, response_schema_conformance]
        )

    for operation in (result.ok() for result in schema.get_all_operations()):
        real = {
            each.name: EXISTING.get(operation.path.split("/")[3], "1") for each in operation.path_parameters
        }
        check(operation.Case(path_parameters=real))

        @settings(
            max_examples=how_many(6),
            derandomize=True,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(**{"path_parameters": real} if real else {}))
        def generated(case):
            check(case)

        generated()
    assert {200, 201, 204, 400} <= statuses
