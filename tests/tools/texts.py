"""Extracts every text for people from the source, for the catalogs."""

import ast
import re
from collections import defaultdict
from functools import cache
from io import BytesIO

from babel.messages import Catalog
from babel.messages.extract import extract

from dshw.capabilities.entry import TYPES
from dshw.guard.rules.catastrophes import CATASTROPHES
from dshw.guard.rules.loading import builtin_rules
from dshw.guard.rules.rule import RuleVerdict
from dshw.judge.presets import PRESETS
from tests.support.paths import ROOT

PACKAGES = (ROOT / "tui" / "dshw_tui", ROOT / "core" / "dshw")
KEYWORDS = {"t": (1,), "tn": (1, 2)}
# Those of click's own texts that our commands can lead to. A pair is a singular and its plural.
CLICK_TEXTS = (
    "Usage:",
    "Options",
    "Commands",
    "required",
    "Error: {message}",
    "Try '{command} {option}' for help.",
    "No such option {name!r}.",
    "No such command {name!r}.",
    "Missing command.",
    "Missing argument",
    "Missing option",
    "Option {name!r} does not take a value.",
    "Argument {name!r} takes {nargs} values.",
    "Invalid value: {message}",
    "Invalid value for {param_hint}: {message}",
    "Choose from:\n\t{choices}",
    "{value!r} is not a valid {number_type}.",
    "{value} is not in the range {range}.",
    "{name} {filename!r} does not exist.",
    "{name} {filename!r} is a file.",
    "{name} {filename!r} is a directory.",
    "{name} {filename!r} is not readable.",
    "Show this message and exit.",
    "Show the version and exit.",
    ("Did you mean {possibility}?", "(Did you mean one of: {possibilities}?)"),
    ("Got unexpected extra argument ({args})", "Got unexpected extra arguments ({args})"),
    ("Option {name!r} requires an argument.", "Option {name!r} requires {nargs} arguments."),
    ("{value!r} is not {choice}.", "{value!r} is not one of {choices}."),
    ("{value!r} does not match the format {format}.", "{value!r} does not match the formats {formats}."),
)
# What the system and SQLite most often give as a problem's `why`.
SYSTEM_REASONS = (
    "No such file or directory",
    "Permission denied",
    "Operation not permitted",
    "Is a directory",
    "Not a directory",
    "File exists",
    "File name too long",
    "No space left on device",
    "Read-only file system",
    "attempt to write a readonly database",
    "database is locked",
    "database or disk is full",
    "file is not a database",
    "unable to open database file",
)

_parse = cache(ast.parse)


class UnreadableError(Exception):
    """A template is made in a way that no translation could match, or that this module cannot follow."""


@cache
def survey():
    """Return a Babel catalog of every text, and the places whose template could not be read."""
    sources = {path: path.read_bytes() for package in PACKAGES for path in sorted(package.rglob("*.py"))}
    takers = _template_takers(map(_parse, sources.values()))
    texts, unreadable = Catalog(), []
    for path, source in sources.items():
        place = path.relative_to(ROOT).as_posix()
        options = {"takers": takers, "place": place, "unreadable": unreadable}
        for _, text, _, _ in extract(extract_templates, BytesIO(source), KEYWORDS, options=options):
            texts.add(text, locations=[(place, None)])
    for kind, listed in _texts_in_data().items():
        for text in filter(None, listed):
            texts.add(text, auto_comments=[kind])
    _parse.cache_clear()
    return texts, unreadable


def _texts_in_data():
    """Return the texts that no call marks, under a comment for the translator."""
    rules = [*builtin_rules(), *CATASTROPHES, RuleVerdict()]
    return {
        "A rule of the guard": [text for rule in rules for text in (rule.reason, getattr(rule, "instead", ""))],
        "A type of capability": TYPES,
        "A criterion of the judge": [criterion.name for preset in PRESETS.values() for criterion in preset],
        "An error of the system or of SQLite": SYSTEM_REASONS,
        "A text of click": CLICK_TEXTS,
    }


def extract_templates(file, keywords, comment_tags, options):
    """A Babel extraction method. Unlike Babel's own for Python, it follows a template through variables and tables."""
    module = _parse(file.read())
    for call, scope in sorted(calls_in(module, module), key=lambda each: (each[0].lineno, each[0].col_offset)):
        try:
            for text in _texts_in(call, [scope, module], options["takers"]):
                if isinstance(text, tuple):
                    yield call.lineno, "tn", text, []
                elif _has_words(text):
                    yield call.lineno, "t", text, []
        except UnreadableError:
            options["unreadable"].append(f"{options['place']}:{call.lineno}: {ast.unparse(call)[:100]}")


def _has_words(text):
    """Punctuation counts too, since Chinese has its own."""
    return bool(re.sub(r"{.*?}|\s", "", text))


def _template_takers(modules):
    """The functions and classes that take a problem's `template`, each with that parameter's position."""
    takers, heirs = {}, defaultdict(list)
    for node in (node for module in modules for node in ast.walk(module)):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            takers |= _taker(node.name, _parameters(node))
        elif isinstance(node, ast.ClassDef):
            made = next((each for each in node.body if getattr(each, "name", "") == "__init__"), None)
            fields = [(each.target.id, each.annotation) for each in node.body if isinstance(each, ast.AnnAssign)]
            takers |= _taker(node.name, _parameters(made) if made else fields)
            for base in [] if made else node.bases:
                heirs[ast.unparse(base)].append(node.name)
    waiting = list(takers)
    for name in waiting:
        takers |= dict.fromkeys(heirs[name], takers[name])
        waiting += heirs[name]
    return takers


def _parameters(function):
    listed = (*function.args.posonlyargs, *function.args.args)
    return [(each.arg, each.annotation) for each in listed if each.arg not in ("self", "cls")]


def _taker(name, parameters):
    """A plugin's template is something else. A problem's is a string that follows a code."""
    names = [each for each, _ in parameters]
    is_one = "template" in names and "code" in names[: names.index("template")]
    return {name: names.index("template")} if is_one else {}


def calls_in(node, scope):
    """Yield each call under `node`, with the function or module that it stands in."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Call):
            yield child, scope
        yield from calls_in(child, child if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef) else scope)


def _texts_in(call, scopes, takers):
    callee = _branches(call.func)[0]
    name = getattr(callee, "id", None) or getattr(callee, "attr", None)
    if name in ("t", "later") and call.args:
        # What is not written in place was marked with `later`, or is a problem's template.
        if any(isinstance(each, ast.JoinedStr | ast.BinOp) for each in _branches(call.args[0])):
            raise UnreadableError
        return [each.value for each in _branches(call.args[0]) if isinstance(each, ast.Constant)]
    if name == "tn":
        if not all(isinstance(each, ast.Constant) for each in call.args[:2]):
            raise UnreadableError
        return [(call.args[0].value, call.args[1].value)]
    if name in takers and name != "__init__" and len(call.args) > takers[name]:
        return list(strings_of(call.args[takers[name]], scopes))
    return []


def _branches(node):
    if isinstance(node, ast.IfExp):
        return [*_branches(node.body), *_branches(node.orelse)]
    if isinstance(node, ast.BoolOp):
        return [branch for each in node.values for branch in _branches(each)]
    return [node]


def strings_of(expression, scopes):
    """Every string that the expression can stand for, through variables and tables."""
    for node in _branches(expression):
        match node:
            case ast.Constant(str(text)):
                yield text
            case ast.Attribute(attr="template") | ast.Name("template") if not _assigned(node, scopes):
                pass  # handed on, and found where it was written
            case ast.Call(ast.Name("later")):
                pass
            case ast.Name() if values := _assigned(node, scopes):
                for value in values:
                    yield from strings_of(value, scopes)
            case ast.Subscript(table) | ast.Call(ast.Attribute(table, "get")):
                yield from strings_of(table, scopes)
                for default in getattr(node, "args", [])[1:]:
                    yield from strings_of(default, scopes)
            case ast.Dict(values=values):
                for value in values:
                    yield from strings_of(value, scopes)
            case _:
                raise UnreadableError


def _assigned(name, scopes):
    """What the nearest scope assigns to the name."""
    for scope in scopes if isinstance(name, ast.Name) else []:
        nodes = scope.body if isinstance(scope, ast.Module) else ast.walk(scope)
        if values := [
            value for node in nodes for target, value in _pairs(node) if getattr(target, "id", "") == name.id
        ]:
            return values
    return []


def _pairs(node):
    match node:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
            return list(zip(targets, values, strict=False))
        case ast.Assign([target], value) | ast.AnnAssign(target, _, value) | ast.NamedExpr(target, value):
            return [(target, value)]
    return []
