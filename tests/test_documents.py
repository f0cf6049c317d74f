import re
from pathlib import Path

import pytest

import skappear

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("datasets/*.md")]


@pytest.mark.parametrize("page", ["README.md", "docs/tracking.md"])
def test_the_code_on_a_page_runs_and_reports_an_occlusion(page, capsys):
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)), {})
    assert "occluded" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_public_name_imports_and_is_in_the_api_page():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in skappear.__all__ if not getattr(skappear, name) or f"`{name}`" not in page] == []
