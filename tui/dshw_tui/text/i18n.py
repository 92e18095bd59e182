"""The one function that every text for people goes through, and the choice of language behind it."""

import sys
from collections.abc import Mapping
from pathlib import Path

import msgspec

from dshw.base.errors import DshwError, Problem
from dshw.base.language import system_is_chinese

CATALOGS = Path(__file__).with_name("catalogs")

# Chosen when the first text is needed, so a command that prints only data reads neither the settings nor a catalog.
_catalog: Mapping[str, str] | None = None


def t(template: str, /, **params: object) -> str:
    """`template` is always our own text. Data goes in `params`, where braces mean nothing."""
    return translated(template).format(**params)


def later(template: str) -> str:
    """Marks a text in a table, which goes through `t` when it is shown."""
    return template


def translated(text: str) -> str:
    """For a text that may be ours or someone else's, such as a rule's reason. It is not formatted."""
    global _catalog
    if _catalog is None:
        _catalog = read_catalog(_chosen_language())
    return _catalog.get(text) or text


def explain(problem: Problem) -> str:
    params = {name: explain(each) if isinstance(each, Problem) else each for name, each in problem.params.items()}
    if isinstance(why := params.get("why"), str):  # the system's words, or a rule's
        params["why"] = translated(why)
    return t(problem.template, **params)


def use_catalog(catalog: Mapping[str, str]) -> None:
    """Set the translations, keyed by English template. A text that has none stays in English."""
    global _catalog
    _catalog = catalog


def read_catalog(language: str) -> dict[str, str]:
    if language == "en":
        return {}
    sections = msgspec.json.decode((CATALOGS / f"{language}.json").read_bytes(), type=dict[str, dict[str, str]])
    return {english: text for section in sections.values() for english, text in section.items()}


def _chosen_language() -> str:
    from dshw.settings.loading import load_config

    try:
        language = load_config().language
    except (DshwError, OSError):  # the command reports it, and needs a language to do so
        language = "auto"
    if language != "auto":
        return language
    # What cannot be written in the output's encoding would come out as question marks.
    printable = "中".encode(getattr(sys.__stdout__, "encoding", "utf-8"), "ignore")
    return "zh" if printable and system_is_chinese() else "en"
