"""What scontrol and sinfo print."""

import pytest

from tests.formats.reading import named, read, refusal, warned

SCONTROL = """\
NodeName=c1 Arch=x86_64 CoresPerSocket=8
   CPUAlloc=4 CPUEfctv=15 CPUTot=16 CPULoad=0.50
   AvailableFeatures=ib,ssd
   Gres=gpu:v100:2(S:0-1)
   OS=Linux 6.1.0 #1 SMP
   RealMemory=64000 AllocMem=0 Sockets=2 Boards=1
   State=MIXED ThreadsPerCore=1
   Partitions=batch,long

NodeName=c2 CoresPerSocket=8
   CPUAlloc=0 CPUTot=16 CPULoad=N/A
   AvailableFeatures=(null)
   Gres=(null)
   RealMemory=32000 AllocMem=0 Sockets=2 Boards=1
   State=IDLE+DRAIN ThreadsPerCore=1
   Partitions=batch
   Reason=was RealMemory=1 [root@2027-01-01T10:00:00]
"""
SINFO = """\
NODELIST PARTITION STATE CPUS MEMORY AVAIL_FEATURES GRES REASON
c1 batch* mixed 15 64000 ib,ssd gpu:v100:2(S:0-1) none
c1 long mixed 15 64000 ib,ssd gpu:v100:2(S:0-1) none
c2 batch* drained 16 32000 (null) (null) a loud fan
"""
NODES = {
    "c1": {
        "state": "active",
        "resources": {"cpu": 15, "memory": 64000, "gpu": 2},
        "labels": ["ib", "model=v100", "partition:batch", "partition:long", "ssd"],
    },
    "c2": {"state": "draining", "resources": {"cpu": 16, "memory": 32000}, "labels": ["partition:batch"]},
}


@pytest.mark.parametrize(
    "text",
    [
        SCONTROL,
        SCONTROL.replace("\n   ", " ").replace("\n\n", "\n"),
        "$ scontrol show nodes\r\n" + SCONTROL.replace("\n", "\r\n"),
        SINFO,
        "Our nodes: March\n\n" + SINFO.replace("\n", "\n\n"),
        SINFO.replace(" ", "|", 28),
        SINFO.replace(" ", "\t", 28).replace("NODELIST", "Hostnames"),
        SINFO.replace(" ", ",", 28).replace("ib,ssd", '"ib,ssd"'),
        SINFO + SINFO,
    ],
)
def test_each_way_of_listing_the_nodes_gives_the_same(text):
    reading = read(text)
    assert named(reading, "nodes") == NODES
    assert reading.hints.unlisted == list(named(reading, "queues")) == ["root.batch", "root.long"]


def test_the_plain_table_gives_partitions_and_says_how_to_get_sizes():
    reading = read(
        "PARTITION AVAIL  TIMELIMIT  NODES  STATE NODELIST\n"
        "batch*       up   infinite      3   idle c[1-2],g1\n"
        "old       inact    1:00:00      0    n/a \n"
    )
    assert list(named(reading, "nodes")) == ["c1", "c2", "g1"]
    assert [queue["state"] for queue in named(reading, "queues").values()] == ["running", "stopped"]
    assert warned(reading, "does not show the nodes' sizes", "sinfo -N -o")


@pytest.mark.parametrize(
    ("state", "words"),
    [
        ("active", "idle alloc ALLOCATED+ mix- comp idle~ idle# plnd IDLE+CLOUD+POWERED_DOWN"),
        ("draining", "drain drng drained* DOWN+DRAIN"),
        ("cordoned", "down idle* maint mix$ resv fail inval futr boot IDLE+NOT_RESPONDING unheard_of"),
    ],
)
def test_a_node_is_open_only_in_a_state_that_is_known_to_take_work(state, words):
    rows = "".join(f"n{number} {word}\n" for number, word in enumerate(words.split()))
    assert {node["state"] for node in named(read("NODELIST STATE\n" + rows), "nodes").values()} == {state}


def test_a_feature_that_the_long_format_may_have_cut_is_left_out():
    reading = read(
        "Mon Mar  1 09:00:00 2027\nNODELIST CPUS S:C:T AVAIL_FE\nc1 8 2:4:1 ib,skyla\nc2 8 2:4:1 ib,ssd"
    )
    assert [node["labels"] for node in named(reading, "nodes").values()] == [["ib"], ["ib", "ssd"]]
    assert warned(reading, "cuts features to 8 characters")
    assert not warned(reading, "above the header")


def test_a_cell_that_fills_its_column_draws_a_warning():
    assert warned(read("NODELIST GRES    CPUS\nc1       gpu:a10 8"), "GRES may be cut short")


def test_the_partitions_listing_gives_access_and_leaves_sizes_alone():
    reading = read(
        "PartitionName=gpu\n   AllowGroups=ml AllowAccounts=ALL AllocNodes=ALL Default=NO\n"
        "   MaxTime=01:00:00 MaxNodes=UNLIMITED\n   Nodes=g[1-2]\n   State=UP TotalCPUs=16 TotalNodes=2\n"
    )
    assert named(reading, "queues")["root.gpu"]["submit_acl"] == {"groups": ["ml"], "inherit": False}
    assert [node.capacity({"cpu": 8}) for node in reading.document.nodes] == [{"cpu": 8}] * 2
    assert "partitions' settings not carried over: MaxTime" in reading.warnings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SCONTROL[: SCONTROL.rindex("RealMemory=32000")], "line 10: RealMemory= is missing"),
        ("NODELIST CPUS\nc[1-4] 8+", "line 2: CPUS: '8+' stands for several nodes that may differ"),
        ("NODELIST CPUS(A/I/O/T)\nc[1-2] 0/8/0/8", "stands for several nodes"),
        ("NODELIST CPUS\nc[1-4,7 8", "line 2: 'c[1-4,7' is not a list of hosts"),
        ("NODES NODELIST\n3 c1,c2", "line 2: it counts '3' nodes and names 2"),
        ("NODELIST CPUS MEMORY\nc1 8", "line 2: it has 2 cells under 3 headings"),
        ("NODELIST CPUS\nc1 8\nc1 4", "line 3: 'c1' is also described at line 2"),
        ("NODELIST GRES\nc1 gpu:a100:4(S:0", "line 2: Gres: expected NAME[:TYPE]:COUNT"),
        ("NODELIST CPUS\n", "names no nodes"),
    ],
)
def test_a_listing_that_cannot_be_trusted_is_refused(text, message):
    assert message in refusal(text)
