"""Looks up what a library's function does, or what one of its attributes holds."""

import re

from dshw.shell import outputs, paths
from dshw.shell.code import containers, files, processes, services
from dshw.shell.code.calls import CodeCall, Handler, Runtime, each, output_of
from dshw.shell.code.values import FETCH, PATH, Value, derived, either, filtered, holding, number, text
from dshw.shell.command import printed_by
from dshw.shell.placeholders import UNKNOWN
from dshw.shell.words import ABSENT

_SAME_MODULE = {
    **dict.fromkeys(("fs/promises", "fs.promises", "fs-extra", "graceful-fs"), "fs"),
    **dict.fromkeys(("path.posix", "path.win32"), "path"),
    **dict.fromkeys(("posixpath", "ntpath"), "os.path"),
    "stream/promises": "stream",
    "Path": PATH,
    "globalThis": "",
    "builtins": "",
}
_LONGEST_NAME = 200
_HOLDS_THE_SAME = frozenset({"stdin", "stdout", "text", "content", "data", "body", "raw", "buffer", "parsed", "hex"})
# A server's handlers run when a request comes, on values that the program's text does not show.
_SERVES = re.compile(r"\.(?:createServer|use|route)$|^(?:express|koa|fastify|hono|@koa/router)\b")


def named(name: str, runtime: Runtime) -> Value:
    """A module, or a global that the program has not set."""
    name = name.removeprefix("node:")
    name = _SAME_MODULE.get(name, name)
    return _known(name, runtime) or Value(name=name)


def _known(name: str, runtime: Runtime) -> Value | None:
    scope, argv = runtime.scope, runtime.argv
    match name:
        case "os.environ" | "process.env":
            dump = runtime.script.run(["env"], scope.child())
            return Value([printed_by(UNKNOWN, filter(None, [dump]))], processes.ENVIRONMENT)
        case "sys.argv":
            return Value(name=containers.ARGUMENTS, items=[text(word) for word in argv])
        case "process.argv":
            return Value(name=containers.ARGUMENTS, items=[text(word) for word in ["node", *argv[argv[0] == "-e" :]]])
        case "sys.stdin" | "process.stdin":
            return Value(outputs.substituted(runtime.stdin))
        case "sys.executable" | "process.execPath":
            return text(runtime.program)
        case "__file__" | "__filename" | "import.meta.url" | "import.meta.filename":
            return Value([scope.resolve(argv[0])])
        case "__dirname" | "import.meta.dirname":
            return files.parent(text(argv[0]), scope)
        case "os.sep" | "os.path.sep" | "path.sep":
            return text("/")
        case "os.curdir" | "os.pardir":
            return text("." if name == "os.curdir" else "..")
        case "os.userInfo.homedir" | "pwd.getpwuid.pw_dir":
            return text(scope.home)
        case "os.userInfo.username" | "pwd.getpwuid.pw_name":
            return text(paths.name_of(scope.home))
        case "process.pid":
            return number()
    return None


def attribute(value: Value, key: str, runtime: Runtime) -> Value:
    if found := value.fields.get(key):
        return Value(function=found.function, receiver=value) if found.function else found
    if key in ("default", "length"):
        return value if key == "default" else containers.length(value)
    if value.name == processes.ENVIRONMENT and key.isupper():
        return processes.variable(runtime.scope, key)
    if found := _part_of_a_path(value, key, runtime):
        return found
    name = f"{value.name[:_LONGEST_NAME]}.{key.removesuffix('Sync') or key}"
    name = _SAME_MODULE.get(name, name)
    texts = value.texts if key in _HOLDS_THE_SAME else derived([value]).texts
    return _known(name, runtime) or Value(texts, name, receiver=value)


def _part_of_a_path(value: Value, key: str, runtime: Runtime) -> Value | None:
    if value.name not in (PATH, files.FILE) and not any(word.endswith("*") for word in value.texts[:1]):
        return None
    match key:
        case "parent":
            return files.parent(value, runtime.scope)
        case "anchor" | "root":
            return files.as_path(["/"])
        case "parents":
            return files.ancestors(value, runtime.scope)
        case "name" | "path" if key == "path" or value.name == files.FILE or value.texts == [outputs.TEMPORARY]:
            return Value(value.texts)
        case "name" | "stem":
            return Value([paths.name_of(word).replace("**", "*") for word in value.texts])
    return None


def item(value: Value, index: Value, runtime: Runtime) -> Value:
    """`value[index]`"""
    key = index.constant if index.truth is not None else None
    if value.name == processes.ENVIRONMENT:
        return processes.variable(runtime.scope, key) if key else Value()
    if value.items is not None:
        if key is None or not containers.INDEX.fullmatch(key):
            return either(value.items)
        if -len(value.items) <= int(key) < len(value.items):
            return value.items[int(key)]
        return Value([ABSENT], truth=False) if value.name == containers.ARGUMENTS else either(value.items)
    if value.is_many:
        return filtered(either(value.members()))
    if key is None:
        return either(list(value.fields.values())) if value.fields else derived([value], value.name)
    return attribute(value, key, runtime) if key in value.fields or value.name else derived([value])


def call_library(call: CodeCall) -> Value:
    """Add what the call amounts to, and give its result."""
    handler = _FUNCTIONS.get(call.name) or services.handler_for(call)
    if handler is None and "." in call.name:
        handler = _METHODS.get(call.method)
    result = (handler and handler(call)) or derived(call.inputs, call.name)
    if call.method not in containers.TAKES_A_CALLBACK and not _SERVES.search(call.name):
        for callback in call.inputs[1:]:  # its last parameter is for the result, in any of the usual styles
            if callback.function and call.name.startswith(("net.", "tls.")):  # it uses the socket that is returned
                call.runtime.callbacks.append(callback)
            elif callback.function:
                call.runtime.call(callback, [result] * len(callback.function.definition.args.args))
    return result


def _import(call: CodeCall) -> Value:
    name = call.arg(0).constant or ""
    if name.startswith(("http://", "https://")) or call.arg(0).texts[:1] == [f"data:text/javascript,{UNKNOWN}"]:
        code = output_of(call.run(FETCH, name)) if name else holding(call.args)
        call.run(call.runtime.program, "-e", *code.texts)
    elif name.endswith(".json"):
        return files.contents(call, call.arg(0))
    elif name.startswith((".", "/")) and call.runtime.script.file_text(call.scope.resolve(name)) == UNKNOWN:
        call.run(call.runtime.program, name)  # it was written just now, perhaps from a download
    return named(name.partition(".")[0] if call.name == "__import__" else name, call.runtime)


_FUNCTIONS: dict[str, Handler] = {
    **containers.FUNCTIONS,
    **files.FUNCTIONS,
    **processes.FUNCTIONS,
    **services.FUNCTIONS,
    **each("require import __import__ importlib.import_module", _import),
    "module.createRequire": lambda _: Value(name="require"),
    "getattr": lambda call: attribute(call.arg(0), call.arg(1).constant or UNKNOWN, call.runtime),
}
_METHODS: dict[str, Handler] = containers.METHODS | files.METHODS | services.METHODS


def knows(function: str) -> bool:
    return function in _FUNCTIONS or function in ("os.environ", "os.path", "os.fork", "sys.argv")
