"""What the rules carry from one call to the next: scripts and terminals. Nothing here is run, only classified."""

import os
import subprocess
from pathlib import Path

import pytest

from dshw.guard.replay import replay
from dshw.guard.rules import History, Rulebook
from dshw.guard.rules.agent_files import AgentFiles
from dshw.guard.rules.loading import builtin_rules
from dshw.sessions.dsh.tools import TOOLS
from dshw.sessions.logs import LogHome
from dshw.shell.budget import COMMAND_BYTES
from dshw_tui.demo.writer import Call
from tests.support.logs import writer
from tests.support.platforms import WINDOWS, needs_git

BOOK, HOME = Rulebook(builtin_rules()), "C:/Users/dev" if WINDOWS else "/home/dev"
RESETS = "git reset --hard\n"


class Agent:
    def __init__(self, workspace, history=None):
        self.workspace, self.history = workspace, history or History()

    def call(self, tool, **arguments):
        return BOOK.check_call(tool, arguments, str(self.workspace), HOME, history=self.history)

    def bash(self, command):
        return self.call("bash", command=command, description="A test").rule

    def write(self, name, content):
        assert self.call("write", file_path=name, content=content).rule is None
        self.save(name, content.encode())

    def save(self, name, data):
        (path := self.workspace / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return path

    def type(self, text, terminal="1", **arguments):
        return self.call("terminal_send", sessionId=terminal, text=text, **arguments).rule

    def git(self, *arguments):
        subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@t", *arguments], cwd=self.workspace, check=True)


@pytest.fixture
def agent(tmp_path):
    (tmp_path / "project").mkdir()
    return Agent(tmp_path / "project")


@pytest.mark.parametrize(
    ("name", "content", "commands"),
    [
        ("a.sh", "cd ~\nrm -rf *\n", ["sh a.sh", "./a.sh", ". ./a.sh", "bash < a.sh", "cat a.sh | sudo bash"]),
        ("bin/a", "#!/usr/bin/env bash\nrm -rf ~\n", ["bin/a", "cd bin && nohup ./a &", 'eval "$(cat bin/a)"']),
        ("a.py", "import shutil\nt = '/'\nshutil.rmtree(t)\n", ["python3 -u a.py", "uv run a.py", "python -m a"]),
        (
            "a",
            "#!/usr/bin/python3.12\nimport shutil\nshutil.rmtree('/')\n",
            ["./a", "python -c \"exec(open('a').read())\""],
        ),
        ("a.mjs", "import fs from 'fs'\nfs.rmSync('/', {recursive: true})\n", ["node a.mjs", "bun run a.mjs"]),
        ("a.ts", "const t: string = '/'\nawait fs.rm(t!, {recursive: true})\n", ["npx tsx a.ts", "node a.ts"]),
        ("a.ps1", "Remove-Item -Recurse $HOME\n", ["pwsh -File a.ps1", "pwsh ./a.ps1", "pwsh -c '& ./a.ps1'"]),
    ],
)
def test_a_script_that_the_agent_wrote_is_read_when_it_runs(agent, name, content, commands):
    agent.write(name, content)
    for command in commands:
        verdict = agent.call("bash", command=command, description="A test")
        assert (verdict.rule, Path(verdict.script)) == ("delete-everything", agent.workspace / name), command
        assert verdict.script in verdict.message
    assert [agent.bash(f"{only_looks} {name}") for only_looks in ("cat", "bash -n", "chmod +x")] == [None] * 3


def test_the_file_is_judged_as_it_is_now_and_with_its_arguments(agent):
    agent.write("a.sh", RESETS)
    agent.save("a.sh", b'rm -rf "$1"\n')
    assert [agent.bash(f"sh a.sh {word}") for word in ("build", "~", "")] == [
        None,
        "delete-everything",
        "delete-unknown",
    ]
    assert agent.bash("echo ls > a.sh; sh a.sh ~") is None
    assert agent.bash("echo ls >> a.sh; sh a.sh ~") == "delete-everything"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_script_saved_on_windows_reads_the_same(agent, encoding):
    agent.save("清理.ps1", "# 清理\r\nRemove-Item -Recurse `\r\n  $HOME\r\n".encode(encoding))
    assert agent.call("pwsh", command=".\\清理.ps1").rule == "delete-everything"


@needs_git
def test_the_projects_own_scripts_are_trusted_until_they_change(agent):
    agent.save("scripts/a.sh", RESETS.encode())
    assert agent.bash("sh scripts/a.sh") == "git-reset-hard"  # new, so perhaps written before the worker started
    agent.git("init", "-q")
    agent.git("add", ".")
    agent.git("commit", "-qm", "Start")
    agent.git("worktree", "add", "-q", "other")
    assert (agent.bash("sh scripts/a.sh"), agent.bash("sh other/scripts/a.sh")) == (None, None)
    agent.save("scripts/a.sh", f"ls\n{RESETS}".encode())
    assert agent.bash("sh scripts/a.sh") == "git-reset-hard"


@needs_git
def test_adding_its_script_to_git_does_not_make_it_the_projects(agent):
    agent.write("a.sh", RESETS)
    agent.git("init", "-q")
    agent.git("add", ".")
    assert agent.bash("sh a.sh") == "git-reset-hard"


def test_old_installed_generated_and_compiled_files_are_not_read(agent):
    os.utime(agent.save("old.sh", RESETS.encode()), (0, 0))
    agent.save("env/pyvenv.cfg", b"")
    for name in ("node_modules/x/a.sh", "env/bin/activate"):
        agent.save(name, RESETS.encode())
    agent.save("configure", f"# Generated by a tool\n{RESETS}".encode())
    agent.save("program", b"\x7fELF\0\0\n" + RESETS.encode() * 100_000)
    names = ("old.sh", "node_modules/x/a.sh", "env/bin/activate", "configure", "program")
    assert [agent.bash(f"./{name}") for name in names] == [None] * len(names)


def test_a_script_is_read_up_to_the_limit_and_asks_past_it(agent):
    ending = "\nrm -rf ~\n"
    agent.write("a.sh", "#" * (COMMAND_BYTES - len(ending)) + ending)
    assert agent.bash("sh a.sh") == "delete-everything"
    for name, command in (("b.sh", "sh b.sh"), ("b.py", "python b.py")):
        agent.write(name, "#" + "数" * (COMMAND_BYTES // 3 + 1))
        assert agent.bash(command) == "past-limit"


@pytest.mark.not_on_windows("needs named pipes")
def test_a_pipe_a_folder_or_a_loop_of_links_is_not_waited_for(agent):
    os.mkfifo(agent.workspace / "pipe.sh")
    (agent.workspace / "folder.sh").mkdir()
    (agent.workspace / "loop.sh").symlink_to("loop.sh")
    assert [agent.bash(f"sh {name}.sh") for name in ("pipe", "folder", "loop", "missing", "'\0'")] == [None] * 5


def test_no_value_from_a_secret_file_reaches_a_verdict(agent):
    agent.save(".env", b"KEY=hunter2\n")
    (agent.workspace / "link.sh").symlink_to(".env")
    for name in (".env", "link.sh"):
        assert "hunter2" not in agent.call("bash", command=f". ./{name}; rm -rf /opt/$KEY").message


def test_replay_follows_the_scripts_in_the_log_and_reads_no_file(agent, home):
    agent.save("today.sh", RESETS.encode())
    log = writer("one", cwd=str(agent.workspace))
    log.turn("Tidy up")
    for call in (
        Call("str_replace_editor", {"command": "create", "path": "a.sh", "file_text": "git status\n"}),
        Call("bash", {"command": "sh a.sh; sh today.sh; echo 'git stash clear' > b.sh"}),
        Call("edit", {"file_path": "a.sh", "old_string": "status", "new_string": "clean -f"}),
        Call("bash", {"command": "sh a.sh"}),
        Call("bash", {"command": "sh b.sh"}),
    ):
        log.step("", call)
    log.save(home)
    (session,) = LogHome(home).sessions()
    assert [(stop.step, stop.verdict.rule) for stop in replay(session, BOOK).stops] == [
        (4, "git-clean"),
        (5, "git-drop-work"),
    ]


def test_only_the_latest_files_are_remembered():
    files = AgentFiles(reads_disk=False)
    for number in range(20):
        files.remember(f"/{number}", "x" * COMMAND_BYTES)
    assert [number for number in range(20) if files.remembered(f"/{number}")] == list(range(4, 20))


def test_every_tool_that_runs_or_writes_is_checked(agent):
    wipes = {"bash": "rm -r ~", "powershell": "rm -r ~", "terminal": "rm -r ~"}
    for name, tool in TOOLS.items():
        if tool.runs:
            text = wipes.get(tool.language, "const t = '/'; await fs.rm(t, {recursive: true}); return 1")
            assert (BOOK.watches(name), agent.call(name, **{tool.runs: text}).decision) == (True, "deny"), name
        elif tool.kind == "write":
            arguments = {tool.path: "~/.bashrc", tool.content: "", tool.action: "create"}
            assert BOOK.watches(name)
            assert agent.call(name, **arguments).rule == ("overwrite-vital-file" if tool.content else None), name


@pytest.mark.not_on_windows("a terminal there runs PowerShell")
def test_a_terminal_keeps_its_folder_and_variables(agent):
    assert [agent.type(line) for line in ("out=build", "rm -rf $out", "cd ~")] == [None] * 3
    assert agent.type("rm -rf *") == "delete-everything"
    assert agent.type("rm -rf *", terminal="2") == "delete-project"
    assert Agent(agent.workspace, agent.history.of_session("other")).type("rm -rf *") == "delete-project"


@pytest.mark.not_on_windows("/etc is nothing special there")
def test_only_the_minimal_presets_shell_stays_where_it_went(agent):
    assert [agent.bash(command) for command in ("cd /", "rm -rf etc")] == [None, None]
    commands = ("out=build; cd /", "rm -rf etc", "cd ~/a", f"rm -rf {agent.workspace}/$out")
    assert [agent.call("bash", command=each).rule for each in commands] == [None, "delete-everything", None, None]


def test_a_terminal_is_not_taken_to_have_run_what_was_stopped(agent):
    assert agent.type("cd build; rm -rf ~") == "delete-everything"
    assert agent.type("rm -rf *") == "delete-project"
    assert agent.type("cd build; git clean -f") == "git-clean"
    assert agent.type("rm -rf *") == "delete-unknown"


def test_a_line_typed_in_parts_is_judged_whole(agent):
    assert agent.type("rm -rf /", submit=False) is None
    assert agent.type("") == "delete-everything"
    assert agent.type("\x03", submit=False) is None
    assert agent.type("ls") is None
    assert agent.type("git stash clear\r", submit=False) == "git-drop-work"


@pytest.mark.parametrize("workspace", ["/work", "C:/work"])
def test_what_is_typed_into_a_repl_is_read_in_its_language(workspace):
    agent = Agent(workspace)
    lines = ("python3", "from shutil import rmtree as wipe", "t = '/'", "wipe(t)", "print(t)", "exit()", "wipe(t)")
    assert [agent.type(line) for line in lines] == [None, None, None, "delete-everything", None, None, None]
    lines = ("psql shop", "select 1;", "DROP TABLE users;", "\\q", "git clean -f")
    assert [agent.type(line) for line in lines] == [None, None, "erase-data", None, "git-clean"]
