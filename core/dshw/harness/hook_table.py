"""Collects the features' hooks, describes them to the bridge, and runs them.

A new kind of event needs a subclass of `HookEvent`, and a listener in the bridge that calls `hooks.ask`.
"""

import asyncio
import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from dshw.base.errors import DshwError
from dshw.extension.hooks import (
    AskBridge,
    BridgeConfigurer,
    BridgePeer,
    Handler,
    Hook,
    HookResult,
    TellBridge,
    merge_results,
    tool_pattern,
)
from dshw.features import FEATURES
from dshw.secrets.context import serving
from dshw.settings import Config

_GRACE_S = 4  # for a busy machine, on top of what the hooks allow themselves

log = logging.getLogger(__name__)


class HookTable:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._providers = [feature.hooks(home) for feature in FEATURES if feature.hooks]
        self._hooks: dict[str, list[Hook[Any]]] = {}

    def connect(self, config: Config, tell: TellBridge) -> dict[str, Handler]:
        """Return, by method, the handlers of the features' own messages from the bridge."""
        peers = [provider for provider in self._providers if isinstance(provider, BridgePeer)]
        return {method: handler for peer in peers for method, handler in peer.connect(config, tell).items()}

    def configure(self, config: Config) -> None:
        by_kind = defaultdict(list)
        for hook in (hook for provider in self._providers for hook in provider.hooks(config)):
            by_kind[hook.event.__struct_config__.tag].append(hook)
        self._hooks = dict(by_kind)

    def bridge_settings(self, warnings: Sequence[str]) -> dict[str, object]:
        """Return the features' settings for their parts of the bridge, as of the latest `configure`."""
        configurers = [provider for provider in self._providers if isinstance(provider, BridgeConfigurer)]
        return {name: value for each in configurers for name, value in each.bridge_settings(warnings).items()}

    def is_stale(self) -> bool:
        return any(provider.is_stale() for provider in self._providers)

    def describe(self) -> dict[str, list[dict[str, Any]]]:
        """Return, for each kind of event, the tools that each hook wants and how long the bridge should wait."""
        return {
            kind: [
                {"tools": tool_pattern(hook.tools), "timeout_ms": round(1000 * (_GRACE_S + hook.timeout_s))}
                for hook in hooks
            ]
            for kind, hooks in self._hooks.items()
        }

    async def run(self, kind: str, fields: dict[str, Any], ask_bridge: AskBridge) -> HookResult:
        """Run the matching hooks, and skip any that raises.

        If one raised before a tool call and the rest allow the call, raise `hook_crashed`.
        """

        async def run_hook(hook: Hook[Any]) -> HookResult | None:
            try:
                return await hook.run(msgspec.convert(fields, hook.event), ask_bridge) or HookResult()
            except Exception:
                log.exception("A hook on %s failed.", kind)
                return None

        tool = fields.get("tool", "")
        hooks = [hook for hook in self._hooks.get(kind, ()) if re.match(tool_pattern(hook.tools), tool)]
        # A hook with a timeout may send text to a model.
        async with serving(self._home, fields.get("session"), sends=any(hook.timeout_s for hook in hooks)):
            results = await asyncio.gather(*map(run_hook, hooks))
        result = merge_results(filter(None, results))
        if None in results and kind == "before_tool" and result.decision == "allow":
            raise DshwError("hook_crashed", "The check failed. See worker.log.")
        return result

    def close(self) -> None:
        for provider in self._providers:
            provider.close()
