"""The fuzzer's targets hold for their seeds and every prefix of them, on machines without the fuzzer too."""

import pytest

from tests.fuzz.targets import SEEDS


@pytest.mark.parametrize("target", SEEDS)
def test_text_that_is_cut_short_is_refused_cleanly_or_reads_back(target):
    for seed in SEEDS[target]:
        for length in range(len(seed) + 1):
            target(seed[:length])
