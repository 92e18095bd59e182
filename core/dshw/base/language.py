"""The language of the user's system, which chooses the default language and currency."""

import os
import sys


def system_is_chinese() -> bool:
    return _locale().lower().startswith("zh")


def _locale() -> str:
    named = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
    if sys.platform == "win32" and not named:
        import locale  # noqa: PLC0415 (Windows only)

        from dshw.base import win32  # noqa: PLC0415 (Windows only)

        return locale.windows_locale.get(win32.user_language(), "")
    return named
