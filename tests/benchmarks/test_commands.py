import subprocess

import pytest

from benchmarks.commands.comparison import SYSTEMS, Comparison, compare, obstacle
from benchmarks.commands.method import Size, System, Timings, seconds_to_run
from benchmarks.commands.slurm import ATTACHED
from benchmarks.commands.start_up import StartUp
from tests.shared_data import skip_unless, skip_without_benchmarks


@pytest.mark.parametrize("system", SYSTEMS)
def test_each_system_really_runs_the_commands(system):
    skip_without_benchmarks()
    reason = obstacle(system)
    skip_unless(not reason, f"{system}: {reason}")
    timings = compare([system], Size(commands=2, runs=1, starts=1)).timings[system]
    assert timings.rates.keys() == timings.starts.keys()
    assert min(*timings.rates.values(), *timings.starts.values()) > 0


def test_a_system_that_runs_a_command_twice_gets_no_figure(tmp_path):
    def submit(script, count):
        for _ in range(count + 1):
            subprocess.run([script], check=True)

    with pytest.raises(RuntimeError, match="3 commands were asked for, and 4 ran"):
        seconds_to_run(System({}, lambda: True), submit, tmp_path, 3)


def test_the_targets_are_held_against_the_best_way_of_calling_sbatch():
    ours = Timings({"array": 48}, {"array": 0.2})
    theirs = Timings({"array": 8, "apart": 10, ATTACHED: 12}, {"array": 0.5, "apart": 0.8, ATTACHED: 0.05})
    rows = Comparison(Size(), {"treadle": ours, "slurm": theirs}).rows()
    assert [(figure, met) for what, figure, _, met in rows if "against" in what] == [
        ("4.80 times", False),
        ("0.40 times", True),
        ("4.00 times", None),
        ("4.00 times", None),
    ]


def test_a_slow_start_misses_its_target():
    (row,) = Comparison(Size(), start_up=StartUp(0.5, 0.1)).rows()
    assert row[1:] == ("500 ms against 100 ms: 5.00 times", "at most 4 times", False)
