"""Writes a fork: a copy of a log up to a point, and then the events that make it ready to go on from there."""

import re
import tempfile
import uuid
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path

from dshw.base import clock, jsontext
from dshw.base.errors import DshwError, unreadable
from dshw.fork.paths import Relocation
from dshw.fork.plan import Plan
from dshw.fork.profiles import is_default_preset
from dshw.sessions.dsh.lines import LogLines
from dshw.sessions.dsh.rebuild import rebuild
from dshw.sessions.dsh.upgrade import preset_name
from dshw.sessions.dsh.wire import SYSTEM_PROMPT, prompts
from dshw.sessions.dsh.writer import Json, end_of_copy, new_header, publish
from dshw.sessions.session import Session, SessionOrigin

_END_OF_TURN = 2**53  # as the number of a step
_BOUNDARIES = ("turn/start", "step/start", "turn/end")
_NAME_THE_MODEL = ("request/header", "llm/retry")
_ENDS_THE_INPUTS = ("assistant/message", "step/end", "turn/end")
# A delivery marker names its session, and is refused under another id. The others would say what the fork is not.
_LEFT_OUT = ("session-log-deepseek/delivery-accepted", "subagent/descriptor", "agent-preset/selected")
# What a log from elsewhere was allowed to do, or had set to happen later, is not for it to bring here.
_GRANTS = ("permission/preset", "sandbox/mode", "approval/policy", "schedule/change")
_TYPE_FIRST = re.compile(rb'\{"type":"([^"\\]*)"')  # as the harness writes it, which saves parsing most lines


class ForkWriter:
    """Writes one fork, which works in `cwd`. `profile` is the one that is going to run it, or else would."""

    def __init__(self, plan: Plan, cwd: Path, profile: str, check_cancelled: Callable[[], None] = lambda: None) -> None:
        self.id = f"session-{uuid.uuid4()}"
        self.reply: Json | None = None  # once written: the step's reply, if the user has changed its arguments
        self._plan, self._cwd, self._profile, self._check_cancelled = plan, str(cwd), profile, check_cancelled
        self.relocation = Relocation(plan.site.session.cwd or "", self._cwd, is_local=plan.site.home is not None)
        self._left_out = _LEFT_OUT if plan.site.home else (*_LEFT_OUT, *_GRANTS)
        self._seq = 0
        self._open_turn: int | None = None
        self._inbox: dict[str, int] = {}  # how many messages wait in each queue
        self._queued_ids: set[str] = set()
        self._working_directory = self._cwd
        self._keeps_system_prompt = plan.edits.system is not None

    def write(self, home: Path, *, resend: bool, number: int | None = None) -> Session:
        """Add the fork to the home, and return who and where it is, without the totals of what it has copied.

        With `resend`, a fork before a turn has that turn's prompt waiting.
        """
        session = self._plan.site.session
        header = new_header(self.id, self._cwd, max(clock.now_ms(), session.updated_ms + 1), isSeeded=True)
        if session.preset and not is_default_preset(home, session.preset):  # only `web` opens a session that has one
            header["agentPreset"] = preset_name(session.preset)
        log = publish(home, header, self._events(header, resend, number))
        return Session(
            id=self.id,
            log=str(log),
            status="stopped",
            cwd=self._cwd,
            parent=session.id,
            kind="fork",
            origin=self._origin(),
            preset=header.get("agentPreset"),
            provider=self._plan.provider,
            model=self._plan.model,
        )

    def _events(self, header: Json, resend: bool, number: int | None) -> Iterator[Json | bytes]:
        with closing(self._source_lines()) as lines:
            yield from self._copy(lines)
            inputs = self._inputs(lines)
        yield from end_of_copy(header, self._seq, self._origin())
        own = [*self._settings(number), *self._queue(inputs if resend or self._plan.point.step else [])]
        for seq, (kind, data) in enumerate(own, self._seq + 2):
            ignorable = {"ignorable": True} if kind == SYSTEM_PROMPT else {}
            yield {"type": kind, "seq": seq, "time": header["createdAt"], "data": data, **ignorable}

    def _source_lines(self) -> Generator[tuple[str, bytes], None, None]:
        session = self._plan.site.session
        try:
            for line in (_lines_of if session.format == 4 else _converted)(Path(session.log), self._check_cancelled):
                if not line.isspace() and (kind := _type_of(line)) != "session":
                    yield kind, self.relocation.line(line)
        except (OSError, ValueError) as error:
            raise unreadable(session.log, error) from error

    def _copy(self, lines: Iterator[tuple[str, bytes]]) -> Iterator[Json | bytes]:
        """Yield the events before the cut, and take the one at the cut from `lines` too."""
        cut, at = self._cut(), (0, 0)
        edited_step = (self._plan.point.turn, self._plan.site.step) if self._plan.edits.results else None
        for kind, line in lines:
            event: Json | bytes = line if line.endswith(b"\n") else line + b"\n"
            if kind in _BOUNDARIES:
                if (at := _position(kind, _parse(line)["data"])) >= cut:
                    return
                self._open_turn = None if kind == "turn/end" else at[0]
            elif kind in self._left_out:
                event = _parse(line) | {"type": "plugin:dshw/left-out", "data": {}, "ignorable": True}
            elif kind == "tool/result":
                event = self._with_new_result(_parse(line)) if at == edited_step else event
            elif kind in _NAME_THE_MODEL:
                event = self._with_new_model(_parse(line)) if self._plan.changes_model else event
            else:
                self._note(kind, line)
            self._seq += 1
            yield event
        if at != edited_step:
            raise DshwError("log_changed", "The log changed while it was being copied. Try again.")

    def _cut(self) -> tuple[int, int]:
        """A fork at a turn's first step takes that turn again under its own number, unless that loses a summary."""
        turn, step = self._plan.point
        return turn, 0 if step is None or (step == 1 and not self._plan.site.compacted_first) else step

    def _note(self, kind: str, line: bytes) -> None:
        if kind == "agent/inbox/spliced":
            data = _parse(line)["data"]
            added = len(data["inserted"]) - data.get("removedCount", 0)
            self._inbox[data["target"]] = self._inbox.get(data["target"], 0) + added
            self._queued_ids.update(message["id"] for message in data["inserted"])
        elif kind == "working-directory/change":
            self._working_directory = str(_parse(line)["data"].get("cwd"))
        elif kind == SYSTEM_PROMPT:
            self._keeps_system_prompt = True

    def _with_new_model(self, event: Json) -> Json:
        """ACP goes on with the model in the last request's settings. Each answer still names the model that gave it."""
        data = event["data"]
        if "header" in data:
            data["header"].pop("adapterDefaults", None)
            data["header"]["config"] = self._plan.model_options
        else:
            data["provider"] = self._plan.provider  # the loader holds a retry to those settings
        return event

    def _with_new_result(self, event: Json) -> Json:
        """The user's text is all that is left of the result: what the tool said of itself no longer applies."""
        message = event["data"]["message"]
        if (text := self._plan.edits.results.get(message["toolCallId"])) is None:
            return event
        data = event["data"]
        if data.get("error", {}).get("code") == "TOOL_NOT_STARTED":  # the loader wants such a result to the letter
            raise DshwError("bad_edit", "That call never started, so it has no result to change.")
        message |= {"content": [{"type": "text", "text": self.relocation.value(text)}], "isError": False}
        return event | {"data": {"turn": data["turn"], "step": data["step"], "message": message}}

    def _with_new_arguments(self, message: Json) -> Json:
        for block in message["content"]:
            if (arguments := self._plan.edits.arguments.get(block.get("id"))) is not None:
                block["arguments"] = self.relocation.value(arguments)
        return message

    def _inputs(self, lines: Iterator[tuple[str, bytes]]) -> list[Json]:
        """Return the messages for the first step after the cut, less those that the harness makes anew."""
        inputs: list[Json] = []
        if self._plan.step > self._plan.site.last_step:
            return inputs
        for kind, line in lines:
            if kind in _ENDS_THE_INPUTS:
                if self._plan.edits.arguments:
                    self.reply = self._with_new_arguments(_parse(line)["data"]["message"])
                break
            if kind == "user/message" and (event := _parse(line))["surfaceOp"] == "append":
                message = event["data"]
                if message["source"]["kind"] in prompts.OPENERS or message["id"] in self._queued_ids:
                    inputs.append(message)
        return inputs

    def _origin(self) -> SessionOrigin:
        plan = self._plan
        edits = {*plan.edits.names, *(["system"] if self._keeps_system_prompt else [])}
        return SessionOrigin(
            plan.site.session.id, "fork", *plan.point, sorted(edits), plan.provider, plan.model, self._profile
        )

    def _settings(self, number: int | None) -> Iterator[tuple[str, Json]]:
        plan = self._plan
        if self._open_turn is not None:
            yield "turn/end", {"turn": self._open_turn, "reason": {"kind": "forked"}}
        # The harness's own lists know nothing of the lineage, so the title has to tell the forks apart.
        title = f"@{plan.site.point}{f' #{number}' if number else ''} {plan.site.session.name}"
        yield "session/title", {"title": title, "messageSeqs": [], "source": {"kind": "user"}}
        if self._cwd != plan.site.session.cwd and not Path(self._working_directory).is_relative_to(self._cwd):
            yield "working-directory/change", {"cwd": self._cwd}
        if plan.provider and plan.model:
            yield "model/selection", {name: each for name, each in plan.model_options.items() if name != "maxTokens"}
        if plan.edits.system is not None:
            yield SYSTEM_PROMPT, {"text": self.relocation.value(plan.edits.system)}

    def _queue(self, inputs: list[Json]) -> Iterator[tuple[str, Json]]:
        """Drop the original's later prompts, which would run first, and queue what the next step is to be sent."""
        for target, count in self._inbox.items():
            if count:
                dropped = {"removedCount": count, "inserted": [], "outcome": "canceled"}
                yield "agent/inbox/spliced", {"target": target, "start": 0, **dropped}
        if (prompt := self._plan.edits.prompt) is not None:
            inputs = _with_prompt(inputs, self.relocation.value(prompt))
        if inputs:
            yield "agent/inbox/spliced", {"target": "next-step", "start": 0, "inserted": inputs}


def _lines_of(log: Path, check_cancelled: Callable[[], None]) -> Iterator[bytes]:
    for batch in LogLines(log).read():
        check_cancelled()
        if batch.skipped:
            raise ValueError(batch.skipped.message)
        yield from batch.lines


def _converted(log: Path, check_cancelled: Callable[[], None]) -> Iterator[bytes]:
    """Yield the events of an older log in format 4."""
    with tempfile.TemporaryFile() as file:
        rebuild(log, file, progress=lambda _: check_cancelled())
        file.seek(0)
        yield from file


def _with_prompt(inputs: list[Json], prompt: str) -> list[Json]:
    """Put one prompt in place of the user's messages. It keeps their images and files."""
    own = [message for message in inputs if message["source"]["kind"] == "user"]
    attached = [block for message in own for block in message["content"] if block["type"] != "text"]
    content = [{"type": "text", "text": prompt}, *attached]
    new = {"content": content, "source": {"kind": "user"}, "role": "user", "id": str(uuid.uuid4())}
    return [*(message for message in inputs if message not in own), new]


def _position(kind: str, data: Json) -> tuple[int, int]:
    return data["turn"], _END_OF_TURN if kind == "turn/end" else data.get("step", 0)


def _type_of(line: bytes) -> str:
    found = _TYPE_FIRST.match(line)
    return found[1].decode() if found else _parse(line)["type"]


def _parse(line: bytes) -> Json:
    return jsontext.decode(line, Json)
