"""Writes the lists in `docs/reference`, and `config.example.yaml`, from the code: `poe references`."""

import html
import json

import click
import msgspec
from msgspec import inspect

from dshw.base.text import one_line
from dshw.guard.rules.loading import builtin_rules
from dshw.harness.tool_table import ToolTable
from dshw.migrate import conversions
from dshw.migrate.table import PLUGINS
from dshw.settings import Config
from dshw.setup.yaml_edit import one_line as one_line_of_yaml
from dshw_tui.cli import root
from dshw_tui.keys import ACTIONS, VERBS
from dshw_tui.text.i18n import t, use_language
from tests.support.manual import ROOT
from tests.tools.codes import messages_by_code
from tests.tools.settings import example_file, flatten, settings_of

FOLDER = ROOT / "docs" / "reference"
EXAMPLE = ROOT / "tui" / "dshw_tui" / "settings" / "config.example.yaml"
NOTICE = "<!-- Made by poe references. Change the code, not this page. -->"

# The page that says what each part of config.yaml means.
SETTINGS_PAGES = {
    "prices": "cost.md",
    "notify": "control.md",
    "budget": "cost.md",
    "redaction": "privacy.md",
    "capture": "attach.md",
    "tools": "attach.md",
    "kobold": "koboldcpp.md",
    "judge": "judge.md",
    "steering": "steering.md",
    "capabilities": "capabilities.md",
    "guard": "guard.md",
    "plugins": "plugins.md",
    "skills": "plugins.md",
}
PLACES = {
    "app": "Every pane",
    "desk": "Between panes",
    "view": "Every full-screen view",
    "list": "Every list",
    "run": "A live run, from the sessions, the trace or its own view",
    "live": "A live run's view",
    "hold": "At a breakpoint",
    "kobold": "KoboldCpp",
    "answers": "Findings, changes and context",
    "kit": "Plugins, profiles and skills",
    "rerun_question": "An approval in a rerun",
}


def table(header, rows):
    def line(cells):
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


def code(*words, between=", "):
    return between.join(f"`` {word} ``" if "`" in word else f"`{word}`" for word in words)


def keys_page():
    yield "# Keys"
    yield "A key means one thing wherever it works. The [`keys` setting](../guide/settings.md#keys) goes by the name."
    for scope in dict.fromkeys(["app", "desk", "view", "list", *(action.scope for action in ACTIONS)]):
        actions = (action for action in ACTIONS if action.scope == scope)
        rows = [(code(*VERBS[action.verb], between=" "), action.help, code(action.verb)) for action in actions]
        yield f"## {PLACES.get(scope, scope.capitalize())}"
        yield table(("Keys", "Does", "Name"), rows)


def commands(command=root, name="dshw", parent=None):
    """The context of every command, each group before its members."""
    context = click.Context(command, parent, name, terminal_width=200)
    yield context
    if isinstance(command, click.Group):
        for member in command.list_commands(context):
            yield from commands(command.get_command(context, member), member, context)


def meaning(option):
    return t(option.help or "") + " Required." * option.required


def commands_page():
    yield "# Commands"
    yield "[JSON output](json.md) has the rules for JSON and exit codes."
    for context in commands():
        command = context.command
        arguments = [piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]"]
        yield f"{'###' if context.parent and context.parent.parent else '##'} {context.command_path}"
        yield f"{code(' '.join(arguments))}: {t(command.help)}" if arguments else t(command.help)
        options = (param for param in command.params if isinstance(param, click.Option) and not param.hidden)
        if rows := [(code(option.get_help_record(context)[0]), meaning(option)) for option in options]:
            yield table(("Option", "Meaning"), rows)


def takes(kind):
    match kind:
        case inspect.Metadata(inner):
            return takes(inner)
        case inspect.UnionType(types):
            return " or ".join(dict.fromkeys(takes(each) for each in types if not isinstance(each, inspect.NoneType)))
        case inspect.LiteralType(values):
            return code(*values)
        case inspect.VarTupleType(item_type=item):
            return f"list of {takes(item)}"
        case inspect.IntType() | inspect.FloatType():
            bounds = [
                f"{sign} {n:,.10g}" for sign, n in ((">", kind.gt), ("≥", kind.ge), ("≤", kind.le)) if n is not None
            ]
            return ", ".join(["integer" if isinstance(kind, inspect.IntType) else "number", *bounds])
    names = {
        inspect.BoolType: "`true`, `false`",
        inspect.StrType: "text",
        inspect.DictType: "map",
        inspect.DateType: "date",
    }
    return names[type(kind)]


def default(field):
    if field.required:
        return "required"
    if field.default in (None, (), "", msgspec.NODEFAULT):
        return ""
    value = field.default
    return code(*value) if isinstance(value, tuple) else code(value if isinstance(value, str) else json.dumps(value))


def setting_row(setting):
    if setting.members:
        return code(setting.path), "", "", setting.description
    return code(setting.path), takes(setting.field.type), default(setting.field), setting.description


def settings_page():
    yield "# Settings"
    yield (
        "Every key of [`config.yaml`](../guide/settings.md). `[]` stands for an item of a list, and `*` for any name. "
        "A key with no value has its default."
    )
    header = ("Key", "Takes", "Default", "Meaning")
    top = {setting.path: setting for setting in settings_of(Config)}
    yield table(header, [setting_row(setting) for name, setting in top.items() if name not in SETTINGS_PAGES])
    for name, page in SETTINGS_PAGES.items():
        yield f"## {name}"
        yield f"{top[name].description} See [the guide](../guide/{page})."
        yield table(header, map(setting_row, flatten(top[name].members)))


def settings():
    """Yield the path and field of every setting that is not made of others."""
    return ((setting.path, setting.field) for setting in flatten(settings_of(Config)) if not setting.members)


def every_tool():
    """Describe the agent's tools as the harness is told of them, with each one switched on."""
    settings = {
        "kobold": {"exe_path": "never-run"},
        "judge": {"models": [{}]},
        "guard": {"model": {"via": "local"}, "jev_tools": True},
    }
    return ToolTable(msgspec.convert(settings, Config)).describe()


def argument_type(schema):
    if "enum" in schema:
        return code(*schema["enum"])
    if "items" in schema:
        return f"list of {argument_type(schema['items'])}"
    if "properties" in schema:
        return code("{" + ", ".join(schema["properties"]) + "}")
    return schema["type"]


def tools_page():
    yield "# The agent's tools"
    yield "This is what the agent is told. [The guide](../guide/attach.md) says when each tool is offered."
    for tool in every_tool():
        yield f"## {tool['name']}"
        yield tool["description"].replace("<", r"\<")
        required, arguments = tool["parameters"]["required"], tool["parameters"]["properties"]
        rows = [
            (code(name), argument_type(schema), (schema.get("description", "") + " Required." * (name in required)))
            for name, schema in arguments.items()
        ]
        if rows:
            yield table(("Argument", "Takes", "Meaning"), rows)


def rules_page():
    yield "# The guard's built-in rules"
    yield "Name a rule's id to [make an exception](guard-rules.md#your-own-rules) to it."
    rows = [(code(rule.id), rule.decision, rule.reason, code(*rule.stops[:1])) for rule in builtin_rules()]
    yield table(("Rule", "Decision", "Reason", "Example"), rows)


def plugins_page():
    yield "# The five plugins that dshw replaces"
    yield "This is what [`dshw migrate`](../guide/moving.md) does. A setting that is not listed has no counterpart."
    for plugin in PLUGINS:
        yield f"## {plugin.name}"
        rows = [
            (code(*rule.theirs.split()), code(rule.ours), " ".join(filter(None, rule_notes(rule, plugin))))
            for rule in plugin.rules
        ]
        yield table(("Its setting", "Ours", "Note"), rows)
        if plugin.captures:
            yield f"The calls in the home's {code(plugin.captures)}, or in the folder `dir`, are redacted and imported."
        if plugin.marks:
            yield f"The aliases, notes, priorities and hidden entries in {code(plugin.marks)} are carried over."
        if plugin.left_behind:
            yield plugin.left_behind.message
        if plugin.commands:
            yield table(("You used", "Now"), [(code(old), code(new)) for old, new in plugin.commands.items()])


def rule_notes(rule, plugin):
    yield {conversions.seconds: "In seconds.", conversions.megabytes: "In megabytes."}.get(rule.convert)
    if rule.theirs in plugin.defaults:
        yield f"Its default is {code(one_line_of_yaml(plugin.defaults[rule.theirs]))}."
    yield rule.note and rule.note.message


def codes_page():
    yield "# Codes"
    yield (
        "Every error and problem has a code, on which a script can match. Each is listed with its first messages. "
        "A failed request to a model keeps the harness's name, in capitals, or is `HTTP_` and the status."
    )
    rows = [
        (code(name), "<br>".join(html.escape(one_line(text, 300), quote=False) for text in texts[:3]))
        for name, texts in sorted(messages_by_code().items(), key=lambda item: item[0].lower())
    ]
    yield table(("Code", "Message"), rows)


def pages():
    """Return the text of each generated file, by its path."""
    use_language("en")  # whatever the locale
    makers = {
        "keys.md": keys_page,
        "commands.md": commands_page,
        "settings.md": settings_page,
        "agent-tools.md": tools_page,
        "builtin-rules.md": rules_page,
        "replaced-plugins.md": plugins_page,
        "codes.md": codes_page,
    }
    written = {FOLDER / name: "\n\n".join([NOTICE, *make()]) + "\n" for name, make in makers.items()}
    return written | {EXAMPLE: example_file()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8", newline="\n")
