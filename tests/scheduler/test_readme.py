import re
from pathlib import Path

import scheduler


def test_the_library_example_prints_what_its_comments_say(capsys):
    readme = Path(scheduler.__file__).with_name("README.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
    exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^# (.*)", example, re.MULTILINE)
