"""Library calls on texts and collections, and those that call a function which they are given."""

import ast
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from dshw.shell.budget import COMMAND_BYTES
from dshw.shell.code.calls import CodeCall, Handler, each
from dshw.shell.code.conditions import picking_outcomes
from dshw.shell.code.values import Value, concatenated, derived, either, filtered, holding, is_listed, number, text
from dshw.shell.placeholders import UNKNOWN

ARGUMENTS = "<arguments>"
INDEX = re.compile(r"-?[0-9]{1,9}")
_BRACES = re.compile(r"\{(\w*)[^{}]*\}")
_PERCENT = re.compile(r"%(?:\((\w+)\))?[-\d.]*[sdrf]")
_MOST_CALLS = 64
_TEXT_METHODS = {
    **{name: name for name in ("strip", "lstrip", "rstrip", "lower", "upper", "removeprefix", "removesuffix")},
    "trim": "strip",
    "trimEnd": "rstrip",
    "toLowerCase": "lower",
    "toUpperCase": "upper",
}
# Their handlers decide what the function that they are given is called with.
TAKES_A_CALLBACK = frozenset(
    {
        "map",
        "forEach",
        "flatMap",
        "imap",
        "filter",
        "then",
        "submit",
        "register",
        "to_thread",
        "Thread",
        "Process",
        "partial",
    }
)


def formatted(template: Value, values: list[Value], named: dict[str, Value], *, percent: bool = False) -> Value:
    def pieces(word: str) -> Iterator[Value]:
        waiting = iter(values)
        for at, piece in enumerate((_PERCENT if percent else _BRACES).split(word)):
            if at % 2 == 0:
                yield text(piece)
            elif piece and piece.isdecimal():
                yield next(iter(values[int(piece[:9]) :]), Value())
            else:
                yield named.get(piece, Value()) if piece else next(waiting, Value())

    return either([concatenated(list(pieces(word))) for word in template.texts])


def grouped(members: list[Value]) -> list[Value]:
    """The values with which to read a loop's body. One pass covers all plain texts."""
    plain = [member for member in members if member.is_plain]
    others = [member for member in members if not member.is_plain]
    rest = [either(group) for group in (others[_MOST_CALLS:], plain) if group]
    return others[:_MOST_CALLS] + rest


def collected(members: list[Value]) -> Value:
    """A collection of unknown length."""
    if all(member.is_plain for member in members):
        return replace(either(members), is_many=True, truth=None)
    return Value(items=members)


def _join(call: CodeCall) -> Value:
    is_python = call.runtime.program == "python"
    separator, parts = (call.receiver, call.arg(0)) if is_python else (call.arg(0), call.receiver)
    if parts.items is None:
        return Value(parts.texts) if parts.is_many else holding([parts])
    return concatenated([piece for item in parts.items for piece in (separator, item)][1:])


def _split(call: CodeCall) -> Value | None:
    whole = call.receiver.constant
    if any(map(is_listed, call.receiver.texts)) and call.arg(0).constant in (None, "\n", "\0"):
        return replace(call.receiver, is_many=True)  # the output of `find`, say
    if whole is None or call.receiver.truth is None or (call.args and not call.arg(0).constant):
        return None
    split, most = whole.rsplit if call.method == "rsplit" else whole.split, call.arg(1).constant or ""
    return Value(items=[text(word) for word in split(call.arg(0).constant, int(most[:9]) if most.isdecimal() else -1)])


def _split_as_shell(call: CodeCall) -> Value | None:
    try:
        return either([Value(items=[text(word) for word in shlex.split(line)]) for line in call.arg(0).texts])
    except ValueError:
        return None


def _replace(call: CodeCall) -> Value:
    old, new = call.arg(0).constant, call.arg(1).constant
    whole = "".join(call.receiver.texts)
    if not old or new is None or UNKNOWN in whole or whole.count(old) * len(new) > COMMAND_BYTES:
        return holding([call.receiver])
    return Value([word.replace(old, new) for word in call.receiver.texts])


def _text_method(call: CodeCall) -> Value | None:
    """One that Python's own `str` can work out."""
    given = [arg.constant for arg in call.args]
    if None in given or len(given) > 1:
        return None
    method = getattr(str, _TEXT_METHODS[call.method])
    try:
        return Value([word if UNKNOWN in word else method(word, *given) for word in call.receiver.texts])
    except TypeError:
        return None


def _add(call: CodeCall) -> None:
    added = (
        call.arg(0).members() if call.method == "extend" else call.args[-1:] if call.method == "insert" else call.args
    )
    if call.receiver.items is not None:
        call.runtime.script.budget.spend(len(added))
        call.receiver.items = [*call.receiver.items, *added]
    elif call.receiver.is_many:
        call.receiver.texts = either([call.receiver, *added]).texts
    elif call.receiver.constant is None:  # a form or a buffer
        call.receiver.texts = holding([call.receiver, *added]).texts


def _one_member(call: CodeCall) -> Value | None:
    is_list = call.receiver.items is not None or call.receiver.is_many
    return filtered(either(call.receiver.members())) if is_list else _get(call)


def _update(call: CodeCall) -> None:
    call.receiver.fields.update(call.arg(0).fields | call.keywords)


def _partial(call: CodeCall) -> Value:
    """The function itself, unless arguments are bound before those that it will be called with."""
    return call.arg(0) if len(call.args) == 1 else _call_later(call)


def length(value: Value) -> Value:
    """Known only of the program's arguments. Any other list may have grown in a branch or a loop."""
    return text(str(len(value.items))) if value.name == ARGUMENTS and value.items else number()


def _get(call: CodeCall) -> Value | None:
    return call.receiver.fields.get(call.arg(0).constant or "")


def _table(call: CodeCall) -> Value:
    return call.arg(0) if call.name.startswith("Object.") else call.receiver


def _entries(call: CodeCall) -> Value:
    pairs = [Value(items=[text(key), value]) for key, value in _table(call).fields.items()]
    return Value(items=pairs) if pairs else holding([_table(call)])


def _values(call: CodeCall) -> Value:
    return Value(items=list(fields.values())) if (fields := _table(call).fields) else derived([_table(call)])


def _dictionary(call: CodeCall) -> Value:
    return Value(call.arg(0).texts, "dict", fields=call.arg(0).fields | call.keywords)


def _collection(call: CodeCall) -> Value:
    return replace(call.args[0], truth=None) if call.args else Value(items=[])


def _callback_and_members(call: CodeCall) -> tuple[Value, list[Value]]:
    collection = call.args[1] if len(call.args) > 1 and call.runtime.program == "python" else call.receiver
    return call.arg(0), grouped(collection.members())


def _map(call: CodeCall) -> Value:
    callback, members = _callback_and_members(call)
    return collected([call.runtime.call(callback, [member, number()]) for member in members])


def _filter(call: CodeCall) -> Value:
    callback, members = _callback_and_members(call)
    if callback.function is None:  # a library's own `filter`, unless it is on a list
        if call.name != "filter" and call.receiver.items is None and not call.receiver.is_many:
            return derived(call.inputs, call.name)
        return collected(members)
    last = callback.function.definition.body[-1:]
    spares = any(isinstance(end, ast.Return) and end.value and True not in picking_outcomes(end.value) for end in last)
    return collected(members if spares else [filtered(member) for member in members])


def _call_later(call: CodeCall) -> Value:
    """`executor.submit(function, *arguments)` and its like."""
    return call.runtime.call(call.arg(0), call.args[1:], call.keywords)


def _thread(call: CodeCall) -> None:
    call.runtime.call(call.option("target") or Value(), (call.option("args") or Value()).items or [])


def _slice(call: CodeCall) -> Value:
    return sliced(
        call.receiver, call.arg(0).constant, call.arg(1).texts[0] if len(call.args) > 1 and call.arg(1).texts else None
    )


def _holds_its_arguments(call: CodeCall) -> Value:
    return holding(call.inputs, call.name)


FUNCTIONS: dict[str, Handler] = {
    **each("str String bytes compile shlex.quote textwrap.dedent util.promisify", lambda call: call.arg(0)),
    **each("Promise.resolve Promise.all Object.freeze asyncio.run contextlib.closing", lambda call: call.arg(0)),
    **each("list tuple set frozenset sorted reversed iter Set Array.from tqdm.tqdm", _collection),
    **each("next max min", lambda call: filtered(either(call.arg(0).members()))),
    **each("int float round range Number parseInt os.getpid Date Date.now Math.random", lambda _: number()),
    **each("time.time time.time_ns uuid.uuid4 uuid.uuid1 crypto.randomUUID random.randint", lambda _: number()),
    **each("json.dumps json.load json.loads JSON.stringify JSON.parse yaml.safe_load repr", _holds_its_arguments),
    **each(
        "base64.b64encode base64.urlsafe_b64encode btoa gzip.compress zlib.compress zlib.gzip", _holds_its_arguments
    ),
    **each("urllib.parse.urlencode urllib.parse.quote encodeURIComponent URLSearchParams", _holds_its_arguments),
    **each("io.BytesIO io.StringIO Buffer.from Buffer.concat Blob File", _holds_its_arguments),
    **each("atexit.register asyncio.to_thread", _call_later),
    **each("threading.Thread multiprocessing.Process", _thread),
    "enumerate": lambda call: Value(items=[Value(items=[number(), each]) for each in grouped(call.arg(0).members())]),
    **each(
        "zip itertools.product", lambda call: Value(items=[Value(items=[either(arg.members()) for arg in call.args])])
    ),
    "itertools.chain": lambda call: collected([member for arg in call.args for member in arg.members()]),
    "dict": _dictionary,
    "len": lambda call: length(call.arg(0)),
    "functools.partial": _partial,
    "shlex.split": _split_as_shell,
    "shlex.join": lambda call: concatenated([piece for item in call.arg(0).members() for piece in (item, text(" "))]),
    "map": _map,
    "filter": _filter,
}
METHODS: dict[str, Handler] = {
    **each("read readlines getvalue encode decode toString text json copy sort flat catch", lambda call: call.receiver),
    **dict.fromkeys(_TEXT_METHODS, _text_method),
    **each("split rsplit splitlines", _split),
    **each("replace replaceAll", _replace),
    **each("append push add extend insert set add_field write", _add),
    **each("items entries", _entries),
    **each("map forEach flatMap imap", _map),
    **each("strftime isoformat toISOString getTime hexdigest zfill padStart", lambda _: number()),
    "format": lambda call: formatted(call.receiver, call.args, call.keywords),
    "join": _join,
    **each("pop shift at find", _one_member),
    "get": _get,
    "update": _update,
    "values": _values,
    "filter": _filter,
    **each("slice substring", _slice),
    "then": lambda call: call.runtime.call(call.arg(0), [call.receiver]),
    "submit": _call_later,
}


def sliced(value: Value, start: str | None, stop: str | None) -> Value:
    """`value[start:stop]`. A `stop` of None is the end."""
    is_known = all(INDEX.fullmatch(bound or "") for bound in (start, stop or "0"))
    bounds = slice(int(start or 0), int(stop) if stop else None) if is_known else None
    if value.items is not None:
        return (
            Value(name=value.name, items=value.items[bounds]) if bounds and stop is None else Value(items=value.items)
        )
    if value.is_many:
        return filtered(value)
    if value.constant == "0":  # part of a random name
        return value
    if bounds and not any(UNKNOWN in word or is_listed(word) for word in value.texts):
        return Value([word[bounds] for word in value.texts])
    return holding([value]) if start == "0" else derived([value])
