"""The `tools` section of `config.yaml`."""

from typing import Annotated, Literal

from msgspec import Meta

from dshw.settings.section import Section

Permission = Literal["other_workspaces", "outside_paths", "private_urls", "plugin_code"]


class ToolOverride(Section, frozen=True):
    """Changes to one of the agent's tools."""

    enabled: bool = True
    """`false` takes the tool away from the agent."""

    name: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}$", examples=["my_tool"])] | None = None
    """Another name for the tool."""

    description: str | None = None
    """Another description for the agent to read."""

    timeout_s: Annotated[float, Meta(gt=0, le=86_400)] | None = None
    """Another time limit, in seconds. The time that you take to approve a call does not count."""


class Tools(Section, frozen=True):
    allow: tuple[Permission, ...] = ()
    """What the tools may do without asking. `other_workspaces`: read the sessions and calls of a folder outside the
    workspace. `outside_paths`: use files outside it, with links resolved. `private_urls`: fetch URLs that lead to a
    private address. `plugin_code`: load a plugin or start a profile, which runs its code outside the sandbox.
    Example: `[other_workspaces]`
    """

    override: dict[str, ToolOverride] = {}
    """Changes to single tools, each under the tool's own name. A changed list of tools makes the next request miss the
    prompt cache.
    Example: `{dshw_debugger: {timeout_s: 120}}`
    """
