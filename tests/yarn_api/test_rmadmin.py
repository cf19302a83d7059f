from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from cluster.models import Label
from cluster.queries.inventory.labels import node_map

pytestmark = pytest.mark.usefixtures("yarn")
N3 = "n3.example.com"


def rmadmin(*arguments):
    output = StringIO()
    call_command("rmadmin", *map(str, arguments), stdout=output, stderr=output)
    return output.getvalue()


def test_a_label_is_exclusive_unless_it_says_otherwise():
    for _ in range(2):
        rmadmin("-addToClusterNodeLabels", "a, b(exclusive=false),c()")
    rmadmin("-removeFromClusterNodeLabels", "ssd,model=A100")
    assert dict(Label.objects.values_list("name", "exclusive")) == {"a": True, "b": False, "c": True}


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("n2=ssd,model=A100", ["model=A100", "ssd"]),
        ("n2:45454,model=A100", ["model=A100"]),
        ("n2=ssd n2:0=", []),
        ("n2", []),
        ("# n1 is left alone\nn2=model=A100", ["model=A100"]),
    ],
)
def test_labels_are_replaced_in_every_spelling(text, labels):
    before = node_map()
    rmadmin("-replaceLabelsOnNode", text, "-failOnUnknownNodes")
    assert node_map() == before | {"n2": labels}


def test_a_host_is_labelled_before_it_joins(world):
    assert "late has not joined" in rmadmin("-replaceLabelsOnNode", "late:45454=ssd")
    world.load("nodes: [{name: late, resources: {cpu: 1}}]")
    assert node_map()["late"] == ["ssd"]


def test_a_host_without_a_port_means_each_of_its_nodes(world):
    world.load("nodes: [{name: 'h:1'}, {name: 'h:2'}]")
    rmadmin("-replaceLabelsOnNode", "h=ssd h:2=model=A100")
    assert (node_map()["h:1"], node_map()["h:2"]) == (["ssd"], ["model=A100"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-replaceLabelsOnNode", "-failOnUnknownNodes", "n1= n22=ssd"], "no node 'n22'; did you mean 'n2'"),
        (["-replaceLabelsOnNode", "n1= n2=sdd"], "n2: label 'sdd' is not declared"),
        (["-replaceLabelsOnNode", "n1 = ssd"], "no spaces"),
        (["-replaceLabelsOnNode"], "no node is named"),
        (["-addToClusterNodeLabels", "new,ssd"], "already declared with exclusive=false"),
        (["-addToClusterNodeLabels", "new(exclusive=yes)"], "exclusive=true|false"),
        (["-addToClusterNodeLabels", "new", "other"], "join labels with commas"),
        (["-removeFromClusterNodeLabels", "ssd,nope"], "no label 'nope'"),
        (["-refreshQueues"], "changes take effect at once"),
        (["-loadlabels", "/no/such/file"], "cannot be read"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(arguments, cause):
    before = node_map()
    with pytest.raises(CommandError) as raised:
        rmadmin(*arguments)
    assert cause in str(raised.value)
    assert (node_map(), Label.objects.count()) == (before, 2)


def test_a_labels_file_is_loaded_and_shown_and_no_other_kind_is(tmp_path):
    (path := tmp_path / "node.labels").write_text('*.example.com edge, "High Memory"\n')
    rmadmin("-loadlabels", path)
    assert f"{N3}\t[High Memory, edge]" in rmadmin("-showLabels").splitlines()
    path.write_text("settings: {paused: true}")
    with pytest.raises(CommandError, match="use `treadle load`"):
        rmadmin("-loadlabels", path)
