"""Every text for people has a translation, and a language changes nothing but the words."""

import ast
import os
import re
from pathlib import Path

import click
import pytest
from rich.cells import cell_len

from dshw.base.errors import problem
from dshw_tui.console.help import CLICK_TEXTS, OPTION_TEXTS
from dshw_tui.demo.writer import _SYSTEM_PROMPT, _TOOLS, Call
from dshw_tui.keys import VERBS
from dshw_tui.text.i18n import explain, read_catalog, use_catalog
from dshw_tui.text.lines import text_of, wrap
from dshw_tui.ui.keymap import shown
from tests.support.catalog import LANGUAGES, faults
from tests.support.cli import dshw
from tests.support.logs import writer
from tests.support.references import commands
from tests.support.screen import running
from tests.support.texts import survey

CHINESE = re.compile("[一-鿿]")


@pytest.fixture
def in_chinese(write_config):
    write_config("language: zh")
    use_catalog(read_catalog("zh"))


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_catalog_matches_the_source(language):
    found = list(faults(read_catalog(language), survey()[0]))
    assert not found, "\n".join(["Run: python -m tests.support.catalog", *found])


def test_every_template_is_fixed_text():
    """An f-string would never match a translation, and would let data pose as a template."""
    assert survey()[1] == []


def test_each_kind_of_fault_in_a_catalog_is_reported():
    texts = dict.fromkeys(["{count:,} rows", "Empty", "New", "Good {a} {b}"], "here")
    catalog = {"{count:,} rows": "{count} 行", "Empty": "", "Old": "旧", "Good {a} {b}": "{b} 好 {a}"}
    kinds = [fault.partition(":")[0] for fault in faults(catalog, texts)]
    assert kinds == ["stale", "placeholders differ", "missing", "missing"]


def test_clicks_texts_are_still_worded_so():
    modules = (ast.parse(path.read_bytes()) for path in Path(click.__file__).parent.glob("*.py"))
    strings = {node.value for module in modules for node in ast.walk(module) if isinstance(node, ast.Constant)}
    assert {*CLICK_TEXTS, *OPTION_TEXTS} - strings == set()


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


class Blanking(dict):
    """Translates every text into its bare placeholders, and notes those that no catalog would hold."""

    def __init__(self):
        self.unknown = set()

    def get(self, template, default=None):
        if template not in survey()[0] and re.sub(r"{.*?}|\s", "", template):
            self.unknown.add(template)
        return "译" + "".join(re.findall(r"{.*?}", template))


@pytest.mark.anyio
async def test_every_word_on_the_screen_goes_through_translation(home):
    use_catalog(catalog := Blanking())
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
