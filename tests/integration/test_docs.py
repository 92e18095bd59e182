"""Checks that the manual agrees with the code."""

import re
import shlex
from contextlib import suppress

import click
import msgspec
import pytest

from dshw.settings import Config
from dshw.settings.loading import load_config
from dshw_tui.cli import root
from dshw_tui.console.common import refuse_options
from dshw_tui.keys import ACTIONS, VERBS
from dshw_tui.ui.keymap import Keymap
from tests.support.cli import dshw, dshw_json
from tests.support.manual import PAGES, ROOT, anchors, blocks, links, prose, quoted, read, tables
from tests.tools import references

WRITTEN = [page for page in PAGES if not read(page).startswith("<!-- Made by")]
SETTINGS = dict(references.settings())


def test_links_lead_to_a_file_and_to_a_heading_in_it():
    def is_broken(target, anchor):
        return not target.exists() or (anchor and anchor not in anchors(target))

    assert [f"{page.name}: {to.name}#{at}" for page in PAGES for to, at in links(page) if is_broken(to, at)] == []


def test_the_source_paths_that_the_manual_names_exist():
    """Except in a recipe's "Create ...", which names a file that the reader is to write."""
    named = {
        path for page in WRITTEN for path in re.findall(r"(?<!Create )`((?:core|tui|tests)/[a-z_./]+)`", prose(page))
    }
    assert len(named) > 10
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_index_has_every_page():
    index = ROOT / "docs/README.md"
    assert set(ROOT.glob("docs/**/*.md")) - {target for target, _ in links(index)} == {index}


def test_the_manual_is_short_enough_to_read():
    """The generated references are for looking things up, and the Chinese README repeats the English one."""
    assert sum(len(read(page).split()) for page in WRITTEN if page.name != "README.zh-CN.md") < 24_000


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"(?m)^python3 .*pytest$", read("README.md"))
    assert command in read(".ci/run").splitlines()


def test_the_references_are_current():
    stale = [path.name for path, text in references.pages().items() if read(path) != text]
    assert stale == [], "run poe references"


def test_the_reference_names_every_file_that_is_kept():
    source = "".join(map(read, [*ROOT.glob("core/**/*.py"), *ROOT.glob("tui/**/*.py")]))
    kept = set(re.findall(r'(?:data|cache|config)_dir\(\)\)? / "([^"]+)"', source))
    kept |= set(re.findall(r'"([\w-]+\.sqlite)"', source))
    assert {"capture.sqlite", "workbench.json"} <= kept
    assert kept - {text.removesuffix("/") for text in quoted("docs/reference/files.md")} == set()


# Keys

# The scopes that a page's tables of keys are about.
KEY_PAGES = {
    "workbench.md": "app trace waterfall inspector",
    "control.md": "run approval question hold",
}


def test_every_table_of_keys_is_checked():
    with_keys = {page.name for page in WRITTEN for table in tables(page) if "Action" in table[0]}
    assert with_keys == KEY_PAGES.keys()


@pytest.mark.parametrize(("page", "scopes"), KEY_PAGES.items())
def test_the_keys_in_a_table_work_in_that_place(page, scopes):
    working = {key for action in ACTIONS if action.scope in scopes.split() for key in VERBS[action.verb]}
    rows = [row for table in tables(f"docs/guide/{page}") for row in table if "Action" in row]
    named = {key for row in rows for key in re.findall(r"`([^`]+)`", row["Key"].replace(r"\|", "|"))}
    assert named
    assert named - working - {"esc"} == set()


# Commands


def command_lines(page):
    """Return the text after each `dshw` on a page, and whether it is a whole example or only a mention."""
    examples = re.findall(r"(?m)(?:^|^\$ |\| |\.venv/bin/)dshw( .*|$)", "".join(blocks(page, "sh", "")))
    mentions = [text.removeprefix("dshw") for text in quoted(page) if text.startswith("dshw ")]
    return [(line, True) for line in examples] + [(line, False) for line in mentions]


def parse(line, whole):
    """Parse a line as `dshw` would, without running it. A mention may leave out what is required."""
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
            refuse_options(given.get("words", ()))


@pytest.fixture
def any_file(monkeypatch):
    """The files that examples name do not exist."""
    for kind in (click.Path, click.File):
        monkeypatch.setattr(kind, "convert", lambda self, value, param, context: value)


@pytest.mark.usefixtures("any_file")
def test_every_command_line_parses():
    pages = [*WRITTEN, *ROOT.glob("skills/**/*.md")]
    lines = [(page.name, *found) for page in pages for found in command_lines(page)]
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
        assert shape(dshw(*shlex.split(line)[2:]).stdout) == shape(printed), line


def test_every_field_of_a_session_and_a_trace_is_described(demo):
    session = dshw_json("--home", demo, "sessions")[0]
    trace = dshw_json("--home", demo, "trace", session["id"])
    fields = {*session, *session["cost"], *trace["time"], *(field for span in trace["spans"] for field in span)}
    assert fields - set(quoted("docs/reference/json.md")) == set()


def test_every_json_field_that_was_promised_is_in_the_reference():
    names = read("tests/promises/0.1.0/names.txt").splitlines()
    promised = {re.findall(r"\w+", name)[-1] for name in names if name.startswith("json ")}
    described = {word for text in quoted("docs/reference/json.md") for word in re.findall(r"\w+", text)}
    assert len(promised) > 100
    assert promised - described == set()


def test_the_library_example_runs(demo, monkeypatch, capsys):
    monkeypatch.setenv("DSH_HOME", str(demo))
    (example,) = blocks("docs/guide/scripting.md", "python")
    exec(example.replace(" since:1d", ""))
    assert capsys.readouterr().out.startswith("Read the roof sensor 0.00")


# Settings


def test_every_setting_that_is_named_exists():
    named = {
        text
        for page in WRITTEN
        for text in quoted(page)
        if re.fullmatch(rf"({'|'.join(references.SETTINGS_PAGES)})(\.(?!sqlite|md|py)\w+)+", text)
    }
    assert len(named) > 20
    assert [name for name in named if not any(re.match(rf"{name}\b", setting) for setting in SETTINGS)] == []


@pytest.mark.parametrize(
    ("page", "sentence"),
    [
        ("attach", "kept for {capture.max_days:g} days, up to {capture.max_calls:,} calls or {capture.max_mb:g} MB"),
        ("fork", "kept for {snapshots.max_days:g} days, up to {snapshots.max_mb:,g} MB"),
        ("guard", "the `{guard.on_error}` choice"),
        ("judge", "The default criteria are `{judge.criteria}`"),
        ("judge", "the pass mark of {judge.threshold}"),
        ("koboldcpp", "stops after {kobold.idle_stop_minutes:g} idle minutes"),
        ("steering", "gets {steering.budget.acceptance.task} final reviews"),
        ("steering", "a session gets {steering.budget.acceptance.session}"),
    ],
)
def test_the_defaults_that_the_guide_states_are_the_real_ones(page, sentence):
    expected = sentence.format_map(msgspec.structs.asdict(Config()))
    assert expected in " ".join(read(f"docs/guide/{page}.md").split())


def test_the_yaml_examples_load(write_config):
    examples = [text for page in WRITTEN for text in blocks(page, "yaml") if not text.startswith(("rules:", "- id:"))]
    assert len(examples) > 10
    for example in examples:
        Keymap(config := load_config(write_config(example)))
        assert config != Config(), example
