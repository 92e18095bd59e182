"""The manual against the code."""

import re
from pathlib import Path

import pytest

from dshw.base.config import load_config
from dshw.base.settings import Config
from dshw_tui.keymap import Keymap
from tests.support.cli import dshw_json

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def read(path):
    return (ROOT / path).read_text("utf-8")


def test_links_lead_somewhere_and_every_page_is_linked():
    links = {
        (page.parent / link).resolve() for page in PAGES for link in re.findall(r"]\((?!http)([^)#]+)", read(page))
    }
    assert [link for link in links if not link.exists()] == []
    assert set(PAGES[1:]) <= links


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"(?m)^python3 .*pytest$", read("README.md"))
    assert command in read(".ci/run").splitlines()


def test_every_setting_field_and_fault_is_described(demo):
    manual = "".join(map(read, PAGES))
    assert [key for key in Config.__struct_fields__ if not re.search(rf"`{key}[`.]", manual)] == []
    session = dshw_json("--home", demo, "sessions")[0]
    trace = dshw_json("--home", demo, "trace", session["id"])
    fields = {*session, *session["cost"], *trace["time"], *(field for span in trace["spans"] for field in span)}
    assert [field for field in fields if f"`{field}`" not in read("docs/commands.md")] == []
    faults = re.findall(r'problem\(\s*"(\w+)"', read("core/dshw/sessions/faults.py"))
    assert [code for code in faults if f"`{code}`" not in read("docs/logs.md")] == []


@pytest.mark.parametrize(
    "page",
    [
        "docs/config.md",
        "docs/cost.md",
        "docs/capture.md",
        "docs/best-of-n.md",
        "docs/agent-tools.md",
        "docs/plugins.md",
        "docs/skills.md",
        "docs/capabilities.md",
    ],
)
def test_the_yaml_examples_load(write_config, page):
    (example,) = re.findall(r"(?s)```yaml\n(.*?)```", read(page))
    Keymap(config := load_config(write_config(example)))
    assert config != Config()


def test_the_library_example_runs(demo, monkeypatch, capsys):
    monkeypatch.setenv("DSH_HOME", str(demo))
    (example,) = re.findall(r"(?s)```python\n(.*?)```", read("docs/commands.md"))
    exec(example.replace(" since:1d", ""))
    assert capsys.readouterr().out.startswith("Read the roof sensor 0.00")
