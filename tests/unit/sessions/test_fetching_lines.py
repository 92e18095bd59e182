"""Fetching lines of a log again by their places."""

from dshw.sessions.dsh.frames import Frames
from dshw.sessions.dsh.lines import LogLines, lines_at
from tests.support.logs import framed, put, simple

SKIPPABLE_FRAME = b"\x50\x2a\x4d\x18\0\0\0\0"


def test_frames_that_were_read_one_by_one_are_each_decoded_once(home, monkeypatch):
    log = simple()
    path = put(home, log, SKIPPABLE_FRAME + framed(log.records))
    lines = [(batch.place + index, line) for batch in LogLines(path).read() for index, line in enumerate(batch.lines)]
    sizes, decode = [], Frames._decode_run
    monkeypatch.setattr(Frames, "_decode_run", lambda self, run: sizes.append(len(run)) or decode(self, run))
    assert list(lines_at(path, [place for place, _ in lines])) == lines
    assert (len(sizes), sum(sizes)) == (len(log.records), len(framed(log.records)))
