"""Every text for people has a translation, and a language changes nothing but the words."""

import ast
import gettext
import os
import re
from io import BytesIO
from pathlib import Path

import click
import pytest
from babel.messages import Catalog
from babel.messages.mofile import read_mo
from rich.cells import cell_len

from dshw.base.errors import problem
from dshw_tui.console.help import Command
from dshw_tui.demo.writer import _SYSTEM_PROMPT, _TOOLS, Call
from dshw_tui.keys import VERBS
from dshw_tui.text.i18n import explain, t, tn, use_language
from dshw_tui.text.lines import text_of, wrap
from dshw_tui.ui.keymap import shown
from tests.support.cli import dshw
from tests.support.logs import writer
from tests.support.screen import running
from tests.tools.catalog import LANGUAGES, compiled, faults, forms, po_path, read_catalog
from tests.tools.references import commands
from tests.tools.texts import CLICK_TEXTS, survey

CHINESE = re.compile("[一-鿿]")


@pytest.fixture
def in_chinese(write_config):
    write_config("language: zh")
    use_language("zh")


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_catalog_matches_the_source(language):
    found = list(faults(read_catalog(language), survey()[0]))
    assert not found, "\n".join(["Run: poe texts", *found])


def test_every_template_is_fixed_text():
    """An f-string would never match a translation, and would let data pose as a template."""
    assert survey()[1] == []


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_compiled_catalog_matches_the_po_file(language):
    def translations(data):
        return {forms(message.id): message.string for message in read_mo(BytesIO(data)) if message.id}

    committed = po_path(language).with_suffix(".mo").read_bytes()
    assert translations(committed) == translations(compiled(read_catalog(language))), "Run: poe texts"


@pytest.mark.parametrize(
    ("english", "translation", "flags", "kinds"),
    [
        ("Good {a} {b}", "{b} 好 {a}", [], []),
        ("{count:,} rows", "{count} 行", [], ["placeholders differ"]),
        ("Empty", "", [], ["missing"]),
        ("Guessed", "猜", ["fuzzy"], ["missing"]),
        (("1 row", "{count} rows"), ("{count} 行",), [], []),
        (("1 row", "{count} rows"), ("1 行",), [], ["placeholders differ"]),
        (("1 row", "{count} rows"), ("",), [], ["missing"]),
    ],
)
def test_a_fault_in_a_translation_is_reported(english, translation, flags, kinds):
    texts, catalog = Catalog(), Catalog("zh")
    texts.add(english)
    catalog.add(english, translation, flags=flags)
    assert [fault.partition(":")[0] for fault in faults(catalog, texts)] == kinds


def test_a_reworded_text_is_reported_as_stale_and_missing():
    texts, catalog = Catalog(), Catalog("zh")
    texts.add("New")
    catalog.add("Old", "旧")
    assert [fault.partition(":")[0] for fault in faults(catalog, texts)] == ["stale", "missing"]


def test_a_plural_follows_the_language():
    def both():
        texts = ("Option {name!r} requires an argument.", "Option {name!r} requires {nargs} arguments.")
        return [tn(*texts, number, name="-x", nargs=number) for number in (1, 2)]

    assert both() == ["Option '-x' requires an argument.", "Option '-x' requires 2 arguments."]
    use_language("zh")
    assert both() == ["选项 '-x' 需要 1 个值。", "选项 '-x' 需要 2 个值。"]


def test_an_empty_text_stays_empty(in_chinese):
    assert t("") == ""


@pytest.mark.parametrize("before", [None, "fr:de"])
def test_child_processes_do_not_inherit_the_language(in_chinese, monkeypatch, before):
    monkeypatch.delenv("LANGUAGE", raising=False)
    if before:
        monkeypatch.setenv("LANGUAGE", before)
    command = Command("probe", callback=lambda: os.environ.get("LANGUAGE"))
    assert command.main([], standalone_mode=False) == before


@pytest.mark.parametrize(
    "words",
    ["trace --jsno", "guard chek", "guard --", "config path extra", "--home", "usage --by x", "sessions --nope"],
)
def test_usage_errors_are_wholly_in_chinese(in_chinese, words):
    said = dshw(*words.split()).stderr
    assert "错误：" in said
    assert not re.search("Usage|Try|Error|No such|Did you|Missing|Got|requires|Invalid|is not", said), said


def test_clicks_texts_are_still_worded_so():
    modules = (ast.parse(path.read_bytes()) for path in Path(click.__file__).parent.glob("*.py"))
    strings = {node.value for module in modules for node in ast.walk(module) if isinstance(node, ast.Constant)}
    assert {form for text in CLICK_TEXTS for form in forms(text)} - strings == set()


@pytest.mark.parametrize(
    ("setting", "variables", "is_chinese"),
    [
        ("", {}, False),
        ("", {"LANG": "zh_CN.UTF-8"}, True),
        ("", {"LANG": "zh_CN.UTF-8", "LC_MESSAGES": "en_US.UTF-8"}, False),
        ("", {"LC_MESSAGES": "en_US.UTF-8", "LC_ALL": "zh_SG.UTF-8"}, True),
        ("", {"LANG": "zh_CN.UTF-8", "PYTHONIOENCODING": "ascii"}, False),
        ("language: en", {"LANG": "zh_CN.UTF-8"}, False),
        ("language: zh", {"LANG": "en_US.UTF-8"}, True),
        ("language: [", {"LANG": "zh_CN.UTF-8"}, True),
    ],
)
def test_the_setting_and_else_the_locale_chooses_the_language(write_config, setting, variables, is_chinese):
    write_config(setting)
    others = {name: value for name, value in os.environ.items() if not name.startswith(("LC_", "LANG"))}
    said = dshw("trace", env=others | variables).stderr
    assert ("错误：缺少参数" if is_chinese else "Error: Missing argument") in said


def test_json_is_the_same_in_every_language(demo, write_config):
    asked = [("guard", "check", "git reset --hard"), ("trace", "nothing"), ("trace",), ("sessions", "is:failed")]
    answers = {}
    for language in ("en", "zh"):
        write_config(f"language: {language}")
        answers[language] = [dshw("--home", demo, *words, "--json").stdout for words in asked]
    assert all(answers["en"])
    assert answers["zh"] == answers["en"]


def test_a_problem_inside_another_is_translated_and_masked_with_it(in_chinese):
    inner = problem("unreadable_file", "Cannot read {path}: {why}", path="{secret}", why="Permission denied")
    outer = problem("not_recorded", "This verdict was not recorded: {why}", why=inner)
    assert outer.message == "This verdict was not recorded: Cannot read {secret}: Permission denied"
    assert explain(outer) == "此结论未被记录：无法读取 {secret}：权限不足"
    assert "secret" not in outer.masked(lambda text: text.replace("secret", "*")).message


def test_chinese_help_fits_the_terminal(in_chinese):
    for context in commands():
        command = context.command
        lines = command.get_help(command.context_class(command, info_name="dshw", terminal_width=78)).splitlines()
        assert CHINESE.search(lines[2]), context.command_path
        assert [line for line in lines if cell_len(line) > 78] == []


def test_chinese_wraps_beside_any_character_but_keeps_words_and_punctuation_whole():
    rows = wrap([("请在 skills 文件夹中写一个技能，然后运行 dshw doctor。", "plain")], 30)
    assert list(map(text_of, rows)) == ["请在 skills 文件夹中写一个技", "能，然后运行 dshw doctor。"]


@pytest.mark.parametrize(
    ("words", "column"),
    [
        (["sessions"], r"¥[\d.]+"),
        (["usage"], r"¥[\d.]+|费用"),
        (["capture", "list"], r"\S$"),
        (["judge", "list"], "脚本数据"),
        (["doctor"], "^(已接入|能力清单) +"),
    ],
)
def test_columns_line_up_in_chinese(in_chinese, words, column):
    output = dshw("--demo", *words).stdout
    assert CHINESE.search(output)
    edges = [cell_len(line[: found.end()]) for line in output.splitlines() if (found := re.search(column, line))]
    assert len(edges) > 1
    assert len(set(edges)) == 1, output


class Blanking(gettext.NullTranslations):
    """Translates every text into its bare placeholders, and notes those that no catalog would hold."""

    def __init__(self):
        super().__init__()
        self.unknown = set()

    def gettext(self, template):
        if template not in survey()[0] and re.sub(r"{.*?}|\s", "", template):
            self.unknown.add(template)
        return "译" + "".join(re.findall(r"{.*?}", template))

    def ngettext(self, singular, plural, number):
        return self.gettext(singular)


@pytest.mark.anyio
async def test_every_word_on_the_screen_goes_through_translation(home, monkeypatch):
    catalog = Blanking()
    monkeypatch.setattr("dshw_tui.text.i18n._catalog", lambda language: catalog)
    log = writer(cwd="/一", model="二")
    log.turn("三")
    log.step("四", Call("五", {"command": "六"}, "七\n[exit code: 1]", approval=(9, "八")))
    log.step("九")
    log.save(home)
    views = [key for view in "!DCu*" for key in (view, "escape")]
    async with running(home) as screen:
        await screen.settled()
        words = set()
        for key in ["2", "j", "j", "j", "j", "f", "escape", *views, "3", "5", "2", "1", "?"]:
            await screen.press(key)
            await screen.settled()
            if screen.row.kind != "session":  # whose summary shows its id and path
                words |= set(re.findall("[A-Za-z]{3,}", screen.text))
    in_the_log = {"exit", "code", "command", "deepseek", "official", "system", "assistant", "UTC"}
    in_the_log |= {*re.findall(r"\w+", _SYSTEM_PROMPT), *_TOOLS}
    key_names = {word for keys in VERBS.values() for key in keys for word in re.findall("[a-z]+", shown(key))}
    filter_examples = {"failed", "cwd", "shop", "model", "pro", "tool", "bash", "mcp", "since"}
    assert sorted(words - in_the_log - key_names - filter_examples) == []
    assert catalog.unknown == set()
