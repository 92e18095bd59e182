"""Collects the features' hooks, describes them to the bridge, and runs them.

A new kind of moment needs a subclass of `Moment`, and a listener in the bridge that calls `hooks.ask`.
"""

import asyncio
import logging
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec

from dshw.base.errors import DshwError
from dshw.extension.hooks import AskBridge, Hook, HookResult, combined, tool_pattern
from dshw.features import FEATURES
from dshw.secrets.context import serving
from dshw.settings import Config

_GRACE_S = 4  # for a busy machine, on top of what the hooks allow themselves

log = logging.getLogger(__name__)


class HookTable:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._features = [feature.hooks(home) for feature in FEATURES if feature.hooks]
        self._seams: dict[str, list[Hook[Any]]] = {}

    def configure(self, config: Config) -> None:
        seams = defaultdict(list)
        for hook in (hook for feature in self._features for hook in feature.hooks(config)):
            seams[hook.moment.__struct_config__.tag].append(hook)
        self._seams = dict(seams)

    def is_stale(self) -> bool:
        return any(feature.is_stale() for feature in self._features)

    def describe(self) -> dict[str, list[dict[str, Any]]]:
        return {
            seam: [
                {"tools": tool_pattern(hook.tools), "timeout_ms": round(1000 * (_GRACE_S + hook.timeout_s))}
                for hook in hooks
            ]
            for seam, hooks in self._seams.items()
        }

    async def run(self, seam: str, facts: dict[str, Any], ask_bridge: AskBridge) -> HookResult:
        """A hook that crashes costs only its own say, but never passes for a clean bill."""

        async def react(hook: Hook[Any]) -> HookResult | None:
            try:
                return await hook.run(msgspec.convert(facts, hook.moment), ask_bridge) or HookResult()
            except Exception:
                log.exception("A hook on %s failed.", seam)
                return None

        tool = facts.get("tool", "")
        hooks = [hook for hook in self._seams.get(seam, ()) if re.match(tool_pattern(hook.tools), tool)]
        # A hook that allows itself time is one that may ask a model.
        async with serving(self._home, facts.get("session"), sends=any(hook.timeout_s for hook in hooks)):
            reactions = await asyncio.gather(*map(react, hooks))
        reaction = combined(filter(None, reactions))
        if None in reactions and seam == "before_tool" and reaction.decision == "allow":
            raise DshwError("hook_crashed", "The check failed. See worker.log.")
        return reaction

    def close(self) -> None:
        for feature in self._features:
            feature.close()
