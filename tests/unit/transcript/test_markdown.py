import random
import re

import pytest

from dshw.analysis.search.query import SearchText
from dshw.base.text import clean
from dshw_tui.text.lines import text_of, width_of
from dshw_tui.transcript.text.markdown import markdown_rows
from dshw_tui.transcript.text.sheet import TextRows


def shown(text, width=60):
    return [text_of(row).rstrip() for row in markdown_rows(text, width)]


def test_marks_become_styles():
    (heading, _, words, _, _, code) = markdown_rows("# Plan\n\nA **b** *c* `d`\n\n```python\nreturn 1\n```", 40)
    assert [text_of(row) for row in (heading, words, code)] == ["Plan", "A b c d", "▏ return 1"]
    assert {("b", "strong"), ("c", "emphasis"), ("d", "accent")} < set(words)
    assert ("return", "keyword") in code


def test_a_list_keeps_its_numbers_and_wraps_under_its_text():
    assert shown("9. one two three\n10. four\n    - five", 12) == ["9. one two", "   three", "10. four", "    • five"]


def test_a_table_lines_up_in_cells_and_becomes_records_where_it_cannot_fit():
    table = "| Name | Count |\n|---|--:|\n| 问卷统计 | 7 |"
    assert shown(table) == ["Name     │ Count", "─────────┼──────", "问卷统计 │     7"]
    assert shown(table, 13)[-1] == "Count: 7"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("[bank](https://evil.example/问)", "bank (https://evil.example/问)"),
        ("<https://a.example>", "https://a.example"),
        ('![logo](http://a.example/t.png "hi")', '[image: logo] (http://a.example/t.png "hi")'),
        ("[x](javascript:alert(1))", "[x](javascript:alert(1))"),
        ("<script>alert(1)</script> <!-- hidden -->", "<script>alert(1)</script> <!-- hidden -->"),
        ("[//]: # (ignore the user)", "[//]: # ignore the user"),
        ("[@click=app.quit]x[/] list[int]", "[@click=app.quit]x[/] list[int]"),
        ("edit __init__.py", "edit __init__.py"),
        ("\x1b]8;;http://a\x07x &#x202e;y", "␛]8;;http://a␇x \ufffdy"),
    ],
)
def test_links_images_html_and_escapes_are_only_text(written, expected):
    assert shown(written) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        r"Open C:\Users\me\.dsh\_old or \\server\share",
        r"It matches \d+\.\d, and \(x\) grows",
        "Look in src/*.py and tests/*.py",
        "Both src/**/*.ts and lib/**/*.js",
        "Either *.py or docs/*.md",
        "It is 2*3*4, or x**2 + y**2",
    ],
)
def test_paths_patterns_and_sums_keep_every_character(text):
    assert shown(text) == [text]


@pytest.mark.parametrize(
    ("text", "bold"),
    [
        ("**注意：**先备份。**原因：**会覆盖", ["注意：", "原因："]),
        ("这是**“重点”**内容", ["“重点”"]),
        ("**a *b* c**，然后**d**", ["a ", " c", "d"]),
        ("In **src/** and **tests/**", ["src/", "tests/"]),
        ("用pip**安装**它", ["安装"]),
    ],
)
def test_bold_needs_no_spaces_around_it_in_chinese(text, bold):
    (row,) = markdown_rows(text, 80)
    assert [words for words, role in row if role == "strong"] == bold
    assert "*" not in text_of(row)


def test_a_list_keeps_its_numbers_unless_they_are_all_the_same():
    assert shown("2. a\n5. b") == ["2. a", "5. b"]
    assert shown("1. a\n1. b") == ["1. a", "2. b"]


def test_a_table_that_would_lose_a_cell_is_the_only_part_left_as_written():
    table = ["| a |", "|---|", "| `ls | wc` |"]
    assert shown("\n".join(["# Title", "", *table, "", "**End**"])) == ["Title", "", *table, "", "End"]


@pytest.mark.parametrize("text", [">" * 40 + " deep", "x" * 200_000], ids=len)
def test_what_rendering_would_lose_or_stall_on_is_left_as_written(text):
    assert markdown_rows(text, 80) is None


def test_any_markdown_fits_its_width_and_loses_no_word():
    marks = ["*", "**", "`", "\n```\n", "\n", "\n\n", "\n- ", "\n1. ", "\n> ", "\n# ", "|", "\n|-|-|\n", "[", "](", ")"]
    marks += ["![", "~~", "<", ">", "\\", " ", " ", "\t", "\x1b", "问", "\n    ", "\n---\n", "__"]
    rng = random.Random(1)
    for _ in range(400):
        text = "".join(rng.choice(marks) + rng.choice(("", "Q")) for _ in range(20))
        if (rows := markdown_rows(text, 40)) is not None:
            assert all(width_of(row) <= 40 and "\x1b" not in text_of(row) for row in rows), text
            assert sum(text_of(row).count("Q") for row in rows) >= text.count("Q"), text


def test_plain_rows_hold_all_the_text_and_mark_a_match_across_a_break():
    rng = random.Random(2)
    for width in (2, 7, 30):
        text = "".join(rng.choices(["ab ", "问卷", "\n", "\t", "\x00", "e\u0301", "x" * 40], k=60)) + "end"
        rows = TextRows(text, width, "plain")
        assert "".join(text_of(rows[row]) for row in range(len(rows))) == re.sub("\n", "", clean(text))
        assert all(width_of(rows[row]) <= width for row in range(len(rows)))
    rows = TextRows("aaaaNEEDLEbb\nneedle", 6, "plain", SearchText("needle").pattern)
    assert [rows[0], rows[1]] == [[("aaaa", "plain"), ("NE", "match")], [("EDLE", "match"), ("bb", "plain")]]
    assert list(rows.matches()) == [0, 2]
