"""The one list of the front end's features. To add a command, a pane or a screen, add its folder here.

The list names modules and does not import them, so a command loads only its own code.
"""

from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from dshw.base.errors import UsageError, closest
from dshw_tui.text.i18n import later

# The headings of `dshw --help`.
_READ = later("Read runs")
_LIVE = later("Work with a running harness")
_MODEL = later("Use a second model")
_BUILD = later("Build")
_SETUP = later("Set up")
SECTIONS = (_READ, _LIVE, _MODEL, _BUILD, _SETUP)


class Subcommand(NamedTuple):
    """A subcommand of `dshw`: the click command called `name` in the feature's `module`."""

    name: str
    section: str
    summary: str  # the first line of the command's own help, so that `dshw --help` need not import it
    module: str = "cli"
    listed_last: bool = False  # in its section, which otherwise follows the order of `FEATURES`


class Feature(NamedTuple):
    """A folder of this package, and what it adds to the command line and the workbench."""

    folder: str
    pane: str | None = None  # the name of the class in its pane.py
    actions: bool = False  # it has an actions.py, with its keys and the functions that open its screens
    watch: bool = False  # it has a watch.py, whose `start(workbench)` is called once the panes are up
    commands: Sequence[Subcommand] = ()

    def load(self, module: str) -> ModuleType:
        """Import a module of the feature's folder."""
        return import_module(f"dshw_tui.{self.folder}.{module}")


FEATURES = [
    Feature("sessions", pane="SessionsPane", actions=True, commands=[
        Subcommand("sessions", _READ, later("List sessions, newest first.")),
    ]),
    Feature("trace", pane="TracePane", actions=True, commands=[
        Subcommand("trace", _READ, later("Show a session's turns, model calls and tool calls on a time axis.")),
    ]),
    Feature("transcript", actions=True, commands=[
        Subcommand("transcript", _READ, later("Print a session as a conversation.")),
    ]),
    Feature("findings", actions=True, commands=[
        Subcommand("explain", _READ, later("Say what went wrong in a session, and what it cost.")),
    ]),
    Feature("requests", actions=True, commands=[
        Subcommand("request", _READ, later("Show what the model saw for the answer at SEQ.")),
        Subcommand("context", _READ, later("Show how a session's context filled up, request by request.")),
    ]),
    Feature("changes", actions=True, commands=[
        Subcommand("changes", _READ,
            later("List the files that a session and its subagents changed, and what they ran.")),
    ]),
    Feature("usage", actions=True, watch=True, commands=[
        Subcommand("usage", _READ, later("Add up tokens and cost.")),
    ]),
    Feature("stats", actions=True, commands=[
        Subcommand("stats", _READ, later("Show which tools fail, which errors recur and where money is lost.")),
    ]),
    Feature("search", actions=True, commands=[
        Subcommand("search", _READ,
            later("Find a text in the prompts, answers, reasoning, arguments and output of every session.")),
    ]),
    Feature("compare", actions=True, commands=[
        Subcommand("compare", _READ,
            later("Set two runs side by side: totals, steps, where they part, and the files they changed.")),
    ]),
    Feature("snapshots", commands=[
        Subcommand("patch", _READ, later("Take what a rerun did to its files as a patch for the original workspace.")),
    ]),
    Feature("export", actions=True, commands=[
        Subcommand("export", _READ,
            later("Write a session, with its subagents, to a file; or send it to an OpenTelemetry collector.")),
    ]),
    Feature("fork", actions=True, commands=[
        Subcommand("fork", _LIVE, later("Go back to a turn or a step, change something, and run it from there.")),
        Subcommand("resume", _LIVE,
            later("Print the commands that open a session in the harness."), module="resume_cli"),
    ]),
    Feature("repair", actions=True, commands=[
        Subcommand("repair", _LIVE,
            later("Copy a session that the harness refuses into one that it loads. The original stays.")),
    ]),
    Feature("harness", commands=[
        Subcommand("attach", _LIVE,
            later("Plug into the harness: capture its model calls, guard its commands and give it our tools.")),
        Subcommand("detach", _LIVE, later("Take dshw out of the harness. What has been captured stays.")),
        Subcommand("doctor", _LIVE,
            later("Check the bridge, the guard and the inventory. Exits 1 on a problem."), module="doctor_cli"),
        Subcommand("mcp", _LIVE,
            later("Serve the agent's tools to another MCP host, over stdio."), module="mcp_cli", listed_last=True),
    ]),
    Feature("live", actions=True, watch=True, commands=[
        Subcommand("live", _LIVE, later("Stop, pause, steer and answer the runs of an attached harness.")),
        Subcommand("break", _LIVE,
            later("Hold attached runs at a tool call, a failure, a loop or a cost."), module="break_cli"),
    ]),
    Feature("capture", pane="CapturePane", actions=True, commands=[
        Subcommand("capture", _LIVE, later("Read the model calls that dshw has captured.")),
    ]),
    Feature("privacy", commands=[
        Subcommand("forget", _LIVE,
            later("Erase all that dshw holds about a session and its subagents, for good. "
                  "Their logs are not touched.")),
    ]),
    Feature("guard", actions=True, watch=True, commands=[
        Subcommand("guard", _LIVE, later("Stop accidents, break loops and keep the context lean.")),
    ]),
    Feature("capabilities", pane="CapabilitiesPane", actions=True, commands=[
        Subcommand("cap", _LIVE, later("Find what this machine can do, and how to call it.")),
    ]),
    Feature("kobold", pane="KoboldPane", actions=True, commands=[
        Subcommand("kobold", _MODEL, later("Use and manage the local model (KoboldCpp, llama-server or the like).")),
    ]),
    Feature("judge", pane="JudgePane", actions=True, commands=[
        Subcommand("judge", _MODEL, later("Have a second model score answers and sessions.")),
    ]),
    Feature("replay", actions=True, commands=[
        Subcommand("replay", _BUILD,
            later("Run sessions again from their recorded replies, and say where behaviour differs.")),
    ]),
    Feature("plugins", actions=True, commands=[
        Subcommand("plugin", _BUILD, later("Make a plugin, and check it against the real harness.")),
        Subcommand("profile", _BUILD, later("List, move and verify the harness's profiles."), module="profile_cli"),
        Subcommand("skill", _BUILD, later("Check a skill, and measure when it is triggered."), module="skill_cli"),
    ]),
    Feature("homes", actions=True, watch=True, commands=[
        Subcommand("homes", _SETUP, later("List the harness's homes, and choose the one to use.")),
    ]),
    Feature("setup", actions=True, watch=True),
    Feature("migrate", commands=[
        Subcommand("migrate", _SETUP,
            later("Carry over the settings, aliases and captures of a plugin that dshw replaces.")),
    ]),
    Feature("settings", commands=[
        Subcommand("config", _SETUP, later("Check the settings and show those in force.")),
    ]),
    Feature("console", commands=[
        Subcommand("completion", _SETUP,
            later("Print the script that completes commands and ids."), module="completion"),
    ]),
]  # fmt: skip


def refuse_misspelt_command(word: str) -> None:
    """Raise an error that suggests a command, if `word` is close to the name of one."""
    names = [command.name for feature in FEATURES for command in feature.commands]
    if guess := closest(word, names, cutoff=0.75):
        raise UsageError("usage", "No command {name!r}. Did you mean {guess}?", name=word, guess=guess)
