import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dshw
from dshw.analysis.search import scanner as searching
from dshw.analysis.search.query import SearchText
from dshw.base.errors import UsageError
from dshw.home import FullHome
from dshw.redaction import MASK, Redactor
from dshw.sessions.dsh.layout import look_at
from dshw.sessions.dsh.lines import LogLines
from dshw.sessions.dsh.writer import frame
from dshw.sessions.outline import Outline
from dshw.sessions.span_refs import position_of
from dshw_tui.demo.writer import Call
from tests.support.logs import HOSTILE, codes, framed, plain, put, simple, writer


def found_in(home, text, filter="", processes=1, **options):
    library = FullHome(home, processes=processes)
    return list(library.search_logs(library.logs_to_search(filter), text, filter, **options))


def hits(home, text, filter="", **options):
    return [hit for found in found_in(home, text, filter, **options) for hit in found.hits]


def test_every_part_is_searched_once(home):
    log = writer()
    log.title("heron")
    log.turn("A Heron, and another heron")
    log.step("heron said", Call("bash", {"command": "echo heron", "why": "heron"}, "HERON\n"), think="heron thought")
    log.begin_step()
    log.fail({"message": "heron is down", "code": "X"})
    log.save(home)
    assert [(hit.part, hit.tool, hit.snippet) for hit in hits(home, "heron")] == [
        ("prompt", None, "A Heron, and another heron"),
        ("reasoning", None, "heron thought"),
        ("answer", None, "heron said"),
        ("arguments", "bash", "echo heron"),
        ("output", "bash", "HERON"),
        ("error", None, "heron is down"),
    ]
    assert hits(home, "careful coding agent") == []  # the system prompt


@pytest.mark.parametrize("escaped", [True, False])
@pytest.mark.parametrize(
    "text",
    ["对", "对账", "账api", "a.*b", '"', "\\", 'say "hi"\nC:\\tmp', "ПРИВЕТ", "É", "👧", "\ud83d", "[/a/b]", "%"],
)
def test_text_of_any_length_is_literal_however_the_log_spells_it(home, text, escaped):
    haystack = 'x对账API a.*b say "hi"\nC:\\tmp привет é 100% ' + HOSTILE
    log = writer()
    log.turn(haystack)
    log.step("axxb", Call("bash", {"command": haystack}))
    call = next(record for record in log.records if record["type"] == "tool/call")
    call["data"]["arguments"] = json.dumps({"command": haystack}, ensure_ascii=escaped)
    lines = "".join(json.dumps(record, ensure_ascii=escaped) + "\n" for record in log.records)
    put(home, log, lines.encode("utf-8", "backslashreplace"), "session.v4.jsonl")
    found = hits(home, text)
    assert [hit.part for hit in found] == ["prompt", "arguments"]
    assert {hit.match.lower() for hit in found} == {text.lower()}


@given(st.text(st.sampled_from('aKkſsßİiıΣσς对账😀"\\/\n <é\u212a') | st.characters(), min_size=1), st.data())
def test_the_quick_scan_never_rules_out_a_match(text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    piece = text[start : data.draw(st.integers(start + 1, len(text)))]
    needle = SearchText(data.draw(st.sampled_from([piece, piece.upper(), piece.lower()])))
    line = text
    for escaped in data.draw(st.lists(st.booleans(), min_size=1, max_size=2)):
        line = json.dumps(line, ensure_ascii=escaped)
    assert needle.may_be_in(line.encode("utf-8", "backslashreplace")) or not needle.pattern.search(text)


def test_a_log_without_the_text_is_not_parsed(home, monkeypatch):
    simple().save(home)
    monkeypatch.setattr(searching, "LogReader", None)
    assert found_in(home, "对账") == found_in(home, "heron") == []


def test_logs_are_scanned_first_only_until_a_word_proves_common(home, monkeypatch):
    names = "heron 1", "heron 2", "heron 3", "crane", "stork", "heron 4"
    logs, scanned = [look_at(str(simple(name).save(home))) for name in names], []
    monkeypatch.setattr(searching, "LogLines", lambda path: scanned.append(str(path)) or LogLines(path))
    found = FullHome(home).search_logs(logs, "heron")
    assert [each.hits[0].snippet for each in found] == [f"Prompt of heron {number}" for number in (1, 2, 3, 4)]
    assert scanned == [log.path for log in (logs[0], *logs[3:])]


def test_a_fork_does_not_repeat_its_parent(home):
    parent = simple("parent")
    fork = parent.fork("fork", 1000)
    fork.turn("Why is there no rule?")
    fork.step("Nobody wrote one.")
    second = fork.fork("fork of a fork", 1000)
    for log in (parent, fork, second):
        log.save(home)
    found = sorted((hit.span_ref.session, hit.part) for hit in hits(home, "no rule"))
    assert found == sorted([(parent.id, "output"), (parent.id, "answer"), (fork.id, "prompt")])


def test_what_a_fork_copied_is_found_in_it_once_its_parent_is_gone(home):
    parent = simple("parent")
    parent.id = parent.records[0]["id"] = "nightly/run 7"
    fork = parent.fork("fork", 1000)
    fork.cwd = "/work/elsewhere"
    fork.turn("Why is there no rule?")
    fork.step("Nobody wrote one.")
    fork.save(home)
    folder = home / "sessions/--work-shop--/nightly~002Frun~00207"
    folder.mkdir(parents=True)
    (folder / "session.v4.jsonl").write_bytes(plain(parent.records))
    assert [hit.part for hit in hits(home, "no rule") if hit.span_ref.session == fork.id] == ["prompt"]
    shutil.rmtree(folder)
    found = [(hit.span_ref.session, hit.span_ref.turn, hit.part) for hit in hits(home, "no rule")]
    assert found == [(fork.id, None, "output"), (fork.id, None, "answer"), (fork.id, 2, "prompt")]


def test_the_pickers_filters_apply(demo):
    assert len({hit.span_ref.session for hit in hits(demo, "exit code")}) == 5
    home = FullHome(demo)
    for logs_read in (len(home.logs_to_search()), 1):  # without an index, and with one
        assert len(home.logs_to_search("is:failed")) == logs_read
        assert [found.session.name for found in found_in(demo, "exit code", "is:failed")] == ["Read the roof sensor"]
        assert [found.session.name for found in found_in(demo, "du -sh", "is:stopped")] != []
        home.sessions()


def test_damage_is_named_even_where_it_hides_the_only_hit(home):
    log = simple("damaged")
    at = next(i for i, record in enumerate(log.records) if "Read first." in json.dumps(record))
    put(home, log, framed(log.records[:at]) + frame(log.records[at : at + 1])[:-9] + framed(log.records[at + 1 :]))
    put(home, writer("empty"), b"")
    put(home, writer("leftover"), b"", "session.v4.jsonl.zstd.tmp")
    put(home, writer("being written"), plain(simple().records)[:-9], "session.v4.jsonl")
    found = [found for found in found_in(home, "Read first.") if found.session.partial]
    assert sorted(codes(each.session)[0] for each in found) == ["bad_frame", "empty_log", "no_log"]
    assert len(hits(home, "Read first.")) == 1
    assert len(hits(home, "It has no rule")) == 2


def test_with_a_redactor_a_secret_is_neither_shown_nor_found(home):
    secret = "sk-" + "Zq8x3Lm9Vt2Kd7Rw5Yp1Nc6Hb4Gf0JsA" * 2
    log = writer()
    log.turn(f"{secret} opens the vault")
    log.step("", Call("login", {"password": "swordfish"}))
    log.save(home)
    assert [hit.snippet for hit in hits(home, "vault", redactor=Redactor())] == [f"{MASK} opens the vault"]
    assert hits(home, "Zq8x", redactor=Redactor()) == hits(home, "swordf", redactor=Redactor()) == []
    assert len(hits(home, "swordf")) == 1


def test_several_processes_find_the_same(demo, monkeypatch):
    monkeypatch.setattr(searching, "_BYTES_PER_PROCESS", 1)
    assert found_in(demo, "the", processes=2) == found_in(demo, "the") != []


def test_nothing_to_search_for(demo):
    with pytest.raises(UsageError, match="nothing to search for"):
        found_in(demo, "")


@pytest.mark.parametrize("name", ["current", "v3", "v0"])
def test_every_hit_in_real_logs_leads_to_the_row_that_shows_it(corpus, name):
    home = corpus / "homes" / name
    found = found_in(home, "e")
    assert {hit.part for each in found for hit in each.hits} >= {"prompt", "answer", "arguments", "output", "error"}
    for each in found:
        outline = Outline(dshw.Home(home).trace(each.session.folder))
        for hit in each.hits:
            position = position_of(hit.span_ref, outline)
            assert position is not None, hit
            assert hit.place in outline.rows[position].span.places, hit


def test_a_snippet_that_starts_inside_a_line_says_so(home):
    log = writer()
    log.turn("Why?")
    log.step("The comparison leaves out the very last day of the heron")
    log.save(home)
    assert [hit.snippet for hit in hits(home, "heron")] == ["…son leaves out the very last day of the heron"]
