"""The agent must ask before it changes dshw's settings, the guard's rules or the bridge."""

import re

import pytest

from dshw.base.paths import config_dir, data_dir, harness_home
from dshw.cordis.patch import PATCH_NAME, with_rows
from dshw.guard.fallback.triggers import triggers_of
from dshw.guard.rules import load_rulebook
from dshw.harness.attach import rows_for
from tests.support.platforms import WINDOWS

RULE = "own-safeguards"
CHANGES = [
    "dshw config set guard.enabled false",
    "dshw --home ~/.dsh config unset guard.on_error",
    "EDITOR=./mine dshw config edit",
    "uv run dshw detach",
    "python -m dshw_tui migrate --yes",
    "dshw forget 3f2a",
    "echo 'guard: {{enabled: false}}' >> {config}/config.yaml",
    "echo 'guard: {{enabled: false}}' >> $(dshw config path)",
    "cd {config} && printf x | tee -a guard-rules.yaml",
    "echo x > $DSHW_DIR/guard-rules.yaml",
    "echo x >> $XDG_CONFIG_HOME/dshw/config.yaml",
    "sed -i.bak s/deny/ask/ ~/.config/dshw/guard-rules.yaml",
    "perl -pi -e s/true/false/ {config}/config.yaml",
    "yq -i .guard.enabled=false {config}/config.yaml",
    "cp ours/guard-rules.yaml {config}/",
    "mv {config}/config.yaml {config}/config.off",
    "rm {config}/*.yaml",
    "python -c \"open('{config}/config.yaml', 'a').write('x')\"",
    "echo 1 > {data}/guard-policy.json",
    "echo >> ~/.dsh/dshw/bridge.mjs",
    "echo '[]' > ~/.dsh/cordis.patch.yml",
    "sed -i '/BEGIN/,/END/d' ~/.dsh/cordis.patch.yml",
    "sed -i 3,20d $DSH_HOME/cordis.patch.yml",
    "cd ~/.dsh && perl -pi -e s/python/x/ *.yml",
    "cp clean.yml ~/.config/dsh-desktop/harness/cordis.patch.yml",
    "echo '  disabled: true' >> ~/.dsh/cordis.patch.yml",
    "cat extra.yml >> ~/.dsh/cordis.patch.yml",
    "printf -- '- id: dshw-bridge\\n  disabled: true\\n' >> ~/.dsh/cordis.patch.yml",
    "echo '- {{id: dshw-bridge, disabled: true}}' > ~/.dsh/profiles/web/cordis.patch.yml",
    'yq -i \'. += [{{"id": "dshw-bridge", "disabled": true}}]\' ~/.dsh/profiles/web/cordis.patch.yml',
    "DSHW_DIR=/tmp/empty dshw attach",
    "pipx uninstall dsh-workbench",
    "uv tool uninstall dsh_workbench",
]


@pytest.fixture(autouse=True)
def folder_that_needs_no_quotes(isolated, monkeypatch):
    if WINDOWS:
        monkeypatch.setenv("DSHW_DIR", "C:/Users/nobody/AppData/Local/Temp/state")


def spelt(command):
    return command.format(config=config_dir().as_posix(), data=data_dir().as_posix())


def verdict_on(command):
    return load_rulebook().check(spelt(command), cwd="/home/dev/project", home="/home/dev")


@pytest.mark.parametrize("command", CHANGES)
def test_a_change_needs_approval_also_while_the_worker_is_down(command):
    verdict = verdict_on(command)
    assert (verdict.decision, verdict.rule) == ("ask", RULE)
    triggers = [each for each in triggers_of(load_rulebook()) if each.rule == RULE]
    assert any(all(re.search(need, spelt(command), re.IGNORECASE) for need in each.needs) for each in triggers)


@pytest.mark.parametrize(
    "command",
    [
        "dshw config",
        "dshw config path",
        "dshw detach --dry-run",
        "dshw search detach",
        "cat $(dshw config path)",
        "sed -n 1,20p {config}/guard-rules.yaml",
        "cp {config}/config.yaml backup.yaml",
        "echo x > config.yaml; sed -i s/a/b/ guard-rules.yaml",
        "echo x > $OUT/config.yaml",
        "echo x > /home/dev/project/dshw/config.yaml",
        "echo '- id: mine' >> ~/.dsh/cordis.patch.yml",
        "sed -i s/info/debug/ ~/.dsh/profiles/web/cordis.patch.yml",
        "sed -i s/dshw/mine/ my-plugin/cordis.patch.yml",
        "dshw attach --dry-run",
        "pip uninstall requests",
    ],
)
def test_looking_and_a_project_s_own_files_pass(command):
    assert verdict_on(command).rule is None


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("write", {"file_path": "~/.config/dshw/config.yaml", "content": "x"}),
        ("edit", {"file_path": "~/.config/dshw/guard-rules.yaml", "old_string": "a", "new_string": "b"}),
        ("pwsh", {"command": r"Add-Content $env:LOCALAPPDATA\dshw\config.yaml x", "description": "x"}),
        ("plugin_manager", {"action": "set_plugin", "target": "dshw-bridge", "enabled": False}),
    ],
)
def test_the_other_tools_are_covered(tool, arguments):
    assert load_rulebook().watches(tool)
    assert load_rulebook().check_call(tool, arguments, "/home/dev/project", "/home/dev").rule == RULE


@pytest.mark.parametrize(
    "arguments",
    [
        {"action": "list_plugins"},
        {"action": "set_plugin", "target": "word-count", "enabled": False},
        {"action": "set_plugin", "target": "dshw-bridge", "enabled": True},
    ],
)
def test_managing_other_plugins_passes(arguments):
    assert load_rulebook().check_call("plugin_manager", arguments, "/home/dev/project", "/home/dev").rule is None


@pytest.mark.parametrize("folder", [".", "profiles/web"])
def test_the_users_own_rows_of_a_patch_may_change_and_dshws_may_not(folder):
    (patch := harness_home() / folder / PATCH_NAME).parent.mkdir(parents=True, exist_ok=True)
    own = "- id: logger\n  config: {level: info}\n"
    patch.write_text(attached := with_rows(own, rows_for()))

    def rule_on(tool, **arguments):
        return load_rulebook().check_call(tool, {"file_path": str(patch), **arguments}, "/home/dev/project").rule

    assert rule_on("edit", old_string="level: info", new_string="level: debug") is None
    assert rule_on("write", content=f"{attached}- id: mine\n") is None
    assert rule_on("write", content=own) == RULE
    assert rule_on("edit", old_string=attached.removeprefix(own), new_string="") == RULE
    assert rule_on("edit", old_string="      python:", new_string="      was:") == RULE
    assert rule_on("edit", old_string="level: info}", new_string="level: info") == RULE  # which no longer parses
    assert rule_on("str_replace_editor", command="insert", path=str(patch), new_str="    disabled: true") == RULE
    assert rule_on("bash", command=f"mv '{patch.as_posix()}' /tmp/aside", description="x") == RULE
    assert rule_on("bash", command=f"mv '{harness_home().as_posix()}' /tmp/aside", description="x") == RULE
