"""Points an event at the new numbers of the turn, the step and the earlier events that it names."""

from dshw.sessions.dsh.loader.shapes import is_count
from dshw.sessions.dsh.rebuild.draft import LogDraft
from dshw.sessions.dsh.upgrade import Json

_SINGLE_SEQS = {"command/done": "sourceEventSeq", "developer/message": "headerSeq"}


def renumber(event: Json, draft: LogDraft) -> None:
    """Change the event in place. A reference to an event that is lost is taken out."""
    kind, data = event["type"], event["data"]

    def new(old: object) -> int | None:
        return draft.new_seqs.get(old) if isinstance(old, int) and is_count(old) else None

    data |= {key: number for key, number in draft.place.items() if isinstance(data.get(key), int)}
    if (key := _SINGLE_SEQS.get(kind)) in data and (seq := new(data.pop(key))) is not None:
        data[key] = seq
    elif kind in ("session/title", "session/title-llm-request") and isinstance(data.get("messageSeqs"), list):
        data["messageSeqs"] = [seq for old in data["messageSeqs"] if (seq := new(old)) is not None]
        if kind == "session/title" and not data["messageSeqs"]:
            data["source"] = {"kind": "user"}  # the only source that cites no prompt
    elif kind == "image/offload" and isinstance(data.get("targets"), list):
        targets = [each | {"seq": new(each.get("seq"))} for each in data["targets"] if isinstance(each, dict)]
        data["targets"] = [each for each in targets if each["seq"] is not None]
