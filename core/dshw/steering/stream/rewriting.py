"""The thinking rewrite: one side call turns a reply's reasoning into notes, before it enters the history."""

from msgspec.structs import replace

from dshw.base.errors import DshwError, problem
from dshw.judge.estimates import estimate_usage
from dshw.judge.session_model import SessionModel
from dshw.llm.chat import Chat, Message, Reply
from dshw.pricing.table import PriceTable
from dshw.pricing.usage import Request, Spend, Usage
from dshw.sessions.reviews import Review
from dshw.steering.budget import Claim
from dshw.steering.review_runner import Attempt, ReviewRunner
from dshw.steering.stream.notes import SHAPES, THINKING_CHARS, notes_prompt, read_notes
from dshw.steering.stream.step import Step, Thought

_OUTDONE = problem("outdone", "An alternative took the place of this reply.")


class Rewrite:
    """Of one step."""

    def __init__(self, steward: ReviewRunner, prices: PriceTable, step: Step) -> None:
        self.notes: Thought | None = None  # once they are to be used
        self._steward, self._prices, self._step = steward, prices, step
        self._settings = steward.settings.rewrite
        self._shape = SHAPES[self._settings.level]
        self._cycle: Review | None = None

    async def run(self) -> None:
        """Short thinking is too common to record, and a reply that failed is in the log already."""
        steward, step = self._steward, self._step
        reply = await step.original()
        if reply.fault:
            if reply.fault.code == "oversized":
                await steward.skip("rewrite", step.moment, reply.fault)
            return
        thoughts = (Thought(at, block["text"]) for at, block in reply.blocks.items() if block["type"] == "reasoning")
        thought = max(thoughts, key=lambda each: len(each.text), default=None)
        if thought is None or len(thought.text) < THINKING_CHARS[0]:
            return
        if len(thought.text) not in THINKING_CHARS:
            said = "The thinking has {size:,} characters, and the limit is {limit:,}."
            why = problem("too_large", said, size=len(thought.text), limit=THINKING_CHARS[-1])
            await steward.skip("rewrite", step.moment, why)
            return
        async with steward.attempt("rewrite", step.moment, step.ask_bridge) as attempt:
            answer = await self._ask(attempt, notes_prompt(thought.text, self._shape))
            try:
                thought = Thought(thought.index, read_notes(answer, thought.text, self._shape))
            except DshwError as error:
                attempt.end("kept", reason=error.problem)
            else:
                attempt.end("replaced", "replace", feedback=steward.redactor.text(thought.text))
        if attempt.acts:
            self.notes, self._cycle = thought, attempt.cycle

    async def withdraw(self) -> None:
        """Its reply has lost, so the record must not say that the notes went into the history."""
        if self._cycle:
            await self._steward.record(replace(self._cycle, outcome="skipped", action=None, reason=_OUTDONE))

    async def _ask(self, attempt: Attempt, prompt: str) -> Reply:
        """The thinking goes back, unredacted, to the model that wrote it."""
        settings, moment, tokens = self._settings, self._step.moment, self._shape.tokens

        def price(usage: Usage | None) -> Spend:
            return self._prices.spend(Request(moment.provider, moment.model, attempt.cycle.time_ms, usage))

        at_most = estimate_usage(len(prompt.encode()), output=tokens)
        await attempt.reserve(Claim.of(price(at_most), moment.model))
        model = SessionModel(self._step.ask_bridge, "rewrite", timeout_s=settings.timeout_s, retries=0)
        effort = {"reasoningEffort": "off" if settings.effort == "none" else settings.effort}
        chat = Chat((Message("user", prompt),), max_tokens=tokens, extra=effort)
        return await model.chat(chat, bill=lambda usage: attempt.count(moment.model, price(usage)))
