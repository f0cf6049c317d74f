import doctest
import importlib
import re
from pathlib import Path

import pytest

import skappear

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("datasets/*.md")]
MODULES_WITH_EXAMPLES = sorted(
    ".".join([package, *path.relative_to(ROOT / folder).with_suffix("").parts])
    for folder, package in [("skappear", "skappear"), ("eval", "skappear.eval")]
    for path in (ROOT / folder).rglob("*.py")
    if ">>> " in path.read_text("utf-8")
)


@pytest.mark.parametrize("name", MODULES_WITH_EXAMPLES)
def test_the_examples_in_docstrings_run_with_no_weights(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SKAPPEAR_MODELS", raising=False)
    assert doctest.testmod(importlib.import_module(name), verbose=False).failed == 0


@pytest.mark.parametrize("page", ["README.md", "docs/tracking.md"])
def test_the_code_on_a_page_runs_and_reports_an_occlusion(page, capsys):
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)), {})
    assert "occluded" in capsys.readouterr().out


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_architecture_page_names_real_files_and_functions():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    for path, names in re.findall(r"`(\w+/[\w./]*|\w+\.py)`((?:: `\w+`(?:, `\w+`)*)?)", page):
        found = ROOT / "skappear" / path if (ROOT / "skappear" / path).exists() else ROOT / path
        assert found.exists()
        for name in re.findall(r"\w+", names):
            assert re.search(rf"(def |class |^){name}\b", found.read_text("utf-8"), re.MULTILINE), name


def test_every_public_name_imports_and_is_in_the_api_page():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in skappear.__all__ if not getattr(skappear, name) or f"`{name}`" not in page] == []
