"""The key table, which dispatch, the footer, help and the palette all read.

This file has the keys and the actions that belong to no feature, and joins them with each feature's `actions.py`.
"""

from dshw_tui.action import Action
from dshw_tui.features import FEATURES
from dshw_tui.text.i18n import later

_PANE_COUNT = sum(1 for feature in FEATURES if feature.pane)

# A key belongs to a verb, never to a pane, so it means the same wherever it works. The setting `keys` names the verbs.
_SHARED_VERBS: dict[str, tuple[str, ...]] = {
    "up": ("k", "up"),
    "down": ("j", "down"),
    "page_up": ("pageup", "ctrl+b", "ctrl+u"),
    "page_down": ("pagedown", "ctrl+f", "ctrl+d"),
    "top": ("g", "home"),
    "bottom": ("G", "end"),
    "read_on": ("J",),
    "read_back": ("K",),
    "follow": ("F",),
    "pause": ("p",),
    "open": ("enter",),
    "back": ("escape", "backspace"),
    "trace": ("t",),
    "trace_a": ("A",),
    "trace_b": ("B",),
    "next": ("n",),
    "previous": ("N",),
    "next_tab": ("]",),
    "previous_tab": ("[",),
    "filter": ("/",),
    "scope": ("a",),
    "dates": ("d",),
    "sort": ("s",),
    "reveal": (".",),
    "unit": ("$",),
    "find": ("f",),
    "next_match": (";",),
    "previous_match": (",",),
    "toggle_fold": ("space",),
    "fold": ("h", "left"),
    "unfold": ("l", "right"),
    "fold_all": ("H",),
    "unfold_all": ("L",),
    "more": ("+",),
    "less": ("-",),
    "pan_left": ("<", "shift+left"),
    "pan_right": (">", "shift+right"),
    "fit": ("=",),
    "mark": ("m",),
    "compare": ("c",),
    "progress": ("%",),
    "copy": ("y",),
    "save": ("w",),
    "export": ("e",),
    "pager": ("|",),
    "editor": ("v",),
    "write": ("i",),
    "alias": ("@",),
    "hide": ("X",),
    "start": ("o",),
    "stop": ("O",),
    "model": ("M",),
    "reload": ("R",),
    "cancel": ("x",),
    "findings": ("!",),
    "request": ("r",),
    "changes": ("D",),
    "context": ("C",),
    "decisions": ("W",),
    "usage": ("u",),
    "search": ("*", "ctrl+g"),
    "plugins": ("P",),
    **{f"pane_{number}": (str(number),) for number in range(1, _PANE_COUNT + 1)},
    "next_pane": ("tab",),
    "previous_pane": ("shift+tab",),
    "zoom": ("z",),
    "grow": ("}",),
    "shrink": ("{",),
    "hide_pane": ("_",),
    "toggle_bell": ("b",),
    "theme": ("T",),
    "help": ("?",),
    "palette": ("ctrl+p", ":"),
    "suspend": ("ctrl+z",),
    "quit": ("q", "ctrl+c"),
}

_SHARED_ACTIONS = (
    Action("list", "down", later("Down")),
    Action("list", "up", later("Up")),
    Action("list", "page_down", later("Page down")),
    Action("list", "page_up", later("Page up")),
    Action("list", "top", later("Top")),
    Action("list", "bottom", later("Bottom")),
    Action("desk", "next_pane", later("Next pane")),
    Action("desk", "previous_pane", later("Previous pane")),
    Action("desk", "zoom", later("Fill the screen with this pane, or undo that"), later("zoom")),
    Action("desk", "grow", later("Make this part of the screen larger")),
    Action("desk", "shrink", later("Make this part of the screen smaller")),
    Action("desk", "hide_pane", later("Hide this pane, or stop hiding it")),
    Action("view", "back", later("Go back"), later("back")),
    Action("view", "help", later("List the keys of this view"), later("help")),
    Action("view", "suspend", later("Suspend, until fg in the shell")),
    Action("view", "quit", later("Quit"), later("quit")),
    Action("app", "theme", later("Switch between the dark and light themes")),
    Action("app", "help", later("List the keys of this pane"), later("help")),
    Action("app", "palette", later("Search all commands"), later("commands")),
    Action("app", "suspend", later("Suspend, until fg in the shell")),
    Action("app", "quit", later("Quit"), later("quit")),
)

# These stand at the right of every footer, under the panes and under a full-screen view.
FOOTER_ENDS = {"app": "zoom help quit", "view": "back help quit"}

# The order of scopes, and of the verbs that work everywhere, in help, the palette and `dshw config keys`.
# `*` stands for all that are not named, so a new feature needs no entry.
_SCOPE_ORDER = (
    "sessions trace waterfall inspector approval question hold live run capture kobold judge verdict capabilities "
    "usage answers kit search compare export * list desk view app"
)
_APP_VERB_ORDER = (
    "needs_me next previous findings request usage changes context decisions search export plugins * "
    "toggle_bell theme help palette suspend quit"
)


def _position(name: str, order: str) -> int:
    names = order.split()
    return names.index(name if name in names else "*")


def _listing_order(action: Action) -> tuple[int, int]:
    within_scope = 0
    if action.scope == "app":
        within_scope = _position(action.verb, _APP_VERB_ORDER)
    elif action.scope == "desk":
        within_scope = list(VERBS).index(action.verb)  # the panes by number
    return _position(action.scope, _SCOPE_ORDER), within_scope


def _join_verbs() -> dict[str, tuple[str, ...]]:
    verbs = dict(_SHARED_VERBS)
    for module in ACTION_MODULES:
        for verb, keys in getattr(module, "VERBS", {}).items():
            for other, taken in verbs.items():
                if other == verb or set(keys) & set(taken):  # a crash report would leave the message out
                    raise SystemExit(f"{module.__name__}: {verb} {keys} clashes with {other} {taken}")
            verbs[verb] = keys
    return verbs


ACTION_MODULES = [feature.load("actions") for feature in FEATURES if feature.actions]
VERBS = _join_verbs()
ACTIONS: list[Action] = [*(action for module in ACTION_MODULES for action in module.ACTIONS), *_SHARED_ACTIONS]
ACTIONS.sort(key=_listing_order)
FOOTERS: dict[str, str] = {
    scope: verbs for module in ACTION_MODULES for scope, verbs in getattr(module, "FOOTERS", {}).items()
}
