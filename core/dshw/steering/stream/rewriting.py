"""The thinking rewrite: one side call turns a reply's reasoning into notes, before it enters the history."""

from msgspec.structs import replace

from dshw.base.errors import DshwError, problem
from dshw.judge.estimates import estimate_usage
from dshw.judge.session_model import SessionModel
from dshw.llm.chat import Chat, ChatMessage, Reply
from dshw.pricing.table import PriceTable
from dshw.pricing.usage import Request, Spend, Usage
from dshw.sessions.reviews import Review
from dshw.steering.budget import CallEstimate
from dshw.steering.review_runner import ReviewAttempt, ReviewRunner
from dshw.steering.stream.notes import SHAPES, THINKING_CHARS, notes_prompt, read_notes
from dshw.steering.stream.step import HeldStep, Thought

_OUTDONE = problem("outdone", "An alternative took the place of this reply.")


class ThinkingRewriter:
    """Rewrites the thinking of one step as notes."""

    def __init__(self, runner: ReviewRunner, prices: PriceTable, step: HeldStep) -> None:
        self.notes: Thought | None = None  # once they are to be used
        self._runner, self._prices, self._step = runner, prices, step
        self._settings = runner.settings.rewrite
        self._shape = SHAPES[self._settings.level]
        self._review: Review | None = None

    async def run(self) -> None:
        """Rewrite the longest block of thinking. Short thinking and failed replies are skipped without a record."""
        runner, step = self._runner, self._step
        reply = await step.original()
        if reply.fault:
            if reply.fault.code == "oversized":
                await runner.skip("rewrite", step.event, reply.fault)
            return
        thoughts = (Thought(at, block["text"]) for at, block in reply.blocks.items() if block["type"] == "reasoning")
        thought = max(thoughts, key=lambda each: len(each.text), default=None)
        if thought is None or len(thought.text) < THINKING_CHARS[0]:
            return
        if len(thought.text) not in THINKING_CHARS:
            said = "The thinking has {size:,} characters, and the limit is {limit:,}."
            why = problem("too_large", said, size=len(thought.text), limit=THINKING_CHARS[-1])
            await runner.skip("rewrite", step.event, why)
            return
        async with runner.attempt("rewrite", step.event, step.ask_bridge) as attempt:
            answer = await self._ask(attempt, notes_prompt(thought.text, self._shape))
            try:
                thought = Thought(thought.index, read_notes(answer, thought.text, self._shape))
            except DshwError as error:
                attempt.end("kept", reason=error.problem)
            else:
                attempt.end("replaced", "replace", feedback=runner.redactor.text(thought.text))
        if attempt.acts:
            self.notes, self._review = thought, attempt.review

    async def withdraw(self) -> None:
        """Record that the notes were not used, because another reply won."""
        if self._review:
            await self._runner.record(replace(self._review, outcome="skipped", action=None, reason=_OUTDONE))

    async def _ask(self, attempt: ReviewAttempt, prompt: str) -> Reply:
        """Ask for the notes. The thinking is not redacted, since it goes to the model that wrote it."""
        settings, event, tokens = self._settings, self._step.event, self._shape.tokens

        def price(usage: Usage | None) -> Spend:
            return self._prices.spend(Request(event.provider, event.model, attempt.review.time_ms, usage))

        at_most = estimate_usage(len(prompt.encode()), output=tokens)
        await attempt.reserve(CallEstimate.of(price(at_most), event.model))
        model = SessionModel(self._step.ask_bridge, "rewrite", timeout_s=settings.timeout_s, retries=0)
        effort = {"reasoningEffort": "off" if settings.effort == "none" else settings.effort}
        chat = Chat((ChatMessage("user", prompt),), max_tokens=tokens, extra=effort)
        return await model.chat(chat, bill=lambda usage: attempt.count(event.model, price(usage)))
