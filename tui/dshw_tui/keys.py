"""Every action and its keys. Dispatch, hints, help and the palette all read this table, so they cannot disagree."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from dshw.base.config import config_path, unknown_name
from dshw.base.errors import DshwError
from dshw.base.settings import Config
from dshw_tui.present.i18n import later


class Action(NamedTuple):
    """`scope.name` runs `action_<name>` on the nearest widget around the focus that lists that scope."""

    id: str
    keys: tuple[str, ...]
    help: str
    hint: str = ""  # a short label, if the action deserves a place in the footer

    @property
    def scope(self) -> str:
        return self.id.partition(".")[0]

    @property
    def name(self) -> str:
        return self.id.partition(".")[2]


ACTIONS = (
    Action("sessions.open", ("enter", "l", "right"), later("Go to the session's trace"), later("open")),
    Action("sessions.filter", ("/",), later("Filter the sessions"), later("filter")),
    Action("sessions.sort", ("s",), later("Sort by time, cost, tokens or name"), later("sort")),
    Action("sessions.mark", ("m",), later("Mark the session to compare or judge, or unmark it"), later("mark")),
    Action("sessions.judge", ("c",), later("Compare two sessions; have one or many judged"), later("compare")),
    Action("sessions.progress", ("P",), later("Have the judge score this session's progress")),
    Action("sessions.copy_id", ("y",), later("Copy the session's id")),
    Action("sessions.clear", ("escape",), later("Clear the filter, or else the marks")),
    Action("sessions.demo", ("d",), later("Open the demo, when there are no sessions")),
    Action("trace.enter", ("enter",), later("Enter the subagent, or else the inspector"), later("inspect")),
    Action("trace.back", ("escape", "backspace"), later("Clear the filter, or go back"), later("back")),
    Action("trace.filter", ("/",), later("Filter the rows"), later("filter")),
    Action("trace.find", ("f",), later("Find a row"), later("find")),
    Action("trace.next_match", (";",), later("Next row found")),
    Action("trace.previous_match", (",",), later("Previous row found")),
    Action("trace.follow", ("F",), later("Follow the end of the log")),
    Action("waterfall.toggle_fold", ("space",), later("Fold or unfold the row"), later("fold")),
    Action("waterfall.fold", ("h", "left"), later("Fold, or go to the parent")),
    Action("waterfall.unfold", ("l", "right"), later("Unfold")),
    Action("waterfall.fold_all", ("H",), later("Fold every turn")),
    Action("waterfall.unfold_all", ("L",), later("Unfold everything")),
    Action("waterfall.zoom_in", ("+",), later("Zoom in on the row's time")),
    Action("waterfall.zoom_out", ("-",), later("Zoom the time axis out")),
    Action("waterfall.pan_left", ("<", "shift+left"), later("Pan to earlier times")),
    Action("waterfall.pan_right", (">", "shift+right"), later("Pan to later times")),
    Action("waterfall.fit", ("=",), later("Fit the axis to the rows in view, or to the whole session")),
    Action("waterfall.bookkeeping", (".",), later("Show or hide the harness's bookkeeping events")),
    Action("inspector.next_tab", ("]",), later("Next inspector tab"), later("tab")),
    Action("inspector.previous_tab", ("[",), later("Previous inspector tab")),
    Action("inspector.request", ("r",), later("Read what the model saw for this row"), later("request")),
    Action("inspector.read_on", ("J",), later("Scroll the inspector down")),
    Action("inspector.read_back", ("K",), later("Scroll the inspector up")),
    Action("inspector.copy", ("y",), later("Copy the inspector's text"), later("copy")),
    Action("inspector.save", ("w",), later("Save the inspector's text to a file"), later("save")),
    Action("inspector.pager", ("p",), later("Open the inspector's text in your pager")),
    Action("inspector.editor", ("v",), later("Open the inspector's text in your editor")),
    Action("capture.read", ("enter",), later("Read the call"), later("read")),
    Action("capture.trace", ("t",), later("Go to the call's row in the waterfall"), later("trace")),
    Action("capture.back", ("escape", "backspace"), later("Back to the list, or clear its filter and mark")),
    Action("capture.filter", ("/",), later("Filter the calls"), later("filter")),
    Action("capture.only_session", ("s",), later("Show only this session's calls, or all again")),
    Action("capture.pause", ("space",), later("Pause or resume the list of calls"), later("pause")),
    Action("capture.follow", ("F",), later("Follow the newest call")),
    Action("capture.mark", ("m",), later("Mark a call; a second mark shows their diff"), later("mark")),
    Action("capture.compare", ("c",), later("Diff with the marked call, or the one before"), later("diff")),
    Action("capture.next_tab", ("]",), later("Next tab of the call")),
    Action("capture.previous_tab", ("[",), later("Previous tab of the call")),
    Action("capture.copy", ("y",), later("Copy the call's text")),
    Action("capture.save", ("w",), later("Save the call's text to a file")),
    Action("kobold.ask", ("p",), later("Try a prompt on the local model"), later("try")),
    Action("kobold.start", ("s",), later("Start the local model's server"), later("start")),
    Action("kobold.stop", ("S",), later("Stop the local model's server"), later("stop")),
    Action("kobold.restart", ("r",), later("Restart the local model's server")),
    Action("kobold.cancel", ("x",), later("Cancel the local model's job"), later("cancel")),
    Action("kobold.swap", ("m",), later("Swap the local model"), later("model")),
    Action("kobold.choose", ("enter",), later("Load that model, or say why that job failed")),
    Action("kobold.copy", ("y",), later("Copy the local model's answer or log")),
    Action("kobold.next_tab", ("]",), later("Next tab of the local model"), later("tab")),
    Action("kobold.previous_tab", ("[",), later("Previous tab of the local model")),
    Action("judge.enter", ("enter",), later("Open the verdict, start it, or go to the row's step"), later("open")),
    Action("judge.back", ("escape", "backspace"), later("Go back"), later("back")),
    Action("judge.cancel", ("x",), later("Cancel the judge's work")),
    Action("verdict.next_finding", ("f",), later("Next finding"), later("finding")),
    Action("verdict.next_tab", ("]",), later("Next text: candidates, reply or prompt"), later("tab")),
    Action("verdict.previous_tab", ("[",), later("Previous text")),
    Action("verdict.read_on", ("J",), later("Scroll the text down")),
    Action("verdict.read_back", ("K",), later("Scroll the text up")),
    Action("verdict.copy", ("y",), later("Copy the text"), later("copy")),
    Action("verdict.save", ("w",), later("Save the text to a file")),
    Action(
        "usage.enter", ("enter", "l", "right"), later("Show the sessions behind the row, or open one"), later("open")
    ),
    Action("usage.next_tab", ("]", "tab"), later("Group by day, model, workspace or session"), later("group")),
    Action("usage.previous_tab", ("[", "shift+tab"), later("Previous grouping")),
    Action("usage.next_range", ("r",), later("All time, 30 days, 7 days or today"), later("range")),
    Action("usage.dates", ("d",), later("Type a range of days"), later("dates")),
    Action("usage.filter", ("/",), later("Filter the sessions"), later("filter")),
    Action("usage.measure", ("t",), later("Chart tokens, or cost again"), later("tokens")),
    Action("usage.export", ("e",), later("Save the table as CSV"), later("export")),
    Action("answers.enter", ("enter",), later("Go to the row in the waterfall"), later("go to row")),
    Action("answers.read_on", ("J",), later("Scroll the text down"), later("read on")),
    Action("answers.read_back", ("K",), later("Scroll the text up")),
    Action("answers.copy", ("y",), later("Copy the text"), later("copy")),
    Action("kit.choose", ("enter",), later("Do the job"), later("run")),
    Action("kit.cancel", ("x",), later("Cancel the job"), later("cancel")),
    Action("kit.copy", ("y",), later("Copy the report"), later("copy")),
    Action("kit.read_on", ("J",), later("Scroll the report down"), later("read on")),
    Action("kit.read_back", ("K",), later("Scroll the report up")),
    Action("search.open", ("enter",), later("Go to the hit's row in the waterfall"), later("open")),
    Action("search.ask", ("/", "*", "ctrl+g"), later("Search for another text"), later("search")),
    Action("search.filter", ("f",), later("Choose which sessions to search"), later("filter")),
    Action("search.again", ("r",), later("Search again, for what has been written since")),
    Action("search.stop", ("x",), later("Stop searching")),
    Action("search.read_on", ("J",), later("Scroll the hit's text down")),
    Action("search.read_back", ("K",), later("Scroll the hit's text up")),
    Action("compare.judge", ("c",), later("Ask the judge which run was better"), later("judge")),
    Action("compare.next_difference", ("n",), later("Next difference"), later("difference")),
    Action("compare.previous_difference", ("N",), later("Previous difference")),
    Action("compare.switch", ("]", "[", "tab"), later("Show the files, or the steps again"), later("files")),
    Action("compare.read", ("enter",), later("Read both sides in full"), later("read")),
    Action("compare.open_a", ("a",), later("Go to this row in A's waterfall"), later("open A")),
    Action("compare.open_b", ("b",), later("Go to this row in B's waterfall"), later("open B")),
    Action("compare.read_on", ("J",), later("Scroll both sides down")),
    Action("compare.read_back", ("K",), later("Scroll both sides up")),
    Action("export.save", ("enter",), later("Save in this format"), later("save")),
    Action(
        "export.toggle_redaction", ("r",), later("Leave the secrets in, or take them out again"), later("redaction")
    ),
    Action("export.read_on", ("J",), later("Scroll the notes down")),
    Action("export.read_back", ("K",), later("Scroll the notes up")),
    Action("view.back", ("escape", "backspace"), later("Go back"), later("back")),
    Action("view.show_help", ("?",), later("List the keys of this view"), later("help")),
    Action("view.leave", ("q", "ctrl+c"), later("Quit"), later("quit")),
    Action("capabilities.search", ("/",), later("Find what does a job"), later("find")),
    Action("capabilities.enter", ("enter",), later("Read about the capability, or go to its call"), later("read")),
    Action("capabilities.back", ("escape", "backspace"), later("Go back, or clear the search")),
    Action("capabilities.next_type", ("]",), later("Next type of capability, then those never used"), later("type")),
    Action("capabilities.previous_type", ("[",), later("Previous type of capability")),
    Action("capabilities.copy", ("y",), later("Copy how to call it"), later("copy")),
    Action("capabilities.alias", ("a",), later("Add an alias"), later("alias")),
    Action("capabilities.sessions", ("t",), later("List the sessions that used it"), later("sessions")),
    Action("capabilities.open_source", ("v",), later("Open its file in your editor"), later("source")),
    Action("capabilities.changes", ("c",), later("List the scans' changes and problems"), later("changes")),
    Action("capabilities.note", ("i",), later("Write a note on it")),
    Action("capabilities.promote", ("+",), later("Raise its priority")),
    Action("capabilities.demote", ("-",), later("Lower its priority")),
    Action("capabilities.hide", ("x",), later("Hide it from searches, or show it again")),
    Action("capabilities.rescan", ("r",), later("Scan for capabilities again")),
    Action("list.down", ("j", "down"), later("Down")),
    Action("list.up", ("k", "up"), later("Up")),
    Action("list.page_down", ("pagedown", "ctrl+f", "ctrl+d"), later("Page down")),
    Action("list.page_up", ("pageup", "ctrl+b", "ctrl+u"), later("Page up")),
    Action("list.top", ("g", "home"), later("Top")),
    Action("list.bottom", ("G", "end"), later("Bottom")),
    Action("app.next_problem", ("n",), later("Next problem in the trace"), later("problem")),
    Action("app.previous_problem", ("N",), later("Previous problem in the trace")),
    Action("app.findings", ("!",), later("Findings: errors, loops, cache misses and their cost"), later("findings")),
    Action("app.usage", ("u",), later("Usage: tokens and cost by day, model or workspace"), later("usage")),
    Action("app.changes", ("D",), later("What the session changed and ran"), later("changes")),
    Action("app.context", ("X",), later("How the session's context filled up"), later("context")),
    Action("app.search", ("*", "ctrl+g"), later("Search the text of every session"), later("search")),
    Action("app.export", ("e",), later("Export the session, without its secrets"), later("export")),
    Action("app.pane_1", ("1",), later("Go to the sessions")),
    Action("app.pane_2", ("2",), later("Go to the trace")),
    Action("app.pane_3", ("3",), later("Go to the captured calls")),
    Action("app.pane_4", ("4",), later("Go to the local model")),
    Action("app.pane_5", ("5",), later("Go to the judge")),
    Action("app.pane_6", ("6",), later("Go to the capabilities")),
    Action("app.next_pane", ("tab",), later("Next pane")),
    Action("app.previous_pane", ("shift+tab",), later("Previous pane")),
    Action("app.zoom", ("z",), later("Fill the screen with this pane, or undo that"), later("zoom")),
    Action("app.kit", ("B",), later("Build: plugins, profiles and skills")),
    Action("app.plugin_new", (), later("New plugin")),
    Action("app.plugin_check", (), later("Check a plugin")),
    Action("app.plugin_load", (), later("Load a plugin in the real harness")),
    Action("app.plugin_release", (), later("Check a plugin for release")),
    Action("app.plugin_upgrade", (), later("Say what an older plugin needs to upgrade")),
    Action("app.profile_list", (), later("List the profiles")),
    Action("app.profile_export", (), later("Export a profile")),
    Action("app.profile_import", (), later("Import a profile")),
    Action("app.profile_dev", (), later("Make a dev profile for a plugin")),
    Action("app.profile_verify", (), later("Verify that a profile starts")),
    Action("app.skill_check", (), later("Check a skill")),
    Action("app.skill_eval", (), later("Measure a skill's triggering")),
    Action("app.toggle_bell", ("b",), later("Ring when a run waits or ends, or stop ringing")),
    Action("app.switch_theme", ("T",), later("Switch between the dark and light themes")),
    Action("app.show_help", ("?",), later("List the keys of this pane"), later("help")),
    Action("app.palette", ("ctrl+p", ":"), later("Search all commands"), later("commands")),
    Action("app.leave", ("q", "ctrl+c"), later("Quit"), later("quit")),
)

# Scopes that are never around the same focus, and so may use the same key. Any other two may not.
_APART = (
    {"sessions"},
    {"trace", "waterfall", "inspector"},
    {"capture"},
    {"kobold"},
    {"capabilities"},
    {"judge", "verdict"},
    {"usage"},
    {"answers"},
    {"search"},
    {"compare"},
    {"export"},
    {"kit"},
)
# Those of the full-screen views, which cover the panes and the app's own keys.
VIEW_SCOPES = {"view", "usage", "answers", "search", "compare", "export", "kit"}
_NAMED_KEYS = [
    *("enter", "escape", "space", "tab", "backspace", "delete", "insert", "up", "down", "left", "right"),
    *("home", "end", "pageup", "pagedown", *(f"f{number}" for number in range(1, 13))),
]
_MODIFIERS = re.compile(r"^((ctrl|alt|shift)\+)+(?=.)")


class Keymap:
    """The table with the user's `keys` applied. A key that the user gives to one action is taken from the others."""

    def __init__(self, config: Config) -> None:
        known = {action.id: action for action in ACTIONS}
        chosen: list[Action] = []
        for action_id, keys in config.keys.items():
            if action_id not in known:
                raise unknown_name(config_path(), "keys", action_id, list(known))
            names = tuple(_key_name(action_id, str(key)) for key in (keys if isinstance(keys, tuple) else [keys]))
            action = known[action_id]._replace(keys=names)
            _refuse_clash(action, chosen)
            chosen.append(action)
        free = {
            action.id: action._replace(keys=tuple(key for key in action.keys if not _rival(action, key, chosen)))
            for action in ACTIONS
        }
        self.actions = list((free | {action.id: action for action in chosen}).values())
        self._by_key = {(action.scope, key): action for action in self.actions for key in action.keys}

    def lookup(self, scope: str, key: str) -> Action | None:
        return self._by_key.get((scope, key))

    def in_scopes(self, scopes: Iterable[str]) -> list[Action]:
        wanted = set(scopes)
        return [action for action in self.actions if action.scope in wanted]

    def key_for(self, action_id: str) -> str:
        """The first key of an action, as the user should be told it."""
        return next((shown(key) for action in self.actions if action.id == action_id for key in action.keys), "")


def shown(key: str) -> str:
    return {"escape": "esc"}.get(key, key).replace("ctrl+", "^")


def _key_name(action_id: str, written: str) -> str:
    if len(written) == 1:
        return "space" if written == " " else written
    key = re.sub(r"^\^", "ctrl+", written.lower().replace(" ", ""))  # as `shown` writes it
    key = "escape" if key == "esc" else key
    bare = _MODIFIERS.sub("", key)
    if len(bare) != 1 and bare not in _NAMED_KEYS:
        raise unknown_name(config_path(), f"keys.{action_id}", bare, _NAMED_KEYS)
    return bare.upper() if key == f"shift+{bare}" and len(bare) == 1 else key


def _rival(action: Action, key: str, others: list[Action]) -> Action | None:
    def group(scope: str) -> int | None:
        return next((index for index, scopes in enumerate(_APART) if scope in scopes), None)

    def meet(other: Action) -> bool:
        if (action.scope in VIEW_SCOPES) != (other.scope in VIEW_SCOPES):
            return "list" in (action.scope, other.scope)
        return None in (groups := {group(action.scope), group(other.scope)}) or len(groups) == 1

    return next((other for other in others if key in other.keys and meet(other)), None)


def _refuse_clash(action: Action, others: list[Action]) -> None:
    for key in action.keys:
        if rival := _rival(action, key, others):
            raise DshwError(
                "bad_config",
                "{path}: keys: {key!r} is given to both {first} and {second}.",
                path=str(config_path()),
                key=key,
                first=rival.id,
                second=action.id,
            )
