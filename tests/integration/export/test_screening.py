"""A long session's texts are screened in a second process, which must change nothing in its export."""

import pytest

from dshw.analysis.export.redactor import Cleared, ExportRedactor
from dshw.analysis.export.screening import Screening
from dshw.analysis.export.texts import SpanTexts
from dshw.home import FullHome
from dshw.redaction import MASK, Memory, Redactor
from dshw.sessions.dsh.reader import LogReader
from dshw.sessions.spans import Span
from dshw_tui.demo.writer import Call
from dshw_tui.export.text.formats import render
from tests.support import planted
from tests.support.logs import writer

SECRET = "hunter-two-9-lives"  # which nothing but a name gives away


@pytest.fixture(autouse=True)
def _every_log_is_long(monkeypatch):
    monkeypatch.setattr("dshw.analysis.family._WORTH_A_PROCESS_BYTES", 0)
    monkeypatch.setattr("dshw.analysis.export.screening._CHARACTERS_PER_TASK", 1)


def with_quiet_repeats(home):
    log = writer("repeats")
    log.turn("Log in")
    log.step(f"Try {SECRET}.", Call("login", {"with": SECRET, SECRET: [SECRET]}, f"{SECRET} is right"))
    log.step(f"{'so ' * 63}{SECRET}", Call("read", {"file_path": "ticket 4711"}, "ticket 4711 from our-own-word"))
    log.step("", Call("read", {"file_path": ".env"}, f'{{"password": "{SECRET}"}}'))
    for text in (f"use {SECRET}", "ticket 4711", "plain"):
        log.step("", Call("write", {"file_path": "a.txt", "content": text}, "Written"))
    log.step("Done.")
    log.save(home)
    return log.id


def test_the_export_is_the_same(home):
    def exported(session, processes):
        export = FullHome(home, processes=processes).export(session, Redactor([r"ticket \d+"], ["our-own-word"]))
        return b"".join(render(export, "json")).decode(), export.left_in

    repeats = with_quiet_repeats(home)
    others = planted.with_secrets(home)[0], *planted.handed_down(home)[0], planted.with_leftovers(home)
    for session in (repeats, *others, planted.hostile(home)):
        assert exported(session, 2) == exported(session, 1)
    text, _ = exported(repeats, 2)
    assert [each for each in (SECRET[:8], "ticket 4711", "our-own-word") if each in text] == []


def test_only_what_gives_nothing_away_is_cleared(home):
    log = writer("screened")
    log.turn("Look")
    outputs = "plain", f"PASSWORD={SECRET}", f"commit {planted.COMMIT}", "ticket 4711"
    log.step("Looking.", *(Call("read", {"file_path": output}, output) for output in outputs))
    log.step(f"{'so ' * 62}ghp_{planted.NAMELESS}")
    log.save(home)
    with Screening(Redactor([r"ticket \d+"]).remembering(Memory())) as screening:
        for events in LogReader(next(home.glob("sessions/*/*/*.zstd"))).read():
            screening.add(events)
        cleared = screening.cleared()
    assert cleared == Cleared({"", "Looking.", "plain"}, {"Looking."}, {b'{"file_path":"plain"}'})


def test_a_cleared_text_still_spells_out_a_secret_that_is_known_by_its_fingerprint():
    (saved := Memory(b"key")).add([SECRET])
    row, texts = Span(1, None, "model", "model", 1, 2, "ok", 1, f"Try {SECRET[:10]}"), SpanTexts(output=SECRET)
    redactor = Redactor().remembering(Memory(b"key", saved.fingerprints()))
    row, texts = ExportRedactor(redactor, cleared=Cleared({SECRET}, {row.detail})).redact([row, texts])
    assert (row.detail, texts.output) == (f"Try {MASK}", MASK)
