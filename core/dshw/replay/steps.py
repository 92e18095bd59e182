"""What a session did at each step, with all that is needed to do it again and to compare the two."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

Json = dict[str, Any]


class RecordedMessage(Struct):
    """A message to the model that is not a tool's result."""

    content: list[Json]
    source: Json
    id: str = ""

    @property
    def kind(self) -> str:
        return str(self.source.get("kind"))


class RecordedReply(Struct, rename="camel", omit_defaults=True):
    """One attempt of the model."""

    time: int
    blocks: list[Json]
    reason: Json | None  # why it ended; None if it was cancelled
    usage: Json | None = None
    replay_state: Any = None
    retried: bool = False

    @property
    def failure(self) -> Json | None:
        failure = (self.reason or {}).get("failure")
        return failure if isinstance(failure, dict) else None

    @property
    def is_missing(self) -> bool:
        """Whether the scripted model had no reply to give."""
        return (self.failure or {}).get("code") == "DSHW_NO_REPLY"


class RecordedResult(Struct, rename="camel", omit_defaults=True):
    content: list[Json]
    is_error: bool = False
    error: Json | None = None  # its name and code
    meta: Any = None

    @property
    def code(self) -> str:
        return str((self.error or {}).get("code", ""))


class Approval(Struct):
    reason: str
    outcome: str = "cancelled"


class RecordedCall(Struct):
    id: str
    name: str
    arguments: str
    time: int  # of its result, or of the call if it has none
    took_ms: int = 0
    parent: str | None = None  # the call whose program made this one
    approvals: list[Approval] = []
    result: RecordedResult | None = None
    output: RecordedResult | None = None  # what the tool gave, if an accepted replay showed that a plugin changes it
    job: str | None = None


class RecordedCompaction(Struct):
    blocks: list[Json] | None = None  # the model's summary; None if it failed
    usage: Json | None = None


class RecordedRequest(Struct, frozen=True):
    """What stands around the messages of a request."""

    system: str = ""
    config: Json = {}
    adapter_defaults: Json = {}  # the keys of `config` that nobody chose
    tools: dict[str, Json] = {}
    context_window: int | None = None


class RecordedStep(Struct):
    """A step, with what led up to it. One with no `number` is the end of a turn, or lies between two turns."""

    turn: int = 0
    number: int | None = None
    time: int = 0
    begins_turn: bool = False
    resumed: bool = False  # the harness opened the session again before it
    settings: dict[str, Json] = {}  # by the type of the event that sets each
    claimed: list[RecordedMessage] = []  # from the inbox, before any plugin saw them
    messages: list[RecordedMessage] = []
    request: RecordedRequest = field(default_factory=RecordedRequest)
    pruned: list[tuple[str, RecordedResult]] = []  # results that were shortened, by their calls
    compactions: list[RecordedCompaction] = []
    replies: list[RecordedReply] = []
    calls: dict[str, RecordedCall] = {}
    ending: Json | None = None  # why the turn ended
    command: str | None = None

    def agrees_on(self, call: RecordedCall) -> bool:
        """Whether the replies ask for a call just as it was logged. Users are shown the one, and the other runs."""
        blocks = (block for reply in self.replies for block in reply.blocks if block.get("id") == call.id)
        return all((block.get("name"), block.get("arguments")) == (call.name, call.arguments) for block in blocks)


class RecordedNotice(Struct):
    """The arrival of a message from another agent."""

    time: int
    message: RecordedMessage


class SessionSteps(Struct):
    id: str
    cwd: str | None = None
    preset: str | None = None
    title: str | None = None  # unless it was only taken from the prompt
    steps: list[RecordedStep] = []
    notices: list[RecordedNotice] = []
    unfinished: bool = False  # the log stops inside a turn

    def calls(self) -> Iterator[tuple[RecordedStep, RecordedCall]]:
        return ((step, call) for step in self.steps for call in step.calls.values())


def text_of(content: list[Json]) -> str:
    """Return the text of some blocks, with a placeholder for each that is not text."""
    return "\n".join(str(block["text"]) if "text" in block else f"[{block.get('type')}]" for block in content)
