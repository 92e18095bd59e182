"""A whole transcript as lines, for `dshw transcript`."""

from collections.abc import Iterator

from dshw.analysis.transcript.messages import read_passages
from dshw.analysis.transcript.passages import INHERITED, Transcript
from dshw.guard.session_decisions import SessionDecisions
from dshw.home import FullHome
from dshw_tui.text.i18n import t
from dshw_tui.text.lines import Line
from dshw_tui.transcript.text.edition import Edition
from dshw_tui.transcript.text.passages import Look, lay_out


def transcript_lines(home: FullHome, transcript: Transcript, width: int, *, full: bool, piped: bool) -> Iterator[Line]:
    """Yield the title and every passage. For a pipe, text is neither wrapped nor rendered, so that grep finds it."""
    sessions = {name: trace.session for name, trace in transcript.traces.items() if not name.endswith(INHERITED)}
    findings = {name: home.explain(session.log).occurrences for name, session in sessions.items()}
    decisions = {name: home.records(session.id, SessionDecisions) for name, session in sessions.items()}
    edition, session = Edition(transcript, findings, decisions), transcript.trace.session
    yield [(session.name, "strong"), (f"  {session.id}", "dim")]
    if not transcript.passages:
        yield [(t("Nothing has been said in this session yet."), "dim")]
    for passage, messages in read_passages(transcript, transcript.passages):
        inner = transcript.opens(passage)
        unfolded = inner in transcript.traces if inner else full
        look = Look(edition.room(passage, width), unfolded, as_written=piped, wraps=not piped, previews=False)
        sheet = lay_out(edition.subject(passage), edition.session(passage), messages, look)
        for row in range(len(sheet)):
            yield edition.margin(passage, row == sheet.head) + sheet[row]
