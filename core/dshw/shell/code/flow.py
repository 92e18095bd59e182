"""Keeps a program's variables while its branches and loops are read."""

import ast
from collections import ChainMap, Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from dshw.shell.code.values import Value, Variables, either, filtered
from dshw.shell.script import Script

_IDLE_STEPS = 2_000  # after so many, a function or a loop's body that has led to no command is not read again
_ENTRIES_A_STEP = 16

Way = Callable[[], bool]  # reads one branch, and returns whether control can reach its end


class Flow:
    def __init__(self, script: Script) -> None:
        self.variables: Variables = ChainMap()
        self._script = script
        self._changing: set[str] = set()  # the names and attributes that an enclosing loop sets
        self._open_branches = 0
        self._steps = 0
        self._idle_steps: Counter[ast.AST] = Counter()

    def set_outer(self, name: str, value: Value) -> None:
        """Set a variable in the frame that has it."""
        frame = next((frame for frame in self.variables.maps if name in frame), self.variables.maps[-1])
        frame[name] = value if frame is self.variables.maps[0] else self.overwritten(frame.get(name), value)

    def overwritten(self, old: Value | None, new: Value) -> Value:
        """For a place that `branch` does not restore. Within a branch, it may still hold the old value afterwards."""
        return either([old, new]) if old and self._open_branches else new

    def branch(self, first: Way, second: Way, *, first_picks: bool = False, second_picks: bool = False) -> bool:
        """Read both ways from the same start, and keep every value that a variable may have after them.

        In a way that picks, only some of a folder's entries are left. Returns whether either way reaches its end.
        """
        frame = self.variables.maps[0]
        start, ends = dict(frame), []
        self.spend(len(start) // _ENTRIES_A_STEP)
        self._open_branches += 1
        for read, picks in ((first, first_picks), (second, second_picks)):
            frame.clear()
            frame.update({name: filtered(each) if picks and not each.is_many else each for name, each in start.items()})
            if read():
                ends.append(dict(frame))
        self._open_branches -= 1
        if ends:
            one, other = ends[0], ends[-1]
            changed = [name for name, each in one.items() if other.get(name, each) is not each]
            frame.update(one | other | {name: either([one[name], other[name]]) for name in changed})
        return bool(ends)

    def perhaps(self, read: Callable[[], object], *, picks: bool = False) -> None:
        """Read code that may or may not run."""

        def way() -> bool:
            read()
            return True

        self.branch(way, lambda: True, first_picks=picks)

    @contextmanager
    def using(self, variables: Variables) -> Iterator[None]:
        outer, self.variables = self.variables, variables
        yield
        self.variables = outer

    @contextmanager
    def repeating(self, loop: ast.AST) -> Iterator[None]:
        """A loop's body is read once, so a constant that it changes must decide no test."""
        outer = self._changing
        stored = [each for each in ast.walk(loop) if isinstance(getattr(each, "ctx", None), ast.Store)]
        self._changing = outer | {getattr(each, "id", None) or getattr(each, "attr", "") for each in stored}
        yield
        self._changing = outer

    def looked_up(self, name: str, value: Value) -> Value:
        """The value of a variable, an attribute or, with no name, an item."""
        return replace(value, truth=None) if value.truth is not None and name in self._changing else value

    def is_idle(self, node: ast.AST) -> bool:
        return self._idle_steps[node] > _IDLE_STEPS

    @contextmanager
    def counting(self, node: ast.AST) -> Iterator[None]:
        steps, commands = self._steps, len(self._script.commands)
        yield
        if len(self._script.commands) == commands:
            self._idle_steps[node] += self._steps - steps

    def spend(self, steps: int) -> None:
        self._steps += steps
        self._script.budget.spend(steps)

    def paid_for(self, made: Value) -> Value:
        """Spend on a value by its size, since a few lines can double one many times over."""
        self.spend(len(made.items or ()) // _ENTRIES_A_STEP)
        self._script.budget.spend_on(made.texts)
        self._script.budget.check_time()
        return made
