"""Problems and errors, in a form that a front end can translate."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeAlias, Union

from msgspec import Struct

Param: TypeAlias = Union[str, int, float, "Problem"]  # a problem inside another is translated with it


class Problem(Struct, frozen=True):
    """Something that is wrong, with a stable `code`. The English `template` is also the key of its translation."""

    code: str
    template: str
    params: dict[str, Param] = {}

    @property
    def message(self) -> str:
        return self.template.format(**self.params)

    def __str__(self) -> str:
        return self.message

    def masked(self, mask: Callable[[str], str]) -> "Problem":
        """Return a copy with `mask` applied to every text among the parameters."""
        params = {
            name: mask(each) if isinstance(each, str) else each.masked(mask) if isinstance(each, Problem) else each
            for name, each in self.params.items()
        }
        return Problem(self.code, self.template, params)

    def to_json(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message}


def problem(code: str, template: str, /, **params: Param) -> Problem:
    return Problem(code, template, params)


class DshwError(Exception):
    """The one exception that the library raises on purpose."""

    def __init__(self, code: str, template: str, /, **params: Param) -> None:
        self.problem = Problem(code, template, params)
        super().__init__(self.problem.message)

    def __reduce__(self) -> tuple[Callable[[], "DshwError"], tuple[()]]:
        """Let it come back from a worker process."""
        return partial(type(self), self.code, self.problem.template, **self.problem.params), ()

    @property
    def code(self) -> str:
        return self.problem.code


class UsageError(DshwError):
    """An error in how a command or function was called, whatever the data."""


def needs_extra(extra: str) -> DshwError:
    said = "This needs the {extra} extra. In dshw's folder, install '.[{extra}]' with pip, pipx or uv, as before."
    return DshwError("no_extra", said, extra=extra)


def reason(error: OSError | ValueError) -> str:
    """Return the system's words for a failure, without the error number and path."""
    return getattr(error, "strerror", None) or str(error)


def unreadable(path: object, error: OSError | ValueError) -> DshwError:
    return DshwError("unreadable_file", "Cannot read {path}: {why}", path=str(path), why=reason(error))


def unwritable(path: object, error: OSError | ValueError) -> DshwError:
    return DshwError("unwritable_file", "Cannot write {path}: {why}", path=str(path), why=reason(error))


def closest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Return the choice that `word` is most likely a typo of, or None."""
    from difflib import get_close_matches  # noqa: PLC0415 (every start imports this module)

    return next(iter(get_close_matches(word.lower(), list(choices), n=1, cutoff=cutoff)), None)


def distinct(problems: Iterable[Problem]) -> list[Problem]:
    """Keep one problem of each message, in the order in which they first came."""
    return list({each.message: each for each in problems}.values())
