"""Says where a session comes from."""

from dshw.sessions.session import Session
from dshw_tui.text import figures
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line

_EDITS = {
    "prompt": later("the prompt"),
    "provider": later("the provider"),
    "model": later("the model"),
    "system": later("the system prompt"),
    "arguments": later("a call's arguments"),
    "results": later("a call's result"),
}


def lineage_fact(session: Session) -> tuple[str, str]:
    """Return a label and its value, which is empty for a session that comes from no other."""
    origin = session.origin
    if origin is None:
        return t("Subagent of") if session.kind == "subagent" else t("Fork of"), session.parent or ""
    if origin.reason == "repair":
        return t("Repaired from"), origin.source
    where = t("{id}, before {step}", id=origin.source, step=figures.step(origin.turn, origin.step))
    changed = ", ".join(t(_EDITS[name]) for name in origin.edits if name in _EDITS)
    return t("Fork of"), t("{where}; changed: {changed}", where=where, changed=changed) if changed else where


def forked_line(id: str, cwd: str | None) -> Line:
    return [(t("Forked as {id}, which works in {cwd}", id=id, cwd=cwd), "good")]
