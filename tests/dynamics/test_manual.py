import re
from pathlib import Path


def test_the_code_on_the_page_runs():
    page = (Path(__file__).parents[2] / "docs/dynamics.md").read_text("utf-8")
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["plant"].state_space_.order == 2
