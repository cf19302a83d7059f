"""The conformance check needs Java, so only its way of comparing is tested here."""

import pytest

from benchmarks.conformance.shapes import differences, shape

REAL = {"labels": [{"name": "a", "exclusive": True}], "health": {"at": 1}}


@pytest.mark.parametrize(
    ("ours", "faults"),
    [
        ({"labels": [{"name": "b", "exclusive": False}]}, []),
        ({"labels": [{"name": "a"}]}, [".labels[].exclusive is missing here"]),
        ({"labels": REAL["labels"], "extra": {"a": 1}}, [".extra is not in Hadoop's answer"]),
        (
            {"labels": [{"name": "a", "exclusive": "true"}]},
            [".labels[].exclusive is ['str'] here and ['bool'] in Hadoop"],
        ),
    ],
)
def test_a_missing_extra_or_retyped_key_is_a_difference_unless_it_is_left_out(ours, faults):
    assert list(differences(shape(ours), shape(REAL), {"health"})) == faults
