"""The `dshw` command. A command's module is imported only when it is run, since start-up time is a feature."""

import sys
from importlib import import_module
from pathlib import Path

import click

import dshw
from dshw.base.errors import DshwError, UsageError
from dshw.base.programs import restrict_search_path
from dshw_tui.console.common import Command, Invocation, report
from dshw_tui.console.help import translate_click
from dshw_tui.text.i18n import explain, later, t, use_catalog

# By their heading in the help. Each command is the object of that name in the module beside it.
_SECTIONS = {
    later("Read runs"): {
        "sessions": "sessions.cli",
        "trace": "trace.cli",
        "explain": "findings.cli",
        "request": "requests.cli",
        "context": "requests.cli",
        "changes": "changes.cli",
        "usage": "usage.cli",
        "search": "search.cli",
        "compare": "compare.cli",
        "export": "export.cli",
    },
    later("Work with a running harness"): {
        "attach": "harness.cli",
        "detach": "harness.cli",
        "doctor": "harness.doctor_cli",
        "capture": "capture.cli",
        "forget": "privacy.cli",
        "guard": "guard.cli",
        "cap": "capabilities.cli",
        "mcp": "harness.mcp_cli",
    },
    later("Use a second model"): {"kobold": "kobold.cli", "judge": "judge.cli"},
    later("Build"): {"plugin": "plugins.cli", "profile": "plugins.profile_cli", "skill": "plugins.skill_cli"},
    later("Set up"): {"config": "settings.cli", "completion": "console.completion"},
}
_MODULES = {name: module for section in _SECTIONS.values() for name, module in section.items()}


def _command(name: str) -> click.Command:
    command: click.Command = getattr(import_module(f"dshw_tui.{_MODULES[name]}"), name)
    return command


class _Root(Command, click.Group):
    """Anything that is not a command's name is a session to open."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return _command(name) if name in _MODULES else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _MODULES))
        for heading, names in _SECTIONS.items():
            with formatter.section(t(heading)):
                formatter.write_dl([(name.ljust(width), _command(name).get_short_help_str()) for name in names])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in _MODULES or args[0].startswith("-"):
            return super().resolve_command(ctx, args)
        from dshw_tui.workbench_cli import open_workbench

        return "[ID or PATH]", open_workbench, args

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["click.shell_completion.CompletionItem"]:
        from dshw_tui.console.completion import session_ids

        return super().shell_complete(ctx, incomplete) + (session_ids(ctx, None, incomplete) if incomplete else [])


@click.group(
    cls=_Root,
    invoke_without_command=True,
    subcommand_metavar="[ID or PATH | COMMAND ...]",
    help=later("The terminal workbench for DeepSeek Harness. Without a command, it opens the workbench."),
)
@click.option(
    "--home",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help=later("The harness's home. Default: $DSH_HOME, then ~/.dsh."),
)
@click.option("--demo", is_flag=True, help=later("Use the bundled demo in place of a home."))
@click.version_option(dshw.__version__, prog_name="dshw")
@click.pass_context
def root(ctx: click.Context, home: Path | None, demo: bool) -> None:
    if demo and home:
        raise click.UsageError(t("--demo and --home cannot be used together."))
    if demo:
        from dshw_tui.demo import sandbox

        home = ctx.with_resource(sandbox())
    ctx.obj = Invocation(home, demo)
    if ctx.invoked_subcommand is None:
        from dshw_tui.workbench_cli import open_workbench

        ctx.invoke(open_workbench)


def main(args: list[str] | None = None) -> None:
    """Exit with 0 when done, 1 on a failure and 2 on wrong usage."""
    args = sys.argv[1:] if args is None else args
    as_json = "--json" in args
    if as_json or "--jsonl" in args:
        use_catalog({})  # what a script reads is the same in every language
    translate_click()
    restrict_search_path()
    try:
        code = root.main(args, "dshw", standalone_mode=False)
    except DshwError as error:
        report(error.code, explain(error.problem), as_json)
        code = 2 if isinstance(error, UsageError) else 1
    except click.ClickException as error:
        if as_json:
            report("usage", error.format_message(), as_json)
        else:
            error.show()
        code = error.exit_code
    except click.Abort:
        code = 130
    except Exception as error:
        from dshw.base.crash import crash_report

        fault, code = crash_report(error), 1
        report(fault.code, explain(fault), as_json)
    sys.exit(code or 0)
