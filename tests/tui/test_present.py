import ast
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dshw_tui
from dshw.pricing.usage import Spend, Usage
from dshw_tui.demo.writer import Call
from dshw_tui.keymap import shown
from dshw_tui.keys import VERBS
from dshw_tui.present import figures, glyphs
from dshw_tui.present.i18n import use_catalog
from dshw_tui.present.lines import fit, safe, text_of, width_of, wrap
from tests.support.logs import writer
from tests.support.screen import running

lines = st.lists(
    st.tuples(st.text("ab 数据📊\x1b\t\n\u0301", max_size=60), st.sampled_from(["plain", "bad"])), max_size=5
)


@given(lines, st.integers(1, 50))
def test_fitting_gives_exactly_the_width(line, width):
    assert width_of(fit(line, width)) == width


@given(lines, st.integers(2, 50))
def test_wrapping_loses_nothing(line, width):
    rows = list(wrap(line, width))
    assert "".join(map(text_of, rows)) == text_of(safe(line))
    assert max(map(width_of, rows)) <= width


def test_figures():
    assert [figures.duration(ms) for ms in (0, 999, 1000, 59_999, 3_599_900, 10**8)] == [
        "0ms",
        "999ms",
        "1.0s",
        "1m00s",
        "1h00m",
        "1d03h",
    ]
    assert [figures.count(n) for n in (999, 1000, 9_960, 999_600, 12_000_000)] == ["999", "1.0k", "10k", "1.0M", "12M"]
    used = Usage(input=5)
    spends = [
        Spend(),
        Spend(used, 0, 1),
        Spend(used, 1e-6, 1),
        Spend(used, 0, 1, unpriced=1),
        Spend(requests=1, unmetered=1),
    ]
    spends += [Spend(used, 2, 2, unmetered=1), Spend(used, 0.25, 1, estimated=1)]
    assert list(map(figures.cost, spends)) == ["–", "$0.00", "<$0.0001", "unpriced", "no usage", "≥$2.00", "~$0.250"]
    assert figures.cost(Spend(used, 2, 2, unpriced=1)) == "≥$2.00"


def test_statuses_differ_without_colour_in_both_glyph_sets():
    assert len({glyph.translate(glyphs.TO_ASCII) for glyph in glyphs.STATUS.values()}) == len(glyphs.STATUS)


def test_only_fixed_text_is_translated():
    """An f-string would never match a translation, and would let data pose as a template."""
    sources = Path(dshw_tui.__file__).parent.rglob("*.py")
    calls = [node for path in sources for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call)]
    templates = [call.args[0] for call in calls if getattr(call.func, "id", "") in ("t", "later")]
    assert len(templates) > 100
    assert [ast.unparse(template) for template in templates if isinstance(template, ast.JoinedStr | ast.BinOp)] == []


class Blanking(dict):
    """Translates every text into its bare placeholders."""

    def get(self, template, default=None):
        return "译" + "".join(re.findall(r"{.*?}", template))


@pytest.mark.anyio
async def test_every_word_on_the_screen_goes_through_translation(home):
    use_catalog(Blanking())
    log = writer(cwd="/一", model="二")
    log.turn("三")
    log.step("四", Call("五", {"command": "六"}, "七\n[exit code: 1]", approval=(9, "八")))
    log.step("九")
    log.save(home)
    async with running(home) as screen:
        await screen.settled()
        words = set()
        for key in ["2", "j", "j", "j", "j", "f", "escape", "1", "?"]:
            await screen.press(key)
            await screen.settled()
            if screen.row.kind != "session":  # whose summary shows its id and path
                words |= set(re.findall("[A-Za-z]{3,}", screen.text))
    in_the_log = {"exit", "code", "command", "deepseek", "official"}
    key_names = {word for keys in VERBS.values() for key in keys for word in re.findall("[a-z]+", shown(key))}
    filter_examples = {"failed", "cwd", "shop", "model", "pro", "tool", "bash", "mcp", "since"}
    assert words - in_the_log - key_names - filter_examples == set()
