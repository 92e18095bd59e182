"""Reads all that a transcript is made of, at once."""

from dshw.analysis.family import traces_with_subagents
from dshw.analysis.transcript.inherited import inherited_trace
from dshw.analysis.transcript.passages import INHERITED, Transcript
from dshw.sessions.logs import LogHome, Reference


def whole_transcript(home: LogHome, session: Reference, *, subagents: bool) -> Transcript:
    """Return a session's transcript, with what it copied as a fork and, if asked, with its subagents' transcripts."""
    trace, *children = traces_with_subagents(home, session) if subagents else [home.trace(session)]
    trace.session.require_readable()
    inner = {child.session.id: child for child in children}
    if trace.session.kind == "fork":
        inner[trace.session.id + INHERITED] = inherited_trace(trace.session, home.prices)
    return Transcript(trace, inner)
