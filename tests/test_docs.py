"""The manual against the code."""

import re
import shlex
from contextlib import suppress

import click
import pytest

from dshw.settings import Config
from dshw.settings.loading import load_config
from dshw_tui.cli import root
from dshw_tui.console.common import refuse_options
from dshw_tui.keys import ACTIONS, VERBS
from dshw_tui.ui.keymap import Keymap
from tests.support import references
from tests.support.cli import dshw, dshw_json
from tests.support.manual import PAGES, ROOT, anchors, blocks, links, quoted, read, tables

WRITTEN = [page for page in PAGES if page.parent != references.FOLDER]
SETTINGS = dict(references.settings())


def test_links_lead_to_a_file_and_to_a_heading_in_it():
    def is_broken(target, anchor):
        return not target.exists() or (anchor and anchor not in anchors(target))

    assert [f"{page.name}: {to.name}#{at}" for page in PAGES for to, at in links(page) if is_broken(to, at)] == []


def test_the_index_has_every_page():
    index = ROOT / "docs/README.md"
    assert set(ROOT.glob("docs/**/*.md")) - {target for target, _ in links(index)} == {index}


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"(?m)^python3 .*pytest$", read("README.md"))
    assert command in read(".ci/run").splitlines()


def test_the_references_are_current():
    stale = [path.name for path, text in references.pages().items() if read(path) != text]
    assert stale == [], "run python -m tests.support.references"


def test_the_privacy_page_names_every_file_that_is_kept():
    source = "".join(map(read, [*ROOT.glob("core/**/*.py"), *ROOT.glob("tui/**/*.py")]))
    kept = set(re.findall(r'(?:data|cache|config)_dir\(\)\)? / "([^"]+)"', source))
    assert "capture.sqlite" in kept
    assert kept - {text.removesuffix("/") for text in quoted("docs/privacy.md")} == set()


# Keys

# The scopes that a page's tables of keys are about.
KEY_PAGES = {
    "workbench.md": "app desk sessions trace waterfall inspector",
    "usage.md": "usage",
    "search.md": "search",
    "compare.md": "compare",
    "capture.md": "capture",
    "koboldcpp.md": "kobold",
    "capabilities.md": "capabilities",
    "judge.md": "desk sessions judge verdict",
}


@pytest.mark.parametrize(("page", "scopes"), KEY_PAGES.items())
def test_the_keys_in_a_table_work_in_that_place(page, scopes):
    working = {key for action in ACTIONS if action.scope in scopes.split() for key in VERBS[action.verb]}
    rows = [row for table in tables(f"docs/{page}") for row in table if row.keys() & {"Does", "Action", "Opens"}]
    named = {key for row in rows for key in re.findall(r"`([^`]+)`", row.get("Key", row.get("Keys", "")))}
    assert named
    assert named - working - {"esc"} == set()


# Commands


def command_lines(page):
    """What follows each `dshw`, and whether that is a whole example or only a mention."""
    examples = re.findall(r"(?m)(?:^|^\$ |\| |\.venv/bin/)dshw( .*|$)", "".join(blocks(page, "sh", "")))
    mentions = [text.removeprefix("dshw") for text in quoted(page) if text.startswith("dshw ")]
    return [(line, True) for line in examples] + [(line, False) for line in mentions]


def parse(line, whole):
    """As `dshw` would, but nothing is run. A mention may leave out what is required, and ends at a bracket."""
    words = shlex.split(re.split(r" [|>…\[]", line)[0], comments=True)
    command = root
    while isinstance(command, click.Group):
        own = next((index for index, word in enumerate(words) if word in command.list_commands(None)), None)
        if own is None:
            break
        if own:
            command.make_context("dshw", words[:own])
        command, words = command.get_command(None, words[own]), words[own + 1 :]
    if isinstance(command, click.Group) and words and words[0].isalpha() and words[0].islower():
        raise click.UsageError(f"no command {words[0]}")
    incomplete = () if whole else (click.MissingParameter, click.BadArgumentUsage, click.exceptions.NoArgsIsHelpError)
    with suppress(click.exceptions.Exit, *incomplete):
        given = command.make_context("dshw", words).params
        if command.context_settings.get("ignore_unknown_options"):
            refuse_options(given["words"])


@pytest.fixture
def any_file(monkeypatch):
    """The files that examples name do not exist."""
    for kind in (click.Path, click.File):
        monkeypatch.setattr(kind, "convert", lambda self, value, param, context: value)


@pytest.mark.usefixtures("any_file")
def test_every_command_line_parses():
    lines = [(page.name, *found) for page in WRITTEN for found in command_lines(page)]
    faults = []
    for page, line, whole in lines:
        try:
            parse(line, whole)
        except click.UsageError as error:
            faults.append(f"{page}: dshw{line}: {error.format_message()}")
    assert len(lines) > 100
    assert faults == []


@pytest.mark.parametrize(
    "line", [" sesions", " cap fnid x", " sessions --jsno", " usage --by week", " explain", " --dmeo sessions"]
)
def test_a_wrong_command_line_would_be_noticed(line):
    with pytest.raises(click.UsageError):
        parse(line, whole=True)


def test_the_printed_examples_are_what_the_demo_prints():
    def shape(text):
        return re.sub(r"\$\d[\d.]*", "$", text).split()  # prices depend on the time of day

    examples = [
        text.split("\n", 1) for page in WRITTEN for text in blocks(page, "") if text.startswith("$ dshw --demo")
    ]
    assert examples
    for line, printed in examples:
        assert shape(dshw(*line.split()[2:]).stdout) == shape(printed), line


def test_every_field_and_fault_is_described(demo):
    session = dshw_json("--home", demo, "sessions")[0]
    trace = dshw_json("--home", demo, "trace", session["id"])
    fields = {*session, *session["cost"], *trace["time"], *(field for span in trace["spans"] for field in span)}
    assert fields - set(quoted("docs/commands.md")) == set()
    faults = re.findall(r'problem\(\s*"(\w+)"', read("core/dshw/sessions/problems.py"))
    assert set(faults) - set(quoted("docs/logs.md")) == set()


def test_the_library_example_runs(demo, monkeypatch, capsys):
    monkeypatch.setenv("DSH_HOME", str(demo))
    (example,) = blocks("docs/commands.md", "python")
    exec(example.replace(" since:1d", ""))
    assert capsys.readouterr().out.startswith("Read the roof sensor 0.00")


# Settings


def pages_about(setting):
    return [f"docs/{page}" for page in references.SETTINGS_PAGES.get(references.part_of(setting), ["config.md"])]


def test_every_setting_is_described_on_its_page():
    def is_described(setting):
        shown = " ".join(text for page in pages_about(setting) for text in quoted(page) + blocks(page, "yaml"))
        return setting.rpartition(".")[2] in re.findall(r"\w+", shown)

    assert [setting for setting in SETTINGS if not is_described(setting)] == []


def test_every_setting_that_is_named_exists():
    named = {
        text
        for page in WRITTEN
        for text in quoted(page)
        if re.fullmatch(rf"({'|'.join(references.SETTINGS_PAGES)})(\.(?!sqlite|md)\w+)+", text)
    }
    assert len(named) > 30
    assert [name for name in named if not any(re.match(rf"{name}\b", setting) for setting in SETTINGS)] == []


def stated_defaults():
    """From rows such as | `ask_at`, `deny_at` | 0.5, 0.85 |."""
    for page in WRITTEN:
        for row in (row for table in tables(page) for row in table if "Default" in row):
            keys, values = (cell.replace("`", "").split(", ") for cell in (next(iter(row.values())), row["Default"]))
            for key, value in zip(keys, values, strict=False):
                if re.fullmatch(r"[\d.]+|true|false", value) or (value.isalpha() and f"`{value}`" == row["Default"]):
                    yield f"docs/{page.name}", key, value


def test_the_stated_defaults_are_the_real_ones():
    def real(page, key):
        meant = [name for name in SETTINGS if f".{name}".endswith(f".{key}") and page in pages_about(name)]
        return [references.default(SETTINGS[name]).strip("`") for name in meant]

    stated = list(stated_defaults())
    assert len(stated) > 50
    assert [(page, key, value) for page, key, value in stated if value not in real(page, key)] == []


def test_the_yaml_examples_load(write_config):
    examples = [text for page in WRITTEN for text in blocks(page, "yaml") if not text.startswith(("rules:", "- id:"))]
    assert len(examples) > 10
    for example in examples:
        Keymap(config := load_config(write_config(example)))
        assert config != Config(), example
