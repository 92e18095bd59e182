"""Sorts the parts of a command line: which check the work, which change files, and which only look."""

import posixpath
import re
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from dshw.sessions.dsh.tools import Language
from dshw.shell.budget import PastLimitError
from dshw.shell.command import ShellCommand
from dshw.shell.paths import name_of

if TYPE_CHECKING:
    from dshw.shell.script import Script

Role = Literal[
    "test",
    "check",  # a build, a type checker or a linter
    "run",  # any other program, which may try the work out and may change anything
    "write",  # changes the files in `paths`
    "delete",
    "chore",  # changes something, and shows nothing of whether the work is right
    "read",
]


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


_TEST_RUNNERS = _names(
    "pytest py.test unittest doctest nose2 tox nox behave jest vitest mocha ava karma jasmine rspec phpunit pest"
    " ctest bats prove invoke-pester"
)
_CHECKERS = _names(
    "mypy pyright basedpyright ty ruff flake8 pylint py_compile compileall tsc vue-tsc eslint biome stylelint"
    " rubocop phpstan golangci-lint staticcheck shellcheck pre-commit ninja msbuild xcodebuild gcc g++ cc clang"
    " clang++ javac rustc"
)
# These run a task that their arguments name.
_TASK_RUNNERS = _names(
    "npm pnpm yarn bun deno go cargo dotnet mvn mvnw gradle gradlew gradlew.bat sbt swift mix rake rails just task"
    " bazel flutter dart playwright cypress composer make gmake meson zig stack cabal hatch nx turbo vite next ng"
    " manage.py artisan"
)
_VALUED = ("--filter", "--prefix", "--workspace", "--cwd", "--manifest-path", "-w", "-C", "-F", "-f", "-pl")
_BEFORE_A_TASK = _names("run run-script clean")
_TEST_TASK = re.compile(r"(?:^|[:_-])(?:tests?|nextest|spec|e2e)(?:$|[:_A-Z-])")
_CHECK_TASK = re.compile(
    r"(?:^|[:_-])(?:check|build|compile|package|assemble|lint|vet|clippy|verify|typecheck|analyze|all)(?:$|[:_A-Z-])"
)
_CHECK_SCRIPT = re.compile(r"(?:run[_-]?)?(?:check|lint|build|verify|ci)(?:\.\w+)?")
_TEST_SCRIPT = re.compile(r"(?:run[_-]?)?tests?(?:[_-][\w-]+)?(?:\.\w+)?|[\w-]+[._-](?:test|spec)\.\w+")
_INTERPRETER = re.compile(
    r"(?:python|pypy|py|node|tsx|ts-node|ruby|php|perl|sh|bash|zsh|pwsh|powershell|coverage)[\d.]*"
)
_ASKS_ABOUT_ITSELF = ("--version", "--help", "--collect-only", "--co", "--listTests", "--dry-run")

_READERS = _names(
    "[ [[ : awk basename cat cd cmp column cut date df diff dir dirname du echo egrep exit export false file find"
    " findstr grep head jq ls nl popd printf pushd pwd realpath rg sed set sleep sort stat tail test tr tree true"
    " type uniq wc where which write-output write-host out-string out-null"
)
_READING_CMDLET = re.compile(r"(?:get|select|where|sort|measure|format)-\w+|test-path|set-location")
_READING_GIT = _names("blame diff grep log ls-files rev-parse show status")
# The reader lists what these start as commands of their own.
_WRAPPERS = _names("sudo env nice timeout time command nohup xargs npx pnpx bunx uvx cmd")
_CHORES = _names(
    "mkdir rmdir touch chmod chown ln kill pkill ps pip pip3 uv poetry apt apt-get brew conda gh source . black"
    " prettier gofmt isort rustfmt new-item"
)
_CHORE_TASKS = _names("install i ci add remove uninstall update fmt format clean mod")
_DISCARDED = _names("/dev/null /dev/stdout /dev/stderr nul")


class ClassifiedCommand(Struct, frozen=True):
    """One simple command."""

    role: Role
    name: str = ""  # of the program
    args: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()  # as the command line gives them

    @property
    def is_check(self) -> bool:
        return self.role in ("test", "check")


@lru_cache(maxsize=1024)
def parts_of(text: str, language: Language = "bash") -> tuple[ClassifiedCommand, ...]:
    """Return the simple commands in running order. Text that cannot be read counts as an unknown program."""
    script = _read(text, language)
    if script is None:
        return (ClassifiedCommand("run"),)
    parts = [part for command in script.commands if (part := _part(command))]
    if script.unparsed:
        parts.append(ClassifiedCommand("run"))
    return tuple(parts)


def programs_in(text: str, language: Language = "bash") -> list[str]:
    """Return the programs that a command line names and would run, each once and in order."""
    script = _read(text, language)
    # A call in inline code, such as `shutil.rmtree`, is listed as the program that it resembles, which does not run.
    written = set(re.findall(r"[\w.+-]+", text))
    names = (name_of(command.written_as) for command in script.commands) if script else ()
    return [name for name in dict.fromkeys(names) if name in written]


def _read(text: str, language: Language) -> "Script | None":
    """Return the commands of a command line, or None if it is past a limit."""
    # Listing sessions imports this module, and must not wait for the parser to load.
    from dshw.shell.scope import Scope  # noqa: PLC0415
    from dshw.shell.script import Script  # noqa: PLC0415

    script = Script()
    try:
        script.read(text, Scope("powershell" if language == "powershell" else "posix", "/workspace", "/home/user"))
    except (PastLimitError, RecursionError):
        return None
    return script


def _part(command: ShellCommand) -> ClassifiedCommand | None:
    if command.program in _WRAPPERS or (command.code is not None and command.program in ("sh", "bash", "zsh", "pwsh")):
        return None
    if command.program in (">", ">>") and _DISCARDED.issuperset(command.args):
        return None
    if command.program in ("rm", "unlink", "remove-item"):
        return ClassifiedCommand("delete", command.program, paths=tuple(command.options().operands))
    if paths := _written(command):
        return ClassifiedCommand("write", command.program, paths=tuple(paths))
    role = _check_role(command.program, command) or _other_role(command)
    return ClassifiedCommand(role, command.program, tuple(command.args))


def _written(command: ShellCommand) -> list[str]:
    match command.program:
        case ">" | ">>" | "tee":
            return command.options().operands
        case "sed" | "perl" if (options := command.options(("-e", "-f"))).has("-i", "--in-place"):
            return options.operands if options.has("-e", "-f") else options.operands[1:]
        case "cp" | "mv" | "copy-item" | "move-item":
            return command.options().operands[-1:]
        case "out-file" | "set-content" | "add-content" | "tee-object":
            named = command.parameters(("path", "filepath", "literalpath", "value", "encoding"))
            return named.values("path", "filepath", "literalpath") or named.operands[:1]
    return []


def _check_role(program: str, command: ShellCommand) -> Role | None:
    """`command` gives only the arguments, since `program` may be a module or a script that it runs."""
    if any(arg in _ASKS_ABOUT_ITSELF for arg in command.args):
        return None
    if program in _TEST_RUNNERS:
        return "test"
    if program in _CHECKERS:
        return None if command.args[:1] in (["format"], ["install"]) and "--check" not in command.args else "check"
    if program in _TASK_RUNNERS:
        return _task_role(program, command)
    if _INTERPRETER.fullmatch(program):
        return _interpreted_role(command)
    if program == "cmake":
        return "check" if "--build" in command.args else None
    if program == "test" and "/" not in command.written_as:  # the shell's own
        return None
    return "test" if _TEST_SCRIPT.fullmatch(program) else "check" if _CHECK_SCRIPT.fullmatch(program) else None


def _task_role(program: str, command: ShellCommand) -> Role | None:
    words = [
        word for word in command.options(_VALUED).operands if not (word.isdigit() or "=" in word or word[:1] == "+")
    ]
    if program in ("make", "gmake") and not words:
        return "check"
    tasks = [word for word in words if word not in _BEFORE_A_TASK]
    if program not in ("make", "gmake", "mvn", "mvnw", "gradle", "gradlew"):  # which take several tasks
        tasks = tasks[:1]
    if any(map(_TEST_TASK.search, tasks)):
        return "test"
    return "check" if any(map(_CHECK_TASK.search, tasks)) else None


def _interpreted_role(command: ShellCommand) -> Role | None:
    if "--test" in command.args:
        return "test"
    for at, arg in enumerate(command.args):
        if arg in ("-c", "-e"):
            return None
        if not arg.startswith("-") and arg != "run" and command.args[at - 1 : at] not in (["-W"], ["-X"]):
            return _check_role(posixpath.basename(arg.replace("\\", "/")).lower(), command.after(at + 1))
    return None


def _other_role(command: ShellCommand) -> Role:
    program, args = command.program, command.args
    if program == "git":
        task = command.options(("-C", "-c"), leading=True).operands[:1]
        return "read" if _READING_GIT.intersection(task) and not command.options().has("--output") else "chore"
    if program in _READERS or _READING_CMDLET.fullmatch(program):
        writes = "-delete" in args or (program == "sort" and "-o" in args) or (program == "awk" and "-i" in args)
        return "chore" if writes else "read"
    task = [arg for arg in args if arg != "run"][:1] if program in _TASK_RUNNERS | _CHECKERS else []
    is_chore = program in _CHORES or _CHORE_TASKS.intersection(task) or args[:2] == ["-m", "pip"]
    only_lists = any(arg in args for arg in ("--version", "--collect-only", "--co", "--listTests"))
    return "chore" if is_chore or only_lists else "run"
