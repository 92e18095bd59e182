"""Library calls that start a program, run text as code, or read the program's arguments and environment."""

from collections.abc import Iterator

from dshw.shell import paths
from dshw.shell.code.calls import CodeCall, Handler, as_input, each, output_of
from dshw.shell.code.values import Value, derived, either, nothing, text
from dshw.shell.command import ShellCommand
from dshw.shell.placeholders import UNKNOWN
from dshw.shell.scope import Scope
from dshw.shell.words import join

PROCESS, ENVIRONMENT, PARSER = "<process>", "<environment>", "argparse.ArgumentParser"


def variable(scope: Scope, name: str) -> Value:
    """An environment variable. Windows sets some for every process, whichever shell started it."""
    if (words := scope.value(name)) == [UNKNOWN] and paths.on_windows(scope.home):
        words = scope.child("cmd").value(name)
    return Value(words)


def _get_variable(call: CodeCall) -> Value:
    name = call.arg(0).constant
    found = variable(call.scope, name) if name else Value()
    if found.texts != [UNKNOWN] or len(call.args) < 2:
        return found
    return call.args[1] if call.runtime.script.takes_default_for(name or "") else either([found, call.args[1]])


def _start(call: CodeCall, commands: list[list[str]]) -> Value:
    scope, given = call.scope.child(), call.option("input", "stdin")
    if (folder := call.option("cwd")) and folder.texts:
        scope.go_to(folder.texts[0])
    last: ShellCommand | None = None
    for words in commands:
        last = call.runtime.script.run(words, scope.child(), as_input(given) if given else None)
    return output_of(last, PROCESS)


def _through_shell(call: CodeCall, lines: list[str]) -> Value:
    shell = ["cmd", "/c"] if paths.on_windows(call.scope.cwd) else ["sh", "-c"]
    return _start(call, [[*shell, line] for line in lines])


def _command_line(call: CodeCall) -> Value:
    return _through_shell(call, call.arg(0, "cmd", "command").texts)


def _subprocess(call: CodeCall) -> Value:
    given = call.arg(0, "args")
    if given.items is None:  # without a shell such a line fails, but what was meant is plain
        return _through_shell(call, given.texts)
    return _through_shell(call, [join(given.words(), " ")]) if call.is_on("shell") else _start(call, [given.words()])


def _spawn(call: CodeCall) -> Value:
    """The program comes first, and its arguments follow one by one or in a list."""
    given = [arg for arg in call.args if arg.function is None and not arg.fields]
    words = [word for arg in given for word in arg.words()]
    return _through_shell(call, [join(words, " ")]) if call.is_on("shell") else _start(call, [words])


def _replace_process(call: CodeCall) -> Value:
    """`os.execvp(program, argv)`, where `argv` starts with the program's name again."""
    words = [word for arg in call.args[call.method.startswith("spawn") :] for word in arg.words()]  # after the mode
    return _start(call, [words[:1] + words[2:]])


def _feed(call: CodeCall) -> Value:
    """Input for a program that was started earlier."""
    if given := call.option("input") or next(iter(call.args), None):
        for command in call.receiver.origins():
            call.run(command.program, *command.args, stdin=as_input(given))
    return Value(items=[Value(call.receiver.texts), Value()])


def _git(call: CodeCall) -> Value:
    """GitPython, whose `repo.git.reset("--hard")` is `git reset --hard`."""
    options = [f"{'-' if len(name) == 1 else '--'}{name.replace('_', '-')}" for name in call.keywords]
    return _start(call, [["git", call.method, *options, *(word for arg in call.args for word in arg.words())]])


def _evaluate(call: CodeCall) -> None:
    code = call.args[-1] if call.name == "Function" and call.args else call.arg(0)
    for source in code.texts:
        call.run(call.runtime.program, "-c" if call.runtime.program == "python" else "-e", source)


def _unpickle(call: CodeCall) -> None:
    """Loading a pickle runs whatever it names."""
    call.run("python", "-c", *derived(call.args[:1]).texts)


def _add_argument(call: CodeCall) -> None:
    call.receiver.items = [*(call.receiver.items or []), Value(items=call.args, fields=call.keywords)]


def _parse_arguments(call: CodeCall) -> Value | None:
    declared = call.receiver.items or []
    if call.args or "subcommands" in call.receiver.fields or any("nargs" in each.fields for each in declared):
        return None
    return Value(fields=dict(_parsed(declared, call.runtime.argv[1:])))


def _parsed(declared: list[Value], argv: list[str]) -> Iterator[tuple[str, Value]]:
    valued = [flag for each in declared if "action" not in each.fields for flag in each.words() if flag.startswith("-")]
    options = ShellCommand("", argv, "", "posix").options(valued)
    operands = iter(options.operands)
    for argument in declared:
        flags, settings = argument.words() or [""], argument.fields
        key = (settings.get("dest", Value()).constant or max(flags, key=len)).lstrip("-").replace("-", "_")
        if not flags[0].startswith("-"):
            yield key, text(next(operands, UNKNOWN))
        elif "action" in settings:
            is_switch = settings["action"].constant == "store_true" and UNKNOWN not in "".join(argv)
            yield key, Value(truth=options.has(*flags) if is_switch else None)
        elif given := options.values(*flags):
            yield key, Value(given[-1:])
        else:
            default = settings.get("default", nothing())
            yield key, either([default, Value()]) if UNKNOWN in options.operands else default


FUNCTIONS: dict[str, Handler] = {
    **each(
        "os.system os.popen subprocess.getoutput subprocess.getstatusoutput pexpect.run pexpect.spawn", _command_line
    ),
    **each("asyncio.create_subprocess_shell child_process.exec shelljs.exec execa.execaCommand", _command_line),
    **each("$ zx.$ Bun.$ bun.$ execa.$", _command_line),
    **each(
        "subprocess.run subprocess.call subprocess.check_call subprocess.check_output subprocess.Popen", _subprocess
    ),
    **each("child_process.spawn child_process.execFile execa execa.execa Bun.spawn", _spawn),
    **each("os.execv os.execvp os.execl os.execlp os.spawnv os.spawnvp os.spawnl os.spawnlp", _replace_process),
    **each("exec eval Function vm.runInThisContext vm.runInNewContext vm.runInContext vm.Script", _evaluate),
    **each(f"os.getenv Deno.env.get {ENVIRONMENT}.get", _get_variable),
    **each(f"{PARSER}.add_argument_group {PARSER}.add_mutually_exclusive_group", lambda call: call.receiver),
    **each(f"{PROCESS}.communicate {PROCESS}.stdin.write {PROCESS}.stdin.end", _feed),
    **{f"git.Repo.git.{verb}": _git for verb in ("reset", "clean", "checkout", "restore", "push", "branch", "stash")},
    **each("pickle.load pickle.loads dill.load dill.loads", _unpickle),
    "asyncio.create_subprocess_exec": _spawn,
    "shelljs.rm": lambda call: _start(call, [["rm", *(word for arg in call.args for word in arg.words())]]),
    "runpy.run_path": lambda call: _start(call, [["python", word] for word in call.arg(0).texts]),
    f"{PARSER}.add_argument": _add_argument,
    f"{PARSER}.add_subparsers": lambda call: call.receiver.fields.update(subcommands=Value()),
    f"{PARSER}.parse_args": _parse_arguments,
}
