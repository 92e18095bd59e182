"""Writes the messages that replace part of the model's context, and the compactions that announce them.

The stretch that an event names may have lost its ends, or gained a result in place of a lost one. So it is found
again among the messages that the draft has.
"""

from dshw.sessions.dsh.loader.shapes import is_count
from dshw.sessions.dsh.rebuild import messages
from dshw.sessions.dsh.rebuild.draft import LogDraft, SurfaceMessage
from dshw.sessions.dsh.upgrade import Json

_APPEND = {"surfaceOp": "append"}


class ContextWriter:
    def __init__(self, draft: LogDraft) -> None:
        self._draft = draft
        self._compaction: Json | None = None  # the data of its start, while it is open

    def write_system_message(self, event: Json) -> None:
        event["data"] |= self._draft.place
        if not (self._draft.surface and isinstance(event.get("surfaceOp"), dict)):
            self._draft.write(event, _APPEND)
            return
        named = self._position(event["surfaceOp"].get("startSeq"))
        at = named if named is not None and self._draft.surface[named].kind == "system/message" else 0
        self._replace(event, slice(at, at + 1))

    def write_user_message(self, event: Json) -> None:
        op, source = event.get("surfaceOp"), event["data"]["source"]
        if not isinstance(op, dict):
            self._draft.write(event, _APPEND)
            return
        if source["kind"] == "compact-checkpoint" and not self._is_open(source):
            event["data"]["source"] = messages.OUR_SOURCE
        if stretch := self._stretch(op.get("startSeq"), op.get("endSeq"), event.get("sourceEventSeqs")):
            self._replace(event, stretch)
        else:
            self._draft.write(event, _APPEND)

    def write_pruned_result(self, event: Json) -> bool:
        """Shorten an earlier result. Nothing but its content may change."""
        at = self._position(event["surfaceOp"].get("startSeq"))
        if at is None or self._draft.surface[at].kind != "tool/result":
            return False
        original = self._draft.data_at(self._draft.surface[at].seq)
        original["message"]["content"] = event["data"]["message"]["content"]
        self._replace(event | {"data": original}, slice(at, at + 1))
        return True

    def write_compaction(self, event: Json, turn: int | None) -> bool:
        """Write any event of a compaction, and return whether it could be kept."""
        kind, data = event["type"], event["data"]
        if kind == "compaction/start":
            self.close_compaction()
        elif kind != "compaction/prune" and not self._is_open(data):
            return False
        if kind in ("compaction/start", "compaction/end"):
            data["turn"] = turn
        elif not self._name_shadowed(data):
            return False
        if self._draft.try_to_write(event) is None:
            return False
        if kind in ("compaction/start", "compaction/end"):
            self._compaction = data if kind == "compaction/start" else None
        return True

    def close_compaction(self) -> None:
        """End a compaction whose own end is lost, since none may cross the edge of a turn."""
        if self._compaction:
            data = self._compaction | {"error": "The log does not say how this compaction ended."}
            self._draft.write({"type": "compaction/end", "data": data})
            self._compaction = None

    def _is_open(self, named: Json) -> bool:
        start, keys = self._compaction, ("compactionId", "sourceCommandId")
        return start is not None and all(
            (key in start, start.get(key)) == (key in named, named.get(key)) for key in keys
        )

    def _name_shadowed(self, data: Json) -> bool:
        ends = data["shadowedRange"] if isinstance(data.get("shadowedRange"), dict) else {}
        if stretch := self._stretch(ends.get("start"), ends.get("end"), data.get("shadowedSeqs")):
            seqs = [each.seq for each in self._draft.surface[stretch]]
            data |= {"shadowedRange": {"start": seqs[0], "end": seqs[-1]}, "shadowedSeqs": seqs}
        return stretch is not None

    def _replace(self, event: Json, stretch: slice) -> None:
        surface = self._draft.surface
        seqs = [each.seq for each in surface[stretch]]
        op = {"op": "replace", "startSeq": seqs[0], "endSeq": seqs[-1]}
        seq = self._draft.write(event, {"surfaceOp": op, "sourceEventSeqs": seqs})
        surface[stretch] = [SurfaceMessage(seq, event.get("seq"), event["type"])]

    def _position(self, old_seq: object) -> int | None:
        if old_seq is None:
            return None
        surface = self._draft.surface
        return next((at for at in reversed(range(len(surface))) if surface[at].old_seq == old_seq), None)

    def _stretch(self, first: object, last: object, cited: object) -> slice | None:
        """Return the part of the context from `first` to `last`, or else the part that holds what is `cited`."""
        surface = self._draft.surface
        start, end = self._position(first), self._position(last)
        if start is None or end is None or not 0 < start <= end:
            seqs = _cited(cited, max((each.old_seq or 0 for each in surface), default=0))
            found = [at for at, each in enumerate(surface) if at and each.old_seq in seqs]
            if not found:
                return None
            start, end = found[0], found[-1]
            before = surface[start - 1]
            if before.old_seq is None and before.kind == "user/message":  # it stands in for the lost first message
                start -= 1
        if start == end and surface[start].kind == "tool/result" and first == last:  # a prune
            return slice(start, end + 1)
        while surface[start].kind == "tool/result":  # an answer and its results stay or go together
            start -= 1
        while end + 1 < len(surface) and surface[end + 1].kind == "tool/result":
            end += 1
        return slice(start, end + 1)


def _cited(entries: object, highest: int) -> set[int]:
    seqs: set[int] = set()
    for entry in entries if isinstance(entries, list) else ():
        match entry:
            case int():
                seqs.add(entry)
            case [first, last] if is_count(first) and is_count(last):
                seqs.update(range(first, min(last, highest) + 1))
    return seqs
