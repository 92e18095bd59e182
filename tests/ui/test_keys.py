"""The tables of keys agree with each other and with the widgets."""

import pkgutil
from importlib import import_module

import pytest
from textual.widget import Widget

import dshw_tui
from dshw_tui.keys import ACTIONS, FOOTER_ENDS, FOOTERS, VERBS
from tests.support.screen import workbench


def test_a_key_has_one_meaning():
    keys = [key for keys in VERBS.values() for key in keys]
    assert len(keys) == len(set(keys))
    assert {action.verb for action in ACTIONS} == set(VERBS)
    assert len({action[:2] for action in ACTIONS}) == len(ACTIONS)


def descendants(kind):
    return [each for child in kind.__subclasses__() for each in [child, *descendants(child)]]


def test_every_action_has_its_method(home):
    for module in pkgutil.walk_packages(dshw_tui.__path__, "dshw_tui."):
        import_module(module.name)
    app = workbench(home)  # the features' actions become its methods when it is made
    widgets = [kind for kind in descendants(Widget) if kind.__module__.startswith("dshw_tui.")]
    owners = [(scope, owner) for owner in (app, *widgets) for scope in getattr(owner, "KEY_SCOPES", ())]
    assert {scope for scope, _ in owners} == {action.scope for action in ACTIONS}
    for scope, owner in owners:
        names = [f"action_{action.verb}" for action in ACTIONS if action.scope == scope]
        assert [name for name in names if not hasattr(owner, name) and name not in vars(app)] == []


@pytest.mark.parametrize(("scope", "verbs"), [*FOOTERS.items(), *FOOTER_ENDS.items()])
def test_a_footer_has_a_word_for_each_of_its_keys(scope, verbs):
    beside = {"trace": ("inspector",), "verdict": ("judge",)}
    beside |= dict.fromkeys(("approval", "question", "hold", "live"), ("live", "run"))
    beside |= dict.fromkeys(("rerunning", "rerun_question"), ("rerun",))
    for verb in verbs.split():
        nearest = next(
            a for each in (scope, *beside.get(scope, ()), "desk", "app") for a in ACTIONS if a[:2] == (each, verb)
        )
        assert nearest.hint, nearest
