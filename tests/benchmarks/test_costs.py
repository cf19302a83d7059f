import pytest

from benchmarks.costs import processes
from benchmarks.costs.__main__ import main
from benchmarks.costs.comparison import measure_costs
from benchmarks.costs.documents import arriving_jobs
from benchmarks.costs.loads import LOADS
from cluster.schema.base import parse
from cluster.schema.document import Document
from tests.shared_data import skip_without_benchmarks

TINY = 0.008


@pytest.mark.parametrize("case", ["submission", "previews", "retention", "dry-runs"])
def test_a_tiny_run_of_each_kind_of_case_gives_ratios(case):
    skip_without_benchmarks()
    costs = measure_costs([case], TINY)
    if costs.unsupported:
        pytest.skip(costs.unsupported[0].reason)
    judged = [figure for _, figure, _, met in costs.rows if met is not None]
    assert judged
    assert all(" against " in figure for figure in judged), judged


@pytest.mark.parametrize("name", [name for name, load in LOADS.items() if not load.history])
def test_every_load_is_legal_and_ten_times_its_tenth(name):
    def size(part):
        stages = [parse(Document, each) for each in LOADS[name].stages(1000, 1, part)]
        requests = [request for each in stages for job in each.applications for request in job.requests]
        return sum(len(each.queues) for each in stages) + sum(request.count for request in requests)

    assert 7 < size(1) / size(0.1) <= 10  # the holder of the GPUs does not shrink


def test_the_baseline_plays_a_prefix_of_the_same_jobs():
    steps = arriving_jobs(10, as_steps=True)["steps"]
    played = [step["apply"]["applications"][0] | {"not_before": step["at"]} for step in steps]
    assert played == arriving_jobs(50, as_steps=False)["applications"][:10]


def test_without_the_baseline_commit_its_cases_are_named_as_not_run(monkeypatch, capsys):
    monkeypatch.setattr(processes, "BASELINE", "0" * 40)
    assert main(["--cases", "previews"]) == 0
    assert "- Not run: b3c6d23 on `previews`" in capsys.readouterr().out


def test_a_case_that_cannot_be_measured_misses_its_target(monkeypatch, capsys):
    monkeypatch.setattr(processes, "PATIENCE_SECONDS", 0)
    assert main(["--cases", "backlog"]) == 1
    assert "| Not measured: stopped after 0 s |  | **no** |" in capsys.readouterr().out
