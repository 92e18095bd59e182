"""The one hook on a step's reply. With neither feature on there is none, and the bridge holds nothing back."""

import asyncio
from collections.abc import Iterator

from dshw.extension.hooks import AskBridge, Hook
from dshw.pricing.table import PriceTable
from dshw.steering.review_runner import ReviewRunner
from dshw.steering.stream.rewriting import ThinkingRewriter
from dshw.steering.stream.routes import routes_pattern
from dshw.steering.stream.selecting import Selector
from dshw.steering.stream.step import ORIGINAL, Generating, HeldStep


def stream_hooks(runner: ReviewRunner) -> Iterator[Hook[Generating]]:
    best_of_n, thinking = runner.settings.best_of_n, runner.settings.rewrite
    selects, prices = best_of_n.mode != "never", PriceTable.from_config(runner.config)
    selector, routes = Selector(runner, prices), routes_pattern(thinking.routes)

    async def on_generating(event: Generating, ask_bridge: AskBridge) -> None:
        """The rewrite comes first: its result is the original that may then lose.

        The judge is never shown thinking, so the two need not wait for each other.
        """
        if not runner.applies_to(event):
            return
        step = HeldStep(event, ask_bridge)
        rewrite = ThinkingRewriter(runner, prices, step)
        async with asyncio.TaskGroup() as group:
            if thinking.enabled and routes.match(f"{event.provider}/{event.model}"):
                group.create_task(rewrite.run())
            winner = await selector.select(step) if selects else ORIGINAL
        if winner != ORIGINAL:
            await rewrite.withdraw()
            await step.replay(winner)
        elif rewrite.notes:
            await step.replay(ORIGINAL, rewrite.notes)

    if selects or thinking.enabled:
        timeout_s = max(best_of_n.timeout_s * selects, thinking.timeout_s * thinking.enabled)
        yield Hook(Generating, on_generating, timeout_s=timeout_s)
