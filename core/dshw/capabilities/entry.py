"""The entries of the inventory, each of which is one thing that this machine can do."""

from collections.abc import Collection, Iterable
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from dshw.base.errors import Problem, UsageError
from dshw.base.text import encodable

Type = Literal["skill", "mcp", "plugin", "automation", "memory", "knowledge", "tool", "software", "hardware", "env"]
TYPES: tuple[Type, ...] = get_args(Type)
OF_THE_MACHINE = frozenset({"tool", "software", "hardware", "env"})
_NOT_LOADED = frozenset({"shadowed", "dropped", "nested"})


class Marks(Struct, frozen=True, omit_defaults=True):
    """The user's aliases, note and priority for an entry, and whether it is hidden."""

    aliases: tuple[str, ...] = ()
    note: str = ""
    priority: int = 0  # from -10 to 10
    hidden: bool = False

    def with_aliases(self, aliases: Iterable[str]) -> "Marks":
        tidied = [" ".join(alias.split()) for alias in aliases if alias.strip()]
        if wordless := next((alias for alias in tidied if not any(map(str.isalnum, alias))), None):
            raise UsageError("bad_alias", "An alias needs a letter or a digit, and {alias!r} has none.", alias=wordless)
        return replace(self, aliases=tuple(dict.fromkeys([*self.aliases, *tidied])))

    def with_priority(self, priority: int) -> "Marks":
        return replace(self, priority=max(-10, min(10, priority)))


class ServerTool(Struct, frozen=True, gc=False):
    """A tool of an MCP server."""

    name: str
    description: str
    call: str  # its name to the model


class Capability(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A skill, server, plugin, program or other capability."""

    type: Type
    name: str
    description: str = ""
    details: str = ""  # more words to find it by, such as the start of its manual
    obscurity: int = 0  # of a program: 0 for an everyday one, 1 if it has a manual, and 2 for a helper or a variant
    source: str = ""  # the file that says so
    key: str = ""  # tells it from others of that name in the same file
    call: str = ""  # what to type, or the name that the model uses; for a server, the start of its tools' names
    version: str = ""
    triggers: tuple[str, ...] = ()
    parts: tuple[ServerTool, ...] = ()
    warnings: tuple[Problem, ...] = ()
    parent: str = ""  # the source of the skill that it is nested in
    rank: int = 0  # of a skill's root: the lowest wins a name
    real_source: str = ""  # if links lead to it
    digest: int = 0  # of whatever else in its source should count as a change
    marks: Marks = Marks()

    @property
    def id(self) -> str:
        """A stable id. A program's does not depend on where PATH finds it."""
        place = "" if self.type in OF_THE_MACHINE else self.source
        return encodable(f"{self.type}:{self.name}:{place}{self.key and '#'}{self.key}")

    @property
    def loadable(self) -> bool:
        """Whether it is a skill that the harness loads."""
        return self.type == "skill" and not any(warning.code in _NOT_LOADED for warning in self.warnings)

    @property
    def is_program(self) -> bool:
        """Whether it is a command of this machine, rather than a tool of the harness."""
        return self.type == "tool" and not self.key

    def is_listed(self, types: Collection[str]) -> bool:
        """Whether a list of these types, or of all, has it. The obscure programs would bury everything else."""
        return self.type in types if types else not self.obscurity

    def warns(self, code: str) -> bool:
        return any(warning.code == code for warning in self.warnings)
