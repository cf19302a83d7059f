"""sacct's output as a workload."""

import pytest

from tests.formats.reading import named, read, refusal, warned

ROW = {
    "JobID": "7",
    "JobName": "train",
    "User": "ann",
    "Partition": "gpu",
    "Submit": "2027-03-01T09:00:00",
    "Elapsed": "01:00:00",
    "Timelimit": "1-00:00:00",
    "State": "COMPLETED",
    "AllocTRES": "billing=8,cpu=8,gres/gpu:a100=4,gres/gpu=4,mem=1.50G,node=2",
}


def table(*rows):
    """Each row gives what differs from `ROW`. None drops a column."""
    full = [{key: value for key, value in (ROW | row).items() if value is not None} for row in rows]
    return "".join(f"{'|'.join(cells)}\n" for cells in [full[0], *(row.values() for row in full)])


def request(**cells):
    return named(read(table(cells)), "applications")["job-7"]["requests"][0]


def test_a_job_is_a_gang_with_a_container_on_each_node_and_its_steps_are_passed_over():
    reading = read(table({"JobID": "8_1", "Submit": "2027-03-01T09:01:30"}, {}, {"JobID": "7.batch"}))
    applications = named(reading, "applications")
    assert [(name, each["not_before"]) for name, each in applications.items()] == [
        ("job-7", 0),
        ("job-8_1", 90),
    ]
    assert (applications["job-7"]["owner"], applications["job-7"]["queue"]) == ("ann", "root.gpu")
    assert applications["job-7"]["requests"] == [
        {
            "count": 2,
            "resources": {"cpu": 4, "gpu": 2, "memory": 768},
            "tags": ["member"],
            "constraint": "NOTIN,NODE,member",
            "gang": True,
            "duration": 86_400,
            "runs_for": 3600,
        }
    ]
    assert (reading.hints.is_history, reading.warnings) == (True, ["columns not carried over: jobname"])


@pytest.mark.parametrize(
    ("cells", "count", "resources"),
    [
        ({"NCPUS": "6"}, 6, {"cpu": 1}),
        ({"NCPUS": "8", "NNodes": "3", "ReqMem": "3G"}, 3, {"cpu": 2.666, "memory": 1024}),
        ({"AllocCPUS": "4", "NNodes": "2", "ReqMem": "500Mc"}, 2, {"cpu": 2, "memory": 1000}),
        ({"AllocCPUS": "4", "NNodes": "2", "ReqMem": "2Gn"}, 2, {"cpu": 2, "memory": 2048}),
        ({"AllocTRES": "cpu=2,gres/gpu:t4=3,gres/shard=2,mem=2M,node=2"}, 2, {"cpu": 1, "gpu": 2}),
    ],
)
def test_the_size_comes_from_whichever_columns_there_are(cells, count, resources):
    found = request(**{"AllocTRES": None} | cells)
    assert (found["count"], found["resources"]) == (count, resources)


@pytest.mark.parametrize(
    ("cells", "times"),
    [
        ({"Elapsed": "05:30", "Timelimit": "UNLIMITED"}, (330, None)),
        ({"Elapsed": None, "ElapsedRaw": "70", "Timelimit": None, "TimelimitRaw": "2"}, (70, 120)),
        ({"Elapsed": None, "Start": "2027-03-01 23:59:00", "End": "2027-03-02 00:01:00"}, (120, 86_400)),
        ({"Elapsed": None, "Start": "1800000000", "End": "1800000005"}, (5, 86_400)),
        ({"Elapsed": "00:10:20", "Timelimit": "00:10:00", "State": "TIMEOUT"}, (600, 600)),
    ],
)
def test_the_run_time_and_limit_come_from_whichever_columns_there_are(cells, times):
    found = request(**cells)
    assert (found["runs_for"], found.get("duration")) == times


def test_a_job_that_waited_for_another_arrives_when_it_became_eligible():
    reading = read(table({"Eligible": ROW["Submit"]}, {"JobID": "8", "Eligible": "2027-03-01T10:00:00"}))
    assert named(reading, "applications")["job-8"]["not_before"] == 3600


@pytest.mark.parametrize(
    ("cells", "expression"),
    [
        ({"Constraints": "ib&ssd", "ReqTRES": "cpu=8,gres/gpu:a100=4"}, "ib && ssd && model=a100"),
        ({"Constraints": "intel|amd"}, "intel || amd"),
        ({"Constraints": "[rack1*2&rack2*4]"}, None),
    ],
)
def test_features_and_a_type_of_gpu_that_were_asked_for_become_an_expression(cells, expression):
    assert request(**cells).get("label_expression") == expression


def test_jobs_that_cannot_be_used_are_counted_by_cause():
    reading = read(
        table(
            {},
            {"JobID": "8", "State": "RUNNING"},
            {"JobID": "9_[1-5]", "State": "PENDING", "AllocTRES": ""},
            {"JobID": "10", "State": "CANCELLED by 1000", "Elapsed": "00:00:00", "AllocTRES": ""},
            {"JobID": "11", "State": "CANCELLED by 1000"},
        )
    )
    assert list(named(reading, "applications")) == ["job-7", "job-11"]
    assert warned(reading, "3 of 5 jobs", "2 not yet ended (first at line 3)", "1 that never started")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "|\n"),
        lambda text: text.replace("|", ";").replace("JobID", "JOB ID"),
        lambda text: text.replace("|", ","),
        lambda text: text.replace("|", ",").replace(ROW["AllocTRES"], f'"{ROW["AllocTRES"]}"'),
        lambda text: "Jobs of March\n\n" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace("train", '"a|b'),
    ],
)
def test_it_reads_the_same_however_it_was_saved(save):
    assert read(save(table({}))).document == read(table({})).document


def test_a_row_that_could_be_divided_two_ways_is_not_guessed_at():
    text = "JobID|Submit|Elapsed|NCPUS|JobName|User|Constraints\n" + "".join(
        f"{number}|2027-03-01T09:00:00|01:00|1|{rest}\n" for number, rest in enumerate(["a|ann|", "a|b|c|d"])
    )
    assert warned(read(text), "1 of 2 jobs", "'|' in their text")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "JobID|JobName|Partition|Account|AllocCPUS|State|ExitCode\n",
            "lacks Submit and Elapsed; save it with",
        ),
        ("JobID  JobName  AllocCPUS\n-----  -------  ---------\n", "without --parsable2"),
        (table({"Submit": "03/01/27 09:00"}), "line 2: submit: expected a time such as"),
        (table({"Elapsed": "0.04"}), "line 2: elapsed: expected a length of time"),
        (table({"AllocTRES": "cpu=many"}), "line 2: alloctres: expected an amount"),
        (table({}) + "8|x|bob", "line 3: it has 3 cells under 9 headings"),
        (table({"State": "PENDING"}), "no job can be used: 1 not yet ended"),
    ],
)
def test_output_that_cannot_be_used_is_refused_with_its_cause(text, message):
    assert message in refusal(text)
