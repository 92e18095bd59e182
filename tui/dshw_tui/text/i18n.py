"""Translates the texts that are shown to people, with gettext, and chooses the language."""

import gettext
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from dshw.base.errors import DshwError, Problem
from dshw.base.language import system_is_chinese

DOMAIN = "dshw"
LOCALES = Path(__file__).with_name("locales")

# Chosen when it is first needed, so that `--json` reads neither the settings nor a catalog for it.
_language: str | None = None


def t(template: str, /, **params: object) -> str:
    """Translate `template` and fill it in. Users' data goes in `params`, where braces mean nothing."""
    return translated(template).format(**params)


def tn(singular: str, plural: str, number: int, /, **params: object) -> str:
    """Like `t`, for a text whose wording depends on `number`."""
    return _catalog(_current_language()).ngettext(singular, plural, number).format(**params)


def later(template: str) -> str:
    """Mark a text for the catalog without translating it yet. Pass it to `t` where it is shown."""
    return template


def translated(text: str) -> str:
    """Translate a text that may be someone else's, such as a rule's reason, without filling it in."""
    return _catalog(_current_language()).gettext(text) if text else ""  # for "", gettext gives the catalog's header


def explain(problem: Problem) -> str:
    """Translate a problem's message, including any problem among its parameters."""
    params = {name: explain(each) if isinstance(each, Problem) else each for name, each in problem.params.items()}
    if isinstance(why := params.get("why"), str):  # the system's words, or a rule's
        params["why"] = translated(why)
    return t(problem.template, **params)


def use_language(language: str) -> None:
    """Translate into `language`, such as `en` or `zh`, whatever the settings say."""
    global _language
    _language = language


@contextmanager
def translating_libraries() -> Iterator[None]:
    """Within this block, libraries that call gettext themselves, as click does, use our catalog and language.

    gettext takes their language from the environment, which is restored afterwards so that child processes keep theirs.
    """
    language = _current_language()
    previous_domain, previous_language = gettext.textdomain(), os.environ.get("LANGUAGE")
    gettext.bindtextdomain(DOMAIN, LOCALES)
    gettext.textdomain(DOMAIN)
    os.environ["LANGUAGE"] = language
    try:
        yield
    finally:
        gettext.textdomain(previous_domain)
        if previous_language is None:
            del os.environ["LANGUAGE"]
        else:
            os.environ["LANGUAGE"] = previous_language


@cache
def _catalog(language: str) -> gettext.NullTranslations:
    return gettext.translation(DOMAIN, LOCALES, [language], fallback=language == "en")


def _current_language() -> str:
    global _language
    if _language is None:
        _language = _configured_language()
    return _language


def _configured_language() -> str:
    from dshw.settings.loading import load_config  # noqa: PLC0415 (--version needs no settings)

    try:
        language = load_config().language
    except (DshwError, OSError):  # the command reports it, and needs a language to do so
        language = "auto"
    return language_for(language)


def language_for(language: str) -> str:
    """Return the language that a value of the setting `language` stands for."""
    if language != "auto":
        return language
    # What cannot be written in the output's encoding would come out as question marks.
    printable = "中".encode(getattr(sys.__stdout__, "encoding", "utf-8"), "ignore")
    return "zh" if printable and system_is_chinese() else "en"
