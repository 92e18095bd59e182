"""Refuses to serve a bridge from another release of dshw."""

from typing import NoReturn

from dshw.guard.fallback.policy import remember_policy
from dshw.harness.channel import Channel
from dshw.harness.live_config import LiveConfig

_UPGRADED = "because dshw has been upgraded. Restart the harness"
_FIRST_RELEASE = "This harness has the bridge of dshw 0.1.0. Run dshw attach, and restart the harness."


def refuse(channel: Channel, build: str | None) -> NoReturn:
    """Exit with the reason. The bridge shows it to the user, and guards the run with its fallback."""
    if build is not None:
        raise SystemExit(_UPGRADED)
    # Left to itself, the bridge of 0.1.0 would let nearly every call run, and tell nobody. With no hooks, a fault to
    # quote and `on_error: ask`, it puts this message before each guarded call.
    policy = remember_policy(LiveConfig().config.guard)
    on_error = "ask" if policy.on_error == "cautious" else policy.on_error
    unanswered = "deny" if policy.on_error == "cautious" else policy.unanswered
    old_policy = {"tools": policy.tools, "on_error": on_error, "unanswered": unanswered}
    channel.send(method="configure", params={"capture": False, "tools": [], "hooks": {}, "policy": old_policy})
    channel.send(method="recorded", params={"done": 0, "lost": 0, "fault": _FIRST_RELEASE})
    for message in channel.messages():
        if message["method"] == "ping":
            channel.send(method="pong")
        elif "id" in message:
            channel.send(id=message["id"], error=_FIRST_RELEASE)
    raise SystemExit(0)
