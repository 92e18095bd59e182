"""Finds what a command would start in its turn: `sudo rm`, `xargs rm`, `bash -c "rm"`, `ssh host rm`."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from dshw.shell import containers, outputs, runners
from dshw.shell.command import Printed, ShellCommand
from dshw.shell.listings import FIND_RUNS, found
from dshw.shell.placeholders import UNKNOWN
from dshw.shell.scope import Scope
from dshw.shell.words import LONGEST_PATH, join

if TYPE_CHECKING:
    from dshw.shell.script import Script

Launcher = Callable[["Script", ShellCommand, Scope], ShellCommand | None]

# Programs that run the rest of their arguments, with those of their options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group --chdir",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "nice": "-n --adjustment",
    "ionice": "-c -n",
    "timeout": "-s -k --signal --kill-after",
    "time": "-f -o",
    "exec": "-a",
    "stdbuf": "-i -o -e",
    "strace": "-o -e -s",
    "flock": "-w -E",
    "dotenv": "-e -f -v -c",
    "wsl": "-d -u --distribution --user --cd",
    "sshpass": "-p -f",
    **dict.fromkeys(
        ("command", "builtin", "nohup", "setsid", "busybox", "pkexec", "gsudo", "caffeinate", "unbuffer"), ""
    ),
    **dict.fromkeys(("taskset", "chrt", "chroot", "fakeroot", "cross-env", "call", "noglob", UNKNOWN), ""),
}
_OWN_OPERAND_FIRST = frozenset({"timeout", "flock", "taskset", "chrt", "chroot"})
# Project tools, with the subcommands by which each runs a program. Some need none.
_PROJECT_TOOLS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("uv", "poetry", "pipenv", "pdm", "conda", "pipx", "dotenvx"), ("run",)),
    **dict.fromkeys(("bundle", "npm", "pnpm", "yarn"), ("exec", "dlx")),
    **dict.fromkeys(("npx", "pnpx", "bunx", "uvx"), ()),
}
_PROJECT_VALUED = "--with --python -p -n --project --extra --package --from --filter -F -C --cwd --prefix -f"
_RUNS_BY_NAME = ("pnpm", "yarn")  # `yarn prisma` is `yarn exec prisma`, but `pnpm rm` removes a package
# Programs that set up credentials or tools, and run what follows `--`.
_PROVIDERS = ("aws-vault", "doppler", "infisical", "op", "mise")
_SETTING = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_VERSION = re.compile(r"(?<=\w)@[\w.^~-]+$")
_SSH_VALUED = [f"-{letter}" for letter in "bcDEeFIiJLlmOopQRSWw"]
_ELSEWHERE = "/home/remote"


def launcher_names() -> list[str]:
    """The programs that start another which their arguments name."""
    return sorted(_LAUNCHERS.keys() - {UNKNOWN})


def launch(script: "Script", command: ShellCommand, scope: Scope) -> ShellCommand | None:
    launcher = _LAUNCHERS.get(command.program) or runners.runner_of(command)
    if launcher is None:
        return None
    with script.budget.deeper():
        return launcher(script, command, scope)


def _wrapper(script: "Script", command: ShellCommand, scope: Scope) -> ShellCommand | None:
    options = command.options(_WRAPPERS[command.program].split(), leading=True)
    if command.program == "command" and options.has("-v", "-V"):
        return None
    if command.program == UNKNOWN and isinstance(command.written_as, Printed):
        command.code = command.written_as  # `$(curl …)` on its own runs what it fetched
    words = options.operands[command.program in _OWN_OPERAND_FIRST :]
    inner = scope if command.program in ("command", "builtin", "time") else scope.child()
    if command.program == "wsl":
        inner = scope.child("posix")
        words = [inner.with_home(word) for word in words]
    for folder in options.values("--chdir", "-C" if command.program == "env" else "-D"):
        inner.go_to(folder)
    while words and (setting := _SETTING.match(words[0])):
        inner.assign(setting[1], [setting[2]])
        words = words[1:]
    if not words and command.program == "sudo" and options.has("-s", "-i"):
        words = ["sh"]
    return script.run(["sh", *words] if words[:1] == ["-c"] else words, inner, command.stdin)


def _project_tool(script: "Script", command: ShellCommand, scope: Scope) -> ShellCommand | None:
    valued, subcommands = _PROJECT_VALUED.split(), _PROJECT_TOOLS[command.program]
    words = command.options(valued, leading=True).operands
    if words and words[0] in subcommands:
        words = command.after(len(command.args) - len(words) + 1).options(valued, leading=True).operands
    elif words and command.program in _RUNS_BY_NAME and words[0] not in ("rm", "unlink"):
        words = [f"node_modules/.bin/{words[0]}", *words[1:]]
    elif subcommands or not words:
        return None
    unversioned = [_VERSION.sub("", word) for word in words[:1]]
    return script.run([*unversioned, *words[1:]], scope.child(), command.stdin)


def _after_dashes(command: ShellCommand) -> list[str]:
    return command.args[command.args.index("--") + 1 :] if "--" in command.args else []


def _provider(script: "Script", command: ShellCommand, scope: Scope) -> ShellCommand | None:
    return script.run(_after_dashes(command), scope.child(), command.stdin)


def _xargs(script: "Script", command: ShellCommand, scope: Scope) -> ShellCommand | None:
    options = command.options(("-I", "-n", "-P", "-d", "-L", "-s", "-E", "-a", "-j", "--max-args"), leading=True)
    words, items = options.operands, outputs.lines(command.stdin)
    if ":::" in words:
        words, items = words[: words.index(":::")], words[words.index(":::") + 1 :]
    elif command.stdin and command.stdin.program in ("echo", outputs.LITERAL):
        items = [word for item in items for word in item.split()]
    mark = next(iter(options.values("-I")), "{}")
    if any(mark in word for word in words):
        return _for_each(script, words, mark, items, scope)
    return script.run([*(words or ["echo"]), *items], scope.child())


def _find(script: "Script", command: ShellCommand, scope: Scope) -> None:
    words: list[str] | None = None
    for arg in [*command.args, ";"]:
        if words is None:
            words = [] if arg in FIND_RUNS else None
        elif arg in (";", "+"):
            _for_each(script, words, "{}", found(command), scope)
            words = None
        else:
            words.append(arg)


def _for_each(script: "Script", words: list[str], mark: str, items: list[str], scope: Scope) -> ShellCommand | None:
    last = None
    for item in items:
        item = item[:LONGEST_PATH]
        last = script.run([word.replace(mark, item) if mark in word else word for word in words], scope.child())
    return last


def _ssh(script: "Script", command: ShellCommand, scope: Scope) -> None:
    host_at = len(command.args) - len(command.options(_SSH_VALUED, leading=True).operands)
    words = command.after(host_at + 1).options(_SSH_VALUED, leading=True).operands
    script.read(join(words, " ") or "sh", Scope("posix", _ELSEWHERE, _ELSEWHERE), command.stdin)


def _pod(script: "Script", command: ShellCommand, scope: Scope) -> ShellCommand | None:
    words = _after_dashes(command) if "exec" in command.args else []
    return script.run(words, containers.lasting(scope), command.stdin)


def _git(script: "Script", command: ShellCommand, scope: Scope) -> ShellCommand | None:
    if command.args[:2] != ["submodule", "foreach"]:
        return None
    words = command.after(2).options(leading=True).operands
    return script.read(join(words, " "), scope.child("posix"))


def _start_process(script: "Script", command: ShellCommand, scope: Scope) -> ShellCommand | None:
    options = command.parameters(("filepath", "argumentlist", "args", "verb", "workingdirectory", "windowstyle"))
    program, *rest = (options.values("filepath") + options.operands) or [""]
    arguments = [word for text in options.values("argumentlist", "args") + rest for word in text.split()]
    return script.run([program, *arguments], scope.child())


_LAUNCHERS: dict[str, Launcher] = {
    **dict.fromkeys(_WRAPPERS, _wrapper),
    **dict.fromkeys(_PROJECT_TOOLS, _project_tool),
    **dict.fromkeys(_PROVIDERS, _provider),
    **dict.fromkeys(("xargs", "parallel"), _xargs),
    **dict.fromkeys(("docker", "podman", "docker-compose"), containers.launch),
    **dict.fromkeys(("kubectl", "oc"), _pod),
    "find": _find,
    "git": _git,
    "ssh": _ssh,
    "start-process": _start_process,
}
