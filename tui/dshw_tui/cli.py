"""The `dshw` command. A command's module is imported only when it is run, to keep start-up fast."""

# ruff: noqa: PLC0415

import sys
from keyword import iskeyword
from pathlib import Path

import click

import dshw
from dshw.base.errors import DshwError, UsageError
from dshw.base.programs import restrict_search_path
from dshw_tui.console.common import Invocation, report
from dshw_tui.console.encoding import use_stand_ins
from dshw_tui.console.garbage import collect_garbage_seldom, without_collecting_garbage
from dshw_tui.console.help import Group, show_usage_error
from dshw_tui.features import FEATURES, SECTIONS, refuse_misspelt_command
from dshw_tui.text.i18n import explain, later, t, use_language

_FEATURE_OF = {command.name: feature for feature in FEATURES for command in feature.commands}
_SUBCOMMANDS = {
    command.name: command
    for command in sorted(
        (command for feature in FEATURES for command in feature.commands),
        key=lambda command: (SECTIONS.index(command.section), command.listed_last),
    )
}


def _workbench_command() -> click.Command:
    with without_collecting_garbage():
        from dshw_tui.workbench_cli import open_workbench
    return open_workbench


class _Root(Group):
    """Loads a subcommand when it is run. An argument that names no subcommand is a session to open."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_SUBCOMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in _SUBCOMMANDS:
            return None
        module = _FEATURE_OF[name].load(_SUBCOMMANDS[name].module)
        command: click.Command = getattr(module, f"{name}_" if iskeyword(name) else name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _SUBCOMMANDS))
        for section in SECTIONS:
            commands = [command for command in _SUBCOMMANDS.values() if command.section == section]
            with formatter.section(t(section)):
                formatter.write_dl([(command.name.ljust(width), t(command.summary)) for command in commands])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in _SUBCOMMANDS or args[0].startswith("-"):
            return super().resolve_command(ctx, args)
        if args[1:] and not ctx.resilient_parsing:  # the workbench takes one argument, so a command may be meant
            refuse_misspelt_command(args[0])
            if not args[1].startswith("-"):
                raise UsageError("usage", "No command {name!r}. dshw --help lists them.", name=args[0])
        return "[ID or PATH]", _workbench_command(), args

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["click.shell_completion.CompletionItem"]:
        """Complete names from the list of features. A group's own way would import every command."""
        from click.shell_completion import CompletionItem

        from dshw_tui.console.completion import session_ids

        commands = [each for each in _SUBCOMMANDS.values() if each.name.startswith(incomplete)]
        names = [CompletionItem(command.name, help=t(command.summary)) for command in commands]
        options = click.Command.shell_complete(self, ctx, incomplete)
        return names + options + (session_ids(ctx, None, incomplete) if incomplete else [])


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
    help=later("The harness's home. Default: $DSH_HOME, then the one marked in `dshw homes`."),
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
        ctx.invoke(_workbench_command())


def main(args: list[str] | None = None) -> None:
    """Run `dshw`. Exit with 0 when done, 1 on a failure and 2 on wrong usage."""
    args = sys.argv[1:] if args is None else args
    as_json = "--json" in args
    if as_json or "--jsonl" in args:
        use_language("en")  # what a script reads is the same in every language
    collect_garbage_seldom()
    restrict_search_path()
    use_stand_ins()
    try:
        code = root.main(args, "dshw", standalone_mode=False)
    except DshwError as error:
        report(error.code, explain(error.problem), as_json)
        code = 2 if isinstance(error, UsageError) else 1
    except click.ClickException as error:
        if as_json:
            report("usage", error.format_message(), as_json)
        else:
            show_usage_error(error)
        code = error.exit_code
    except click.Abort:
        code = 130
    except Exception as error:
        from dshw.base.crash import crash_report

        crash = crash_report(error)
        report(crash.code, explain(crash), as_json)
        code = 1
    sys.exit(code or 0)
