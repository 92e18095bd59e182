"""Turns the guard's settings into hooks. A part of the guard that is switched off is not imported."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import structs

from dshw.base.errors import DshwError, problem
from dshw.extension.hooks import (
    AfterTool,
    ApprovalAnswered,
    AskBridge,
    BeforeTool,
    FallbackDecided,
    Hook,
    HookResult,
    M,
    PromptSent,
)
from dshw.guard.fallback.policy import LoadedRules, load_and_remember_rules, remember_policy
from dshw.guard.live.checker import ToolCallChecker
from dshw.guard.live.recording import DecisionBuilder, DecisionWriter
from dshw.guard.rules import rules_path
from dshw.guard.store import Feature
from dshw.guard.tool_lists import respelt_settings
from dshw.redaction import Redactor
from dshw.sessions.dsh.layout import LogFile, look_at
from dshw.settings import Config
from dshw.settings.guard import Guard

_MARGIN_S = 2

log = logging.getLogger(__name__)


class LiveGuard:
    def __init__(self, home: Path) -> None:
        self._home, self._journal = home, DecisionWriter(home)
        self._rules_seen: LogFile | None = None
        self._rules_polled: LogFile | None = None
        self._warming = ThreadPoolExecutor(1)
        self._settings = Guard()
        self._rules: LoadedRules | None = None  # None while the guard is off

    def bridge_settings(self, warnings: Sequence[str]) -> dict[str, object]:
        return {"policy": remember_policy(self._settings, warnings, self._rules)}

    def is_stale(self) -> bool:
        file, before = look_at(str(rules_path())), self._rules_polled
        self._rules_polled = file
        # An editor empties or removes the file before it saves it, so that counts only at the second look.
        return self._rules_seen is not None and file != self._rules_seen and (bool(file.size) or file == before)

    def close(self) -> None:
        self._journal.close()
        self._warming.shutdown()

    def hooks(self, config: Config) -> Iterator[Hook[Any]]:
        self._journal.redactor, self._rules_seen = Redactor.from_config(config), None
        self._settings, self._rules = config.guard, None
        # Capture is also off while the settings, and so the user's redaction patterns, cannot be read.
        self._journal.keeps_subjects = config.capture.enabled
        yield Hook(ApprovalAnswered, self._note_outcome)
        yield Hook(FallbackDecided, self._note_fallback)
        if config.guard.enabled:
            config = structs.replace(config, guard=respelt_settings(config.guard))
            yield self._rules_hook(config)
            yield from self._advice_hooks(config)

    def _rules_hook(self, config: Config) -> Hook[BeforeTool]:
        self._rules_seen, self._rules = look_at(str(rules_path())), load_and_remember_rules()
        book = self._rules.book
        for fault in book.problems:
            log.warning("The last good rules stay on, and no exemption applies. %s", fault.message)
        checker, safety = ToolCallChecker(book, config, self._journal), config.guard.safety
        return Hook(BeforeTool, checker.check, checker.tools, safety.timeout_s if safety.enabled else 0)

    def _advice_hooks(self, config: Config) -> Iterator[Hook[Any]]:
        settings, journal = config.guard, self._journal
        if settings.loops.enabled:
            from dshw.guard.live.loops import LoopGuard  # noqa: PLC0415

            watch = LoopGuard(config, journal).watch
            yield self._fail_open("loops", Hook(AfterTool, watch, timeout_s=settings.loops.timeout_s))
        if settings.shaper.enabled:
            from dshw.guard.live.shaper import OutputShaper  # noqa: PLC0415

            shape = OutputShaper(config, journal).shape
            yield self._fail_open("shaper", Hook(AfterTool, shape, settings.shaper.tools, settings.shaper.timeout_s))
        if settings.pruner.enabled:
            from dshw.guard.live.pruner import ToolPruner  # noqa: PLC0415

            prune = ToolPruner(config, journal).prune
            yield self._fail_open("pruner", Hook(PromptSent, prune, timeout_s=settings.pruner.timeout_s))
        if settings.router.enabled:
            from dshw.guard.live.router import SkillRouter  # noqa: PLC0415

            route = SkillRouter(self._home, config, journal, self._warming).route
            yield self._fail_open("router", Hook(PromptSent, route, timeout_s=settings.router.timeout_s))

    def _fail_open(self, feature: Feature, hook: Hook[M]) -> Hook[M]:
        """Wrap a hook so that a failure or a timeout is recorded and changes nothing."""
        limit_s = hook.timeout_s + _MARGIN_S

        async def run(event: M, ask_bridge: AskBridge) -> HookResult | None:
            builder = DecisionBuilder(feature, event)
            try:
                return await asyncio.wait_for(hook.run(event, ask_bridge), limit_s)
            except DshwError as error:
                fault = error.problem
            except TimeoutError:
                fault = problem("timed_out", "It did not finish within {seconds:g} s.", seconds=limit_s)
            except Exception as error:
                log.exception("The guard's %s failed.", feature)
                fault = problem("hook_crashed", "It failed with {kind}. See worker.log.", kind=type(error).__name__)
            self._journal.note(builder.decided("none", fault=fault))
            return None

        return replace(hook, run=run, timeout_s=limit_s)

    async def _note_outcome(self, asked: ApprovalAnswered, _: AskBridge) -> None:
        self._journal.note(asked)

    async def _note_fallback(self, call: FallbackDecided, _: AskBridge) -> None:
        template = "{why}" if call.rule else "The call could not be checked. {why}"
        decision = DecisionBuilder("fallback", call).decided(
            "unguarded" if call.decision == "allow" else call.decision,
            rule=call.rule,
            reason=problem(call.rule or "unchecked", template, why=call.why),
            subject=call.command,
            latency_ms=None,
        )
        self._journal.note(decision)
