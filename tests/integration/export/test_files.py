import json
import sys
from collections import defaultdict

import pytest
from markdown_it import MarkdownIt

from dshw.analysis.export.redactor import ExportRedactor
from dshw.base.errors import DshwError
from dshw.base.text import clean
from dshw.home import FullHome
from dshw.redaction import MASK, Redactor
from dshw.sessions.dsh.reader import LogReader
from dshw_tui.cli import main
from dshw_tui.demo.writer import Call
from dshw_tui.export.text.formats import FORMATS, render
from tests.support import planted
from tests.support.cli import dshw as run
from tests.support.cli import dshw_json
from tests.support.logs import HOSTILE, framed, put, simple, writer

FOR_READING = [name for name in FORMATS if name != "bundle"]


def exported(home, session, name, redact=True):
    """Decoding proves that it is sound UTF-8."""
    return b"".join(render(FullHome(home).export(session, Redactor() if redact else None), name)).decode()


def test_a_log_that_is_not_in_the_index_is_read_once(home, monkeypatch):
    (log := simple("long")).save(home)
    (other := simple("other")).save(home)
    reads, read = [], LogReader.read
    monkeypatch.setattr(LogReader, "read", lambda reader: reads.append(reader) or read(reader))
    FullHome(home).export(log.id, Redactor())
    assert [reader.header.id for reader in reads] == [log.id, other.id]


def test_the_page_is_the_same_however_its_rows_are_divided(home, monkeypatch):
    session, _ = planted.with_secrets(home)
    page = exported(home, session, "html")
    runs = json.loads(page.partition('type="application/json">')[2].partition("</script>")[0])
    assert len(runs) == 2
    assert [len(each["rows"]) for each in runs] == [each["rows"][-1]["end"] for each in runs]
    monkeypatch.setattr("dshw_tui.export.text.page._ROWS_AT_ONCE", 2)
    assert exported(home, session, "html") == page


@pytest.mark.parametrize("name", FOR_READING)
def test_no_planted_secret_is_in_any_export(home, name):
    session, secrets = planted.with_secrets(home)
    assert len(secrets.leaked_in(exported(home, session, name, redact=False))) > len(secrets) // 2
    text = exported(home, session, name)
    assert secrets.leaked_in(text) == []
    assert "DEBUG=1" in text


def test_the_count_is_of_different_secrets_and_the_structure_stays(home):
    session, secrets = planted.with_secrets(home)
    plain, redacted = (json.loads(exported(home, session, "json", redact)) for redact in (False, True))
    assert (plain["secrets_removed"], redacted["secrets_removed"]) == (None, len(secrets))
    assert secrets.leaked_in(json.dumps(plain)) == secrets

    def shape(value):
        if isinstance(value, dict):
            return {key: shape(item) for key, item in value.items()}
        return list(map(shape, value)) if isinstance(value, list) else str if isinstance(value, str) else value

    assert shape(redacted | {"secrets_removed": None}) == shape(plain)
    assert [finding["kind"] for finding in redacted["findings"]] == ["error", "loop"]


def test_a_secret_that_was_handed_down_is_removed_and_counted(home):
    heirs, secrets = planted.handed_down(home)
    for heir in heirs:
        assert secrets.leaked_in(exported(home, heir, "json", redact=False)) == secrets[:3]
        text = exported(home, heir, "json")
        assert (secrets.leaked_in(text), json.loads(text)["secrets_removed"]) == ([], 3)


def test_an_ordinary_word_as_a_password_is_masked_only_where_it_is_one():
    texts = ["POSTGRES_PASSWORD=postgres", "Start postgres", "TOKEN=a1b2c3", "Is a1b2c3 right?"]
    assert ExportRedactor(Redactor()).redact(texts) == [
        f"POSTGRES_PASSWORD={MASK}",
        texts[1],
        f"TOKEN={MASK}",
        f"Is {MASK} right?",
    ]


def test_a_users_pattern_leaves_ids_and_numbers_alone(home):
    log = simple()
    log.turn("Ticket 123456")
    log.step("Noted.")
    log.save(home)
    record = json.loads(b"".join(render(FullHome(home).export(log.id, Redactor([r"\d+", "ok"])), "json")))
    assert (record["session"]["id"], record["session"]["steps"]) == (log.id, 3)
    assert f"Ticket {MASK}" in [span.get("message") for span in record["spans"]]
    assert {span["status"] for span in record["spans"]} == {"ok", "failed"}


def test_json_holds_the_trace_with_every_text_exactly(home):
    log = writer()
    log.turn(HOSTILE)
    log.step("Said.", Call("write", {"file_path": "a.txt", "content": "new"}, HOSTILE), think="Thought.")
    log.step("Done.")
    log.save(home)
    spans = json.loads(exported(home, log.id, "json"))["spans"]
    traced = dshw_json("--home", home, "trace", log.id)["spans"]
    assert [{key: span[key] for key in plain} for span, plain in zip(spans, traced, strict=True)] == traced
    turn, model, tool = (next(span for span in spans if span["kind"] == kind) for kind in ("turn", "model", "tool"))
    assert (turn["message"], turn["answer"], model["reasoning"], model["answer"]) == (
        HOSTILE,
        "Done.",
        "Thought.",
        "Said.",
    )
    assert (tool["arguments"]["content"], tool["output"]) == ("new", HOSTILE)
    assert tool["changes"] == [{"path": "a.txt", "old": "", "new": "new"}]


def test_hostile_text_stays_text_in_markdown(home):
    tokens = MarkdownIt("commonmark").enable("table").parse(exported(home, planted.hostile(home), "md"))
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text", "code_inline", "strong_open", "strong_close"}
    assert not {"html_block", "table_open", "code_block"} & {token.type for token in tokens}
    assert [token.tag for token in tokens if token.type == "heading_open"].count("h1") == 1
    whole = clean(f"{planted.MARKUP} {HOSTILE}\n")
    assert [token.content for token in tokens if token.type == "fence"].count(whole) >= 6


def assert_slices_nest(events):
    stacks = defaultdict(list)
    for event in (event for event in events if event["ph"] == "X"):
        stack, end = stacks[event["pid"], event["tid"]], event["ts"] + event["dur"]
        while stack and stack[-1] <= event["ts"]:
            stack.pop()
        assert not stack or end <= stack[-1], event
        stack.append(end)


def test_perfetto_gives_overlapping_calls_lanes_of_their_own(home):
    log = writer()
    log.turn("Read both.")
    log.begin_step()
    log.answer("", first := Call("read", {"file_path": "a"}), second := Call("read", {"file_path": HOSTILE}))
    for opened in [(call, log.start(call)) for call in (first, second)]:
        log._open_call = opened
        log.finish()
    log.finish_step(ends_turn=False)
    log.save(home)
    events = json.loads(exported(home, log.id, "perfetto"))["traceEvents"]
    assert_slices_nest(events)
    lanes = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    slices = [(event["cat"], lanes[event["tid"]]) for event in events if event["ph"] == "X"]
    assert slices == [*((kind, "agent") for kind in ("turn", "step", "model", "tool")), ("tool", "parallel 1")]
    json.dumps(events, ensure_ascii=False).encode()  # half a pair would raise


@pytest.mark.parametrize("name", ["current", "v0", "damaged"])
def test_every_real_log_exports_in_every_format(corpus, name):
    home = FullHome(corpus / "homes" / name)
    for session in (session for session in home.sessions() if session.status != "unreadable"):
        export = home.export(session.log, Redactor())
        texts = {name: b"".join(render(export, name)).decode() for name in FOR_READING}
        record = json.loads(texts["json"])
        assert (record["session"]["cost_usd"], record["secrets_removed"]) == (session.cost_usd, 0)
        assert ("this is incomplete" in texts["md"]) == ("this is incomplete" in texts["html"]) == record["partial"]
        assert record["partial"] >= session.partial
        assert_slices_nest(json.loads(texts["perfetto"])["traceEvents"])


def test_a_damaged_log_is_exported_as_partial_and_an_unreadable_one_not_at_all(home):
    log = simple()
    put(home, log, framed(log.records[:9]) + b"garbage" + framed(log.records[10:]))
    assert "this is incomplete" in exported(home, log.id, "md")
    assert json.loads(exported(home, log.id, "perfetto"))["otherData"]["partial"]
    put(home, log, b"")
    with pytest.raises(DshwError, match="empty"):
        exported(home, log.id, "md")


def test_the_command_writes_once_and_counts(home, tmp_path):
    session, secrets = planted.with_secrets(home)
    target, export = tmp_path / "运行.md", ("--home", home, "export", session)
    done = dshw_json(*export, "-o", target)
    assert (done["format"], done["sessions"], done["secrets_removed"]) == ("md", 2, len(secrets))
    piped = run(*export, "--format", "md")
    assert piped.stdout == target.read_text("utf-8")
    assert f"{len(secrets)} secrets removed" in piped.stderr

    assert "--force" in dshw_json(*export, "--no-redact", "-o", target, code=1)["error"]["message"]
    assert piped.stdout == target.read_text("utf-8")
    assert "Not redacted" in run(*export, "--no-redact", "--force", "-o", target).stderr
    assert secrets[0] in target.read_text("utf-8")


def test_the_command_refuses_what_makes_no_sense(home, tmp_path):
    log = simple().save(home)
    before, export = log.read_bytes(), ("--home", home, "export")
    assert (
        "session's log" in dshw_json(*export, log, "--format", "md", "--force", "-o", log, code=1)["error"]["message"]
    )
    assert log.read_bytes() == before
    assert "No such file" in dshw_json(*export, log, "-o", tmp_path / "no" / "a.html", code=1)["error"]["message"]
    for wrong in ([log], ["--format", "md"], [log, "--follow", "-o", "a.md"], [log, "--format", "otlp", "-o", "a"]):
        assert dshw_json(*export, *wrong, code=2)["error"]["message"]
    assert list((tmp_path / "user").iterdir()) == []


def test_without_the_extra_otlp_says_how_to_get_it(demo, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "opentelemetry", None)
    with pytest.raises(SystemExit, match="1"):
        main(["--home", str(demo), "export", "--all", "--format", "otlp"])
    assert "install '.[otel]'" in capsys.readouterr().err
