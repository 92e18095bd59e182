"""`dshw_scaffold` and `dshw_profile`: the plugin kit, for the agent."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from dshw.extension.tools import Arguments, Tool, ToolCall
from dshw.settings import Config

Text = Annotated[str, Meta(max_length=4096)]

_STARTS_AND_TESTS = 13  # times plugins.timeout_s: a release check runs the tests, and may start the harness twice
_SCAFFOLD = """\
Make and check plugins and skills for DeepSeek Harness. Operations:
new: write the plugin dsh-<name> from `template` into the folder `path`, and smoke-test it in the real harness. \
templates: list them. check: read the plugin at `path` for what the harness would reject. \
load: also run its smoke steps in the real harness. release: also run its tests and compare version and changelog; \
nothing is published. load and release run its code, so the user is asked. upgrade: say what an older scaffold lacks. \
check_skill: hold the skill at `path` to the authoring rules. eval_skill: measure when it is triggered."""
_PROFILE = """\
Work with DeepSeek Harness profiles. Nothing is overwritten. Operations:
list. export: write the profile `name` to the file `path`, with secrets removed. \
import: create a profile from that file. \
dev: create a profile with the plugin at `path` linked in and capture on. \
verify: really start the profile `name`, and report each row that fails to load. \
import, dev and verify ask the user."""


class Scaffolding(Arguments, frozen=True):
    op: Literal["new", "templates", "check", "load", "release", "upgrade", "check_skill", "eval_skill"]
    path: Annotated[Text, Meta(description="Default: the workspace.")] = "."
    name: Annotated[Text, Meta(description="With new: kebab-case.")] = ""
    template: Annotated[Text, Meta(description="tool, events, webui, llm-adapter, or one of the user's.")] = "tool"


class Profiling(Arguments, frozen=True):
    op: Literal["list", "export", "import", "dev", "verify"]
    name: Annotated[Text, Meta(description="The profile. Optional with import and dev.")] = ""
    path: Text = ""
    app: Annotated[Literal["web", "headless", "sdk", "acp"], Meta(description="With dev: what to run it in.")] = "web"


async def _run(asked: Scaffolding | Profiling, call: ToolCall) -> object:
    from dshw.plugins.tool_handlers import answer

    return await answer(asked, call)


def agent_tools(config: Config) -> list[Tool[Any]]:
    timeout_s = min(_STARTS_AND_TESTS * (config.plugins.timeout_s + 5), 86_400)
    return [
        Tool("dshw_scaffold", _SCAFFOLD, Scaffolding, _run, timeout_s),
        Tool("dshw_profile", _PROFILE, Profiling, _run, timeout_s),
    ]
