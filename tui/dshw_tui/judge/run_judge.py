"""Has sessions judged for the pane."""

import asyncio
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from pathlib import Path

from dshw.judge.cases import CaseBuilder
from dshw.judge.engine import Engine, OnProgress
from dshw.judge.judges import Judge, open_judges
from dshw.judge.store import JudgeStore
from dshw.judge.verdict import Case, NoVerdictError, Origin
from dshw.settings.loading import load_config
from dshw_tui.ui.interface import WorkbenchBase


async def run_judge(
    sessions: Sequence[Path],
    progress: bool,
    workbench: WorkbenchBase,
    store: JudgeStore,
    go_ahead: asyncio.Event,
    show: OnProgress,
) -> None:
    """Show the plan, wait for `go_ahead`, and then show each state of the verdict."""
    config = await asyncio.to_thread(load_config)  # anew, so that a judge can be set up without a restart
    engine, cases = Engine(config, store, lambda: workbench.now_ms / 1000), CaseBuilder(config)
    case = await asyncio.to_thread(
        lambda: cases.session_progress(sessions[0]) if progress else cases.sessions(sessions)
    )
    async with _scripted_judges(case) if workbench.demo else open_judges(config) as judges:
        show(plan := engine.plan(case, judges, Origin("demo" if workbench.demo else "person", str(workbench.home))))
        await go_ahead.wait()
        with suppress(NoVerdictError):  # its last state says why
            show(await engine.decide(plan, judges, show))


def _scripted_judges(case: Case) -> AbstractAsyncContextManager[list[Judge]]:
    from dshw_tui.demo.verdicts import improvised  # noqa: PLC0415 - the demo is slow to load

    return nullcontext(improvised(case).panel())
