"""`python -m tests.fuzz TARGET [libFuzzer's options]`. It needs atheris, which `make fuzz` installs."""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["scheduler", "lark"]):
    from tests.fuzz import targets

target = getattr(targets, sys.argv[1])
corpus = Path("build/fuzz", sys.argv[1])  # kept, so that the next run goes further
corpus.mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(targets.SEEDS[target]):
    (corpus / f"seed-{number}").write_text(seed)
options = [str(corpus), f"-artifact_prefix={corpus}-", *sys.argv[2:]]
atheris.Setup([sys.argv[0], *options], lambda data: target(data.decode(errors="replace")))
atheris.Fuzz()
