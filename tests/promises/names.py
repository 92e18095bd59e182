"""Every name that a script, a config file or an agent may depend on, one to a line."""

import inspect
import re

import click
import msgspec

import dshw
from dshw.guard.rules.loading import builtin_rules
from dshw.guard.rules.rule import Exemption, Rule
from dshw.sessions import filters
from dshw.settings import Config
from dshw_tui.cli import root
from dshw_tui.findings.text.marks import KINDS
from dshw_tui.keys import VERBS
from tests.promises.outputs import json_fields
from tests.tools.codes import messages_by_code
from tests.tools.references import every_tool

# The library. Any other attribute of these classes is internal.
API = {
    "Home": "__init__ path sessions trace follow findings changes usage search compare",
    "Session": """id format cwd parent kind title label name status created_ms updated_ms log turns steps tool_calls
        tool_errors llm_ms tool_ms models tools input_tokens cache_read_tokens output_tokens reasoning_tokens cost_usd
        partial harness_refuses repaired_as problems own inherited subagents with_subagents""",
    "Trace": "session spans time start_ms end_ms span",
    "Span": """id parent kind name start_ms end_ms duration_ms status seq detail outcome turn step call_id exit_code
        first_token_ms session spend problems""",
    "TimeSplit": "wall_ms held_ms approval_ms retry_ms compaction_ms tool_ms model_ms idle_ms other_ms",
    "Spend": "usd cny priced_usd usage requests unpriced unmetered estimated",
    "Usage": "input cache_read cache_write output reasoning prompt total",
    "Finding": "kind severity seq message cost_usd estimated is_serious",
    "Changes": "files commands partial",
    "ChangedFile": "path added removed",
    "CommandRun": "text status exit_code",
    "UsageReport": "rows total",
    "UsageRow": "key name spend cost_usd partial",
    "SearchHit": "session seq time_ms part tool snippet",
    "Comparison": "first_difference setup_differences",
    "Problem": "code message",
    "DshwError": "code",
}
_LITERAL = re.compile(r"Literal\[(.*?)]")


def promised(home):
    """`home` is a folder to make."""
    return {
        *_library(),
        *_commands(root, "command dshw"),
        *json_fields(home),
        *_tools(),
        *_keys("config ", msgspec.json.schema(Config)),
        *_keys("guard-rules rules[].", msgspec.json.schema(Rule)),
        *_keys("guard-rules exempt[].", msgspec.json.schema(Exemption)),
        *(f"rule {rule.id}" for rule in builtin_rules()),
        *(f"finding {kind}" for kind in KINDS),
        *(f"filter is:{state}" for state in (*filters._STATES, "problem")),
        *(f"action {verb}" for verb in VERBS),
        *(f"code {code}" for code in messages_by_code()),
    }


def _library():
    """A parameter or a choice has a line of its own, so that adding one drops no line."""
    yield f"api DshwError.problem: {type(dshw.DshwError('code', 'Text.').problem).__name__}"  # only an instance has it
    for name, members in API.items():
        owner = getattr(dshw, name)
        for member in members.split():
            value, title = getattr(owner, member), f"api {name}.{member}"
            if inspect.isfunction(value):
                _, *parameters = (signature := inspect.signature(value)).parameters.values()
                for at, each in enumerate(parameters):
                    place = "*" if each.kind == each.KEYWORD_ONLY else at
                    default = "" if each.default is each.empty else f" = {each.default!r}"
                    yield f"{title}({place}) {each.name}: {_plain(each.annotation)}{default}"
                annotation = signature.return_annotation
            elif isinstance(value, property):
                annotation = value.fget.__annotations__["return"]
            else:
                annotation = owner.__annotations__[member]
            written = _plain(annotation)
            choices = _LITERAL.fullmatch(written)
            yield from (f"{title} = {each}" for each in choices[1].split(", ")) if choices else [f"{title}: {written}"]


def _plain(annotation):
    """The same on every version of Python, and whichever module holds the class."""
    return re.sub(
        r"\b(?:[a-z_]+\.)+(?=[A-Z])|['\"]",
        "",
        re.sub(r"ForwardRef\((.*?)\)", r"\1", inspect.formatannotation(annotation)),
    )


def _commands(command, path):
    yield path
    for param in command.params:
        options = [*param.opts, *param.secondary_opts] if isinstance(param, click.Option) else []
        yield from (f"{path} {option}" for option in options)
        yield from (f"{path} {param.opts[-1]} = {choice}" for choice in getattr(param.type, "choices", ()))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from _commands(command.get_command(context, name), f"{path} {name}")


def _tools():
    for tool in every_tool():
        yield f"tool {tool['name']}"
        yield from _keys(f"tool {tool['name']} ", tool["parameters"])


def _keys(prefix, schema):
    """Each key of a JSON schema, and each of its choices."""

    def walk(path, node):
        node = schema["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        yield from (f"{prefix}{path} = {choice}" for choice in node.get("enum", ()))
        for name, inner in node.get("properties", {}).items():
            yield prefix + (key := f"{path}.{name}".removeprefix("."))
            yield from walk(key, inner)
        for member in node.get("anyOf", ()):
            yield from walk(path, member)
        for keyword, mark in (("items", "[]"), ("additionalProperties", ".*")):
            if isinstance(node.get(keyword), dict):
                yield from walk(path + mark, node[keyword])

    return walk("", schema)
