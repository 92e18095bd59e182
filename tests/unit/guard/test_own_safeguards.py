"""The agent must ask before it changes dshw's settings, the guard's rules or the bridge."""

import re

import pytest

from dshw.base.paths import config_dir, data_dir
from dshw.guard.fallback.triggers import triggers_of
from dshw.guard.rules import load_rulebook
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
    ],
)
def test_the_other_tools_are_covered(tool, arguments):
    assert load_rulebook().check_call(tool, arguments, "/home/dev/project", "/home/dev").rule == RULE
