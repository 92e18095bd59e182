import json
import signal
import subprocess
import sys

import psutil

from tests.support.attached import until
from tests.support.cli import dshw, dshw_json
from tests.support.kobold import picture


def prompts(rig):
    return [call["messages"][0]["content"] for call in rig.calls("completions")]


def test_each_item_gets_a_result_or_an_error(rig, tmp_path):
    rig.set_kcpps(mmproj=rig.projector)
    rig.configure()
    contents = {
        "plain.txt": "一\n二\n".encode(),
        "notepad.txt": "一\r\n二".encode("utf-16"),
        "killer.txt": b"#die",
        "scan.png": picture(),
        "gbk.txt": "中文".encode("gbk"),
        "long.txt": b"filler " * 600,
        "blank.txt": b"\n",
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    done = dshw("kobold", "batch", "Translate:", *contents, "gone.txt", "--json", cwd=tmp_path)
    results = json.loads(done.stdout)
    assert [result["id"] for result in results] == [*contents, "gone.txt"]
    assert [result.get("text") or result["error"]["code"] for result in results] == [
        *["I read: Translate:\n\n一\n二"] * 2,
        "server_died",
        "I read: Translate:",
        "not_text",
        "CONTEXT_WINDOW_EXCEEDED",
        "empty_input",
        "unreadable_file",
    ]
    assert (done.returncode, results[3]["images"]) == (1, 1)
    assert "[4/8] scan.png: done." in done.stderr


def test_it_goes_on_after_being_killed(rig, tmp_path):
    rig.configure()
    files = [tmp_path / f"{number}.txt" for number in range(3)]
    for file, text in zip(files, ("zero", "#hold", "two"), strict=True):
        file.write_text(text)
    arguments = ["kobold", "batch", "Is {input} even?", *files]
    with subprocess.Popen([sys.executable, "-m", "dshw_tui", *arguments]) as process:
        until(lambda: len(prompts(rig)) == 2)
        process.kill()
    files[1].write_text("one")
    assert [result["resumed"] for result in dshw_json(*arguments)] == [True, False, False]
    assert prompts(rig) == ["Is zero even?", "Is #hold even?", "Is one even?", "Is two even?"]
    assert dshw_json("kobold", "status")["state"] == "ready"
    for change in ("--fresh", "--temperature=1"):
        assert not any(result["resumed"] for result in dshw_json(*arguments, change))


def test_lines_in_and_lines_out(rig):
    rig.configure()
    lines = ['\ufeff{"id": "a", "input": "#say A"}\r', "", "not json", '{"input": 3}', '{"input": "#say B"}']
    done = dshw("kobold", "batch", "Go:", "--jsonl", input="\n".join(lines))
    results = list(map(json.loads, done.stdout.splitlines()))
    assert [(result["id"], result.get("text")) for result in results] == [
        ("a", "A"),
        ("3", None),
        ("4", None),
        ("5", "B"),
    ]
    assert "Line 3" in results[1]["error"]["message"]


def test_a_server_that_cannot_start_ends_the_batch_at_once(rig):
    rig.model.unlink()
    rig.configure()
    assert dshw_json("kobold", "batch", "Go:", "a", "b", code=1)["error"]["code"] == "model_not_found"
    assert dshw("kobold", "batch", "Go:").returncode == 2


def test_stopping_the_server_ends_the_batch(rig, tmp_path):
    rig.configure()
    (held := tmp_path / "held.txt").write_text("#hold")
    (after := tmp_path / "after.txt").write_text("after")
    command = [sys.executable, "-m", "dshw_tui", "kobold", "batch", "Go:", held, after, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        until(lambda: prompts(rig))
        assert dshw_json("kobold", "stop")["state"] == "stopped"
        assert json.loads(process.communicate()[0])["error"]["code"] == "server_stopped"
    assert len(rig.calls("launch")) == 1


def test_a_truncated_answer_is_asked_for_again_with_more_room(rig, tmp_path):
    (long := tmp_path / "long.txt").write_text("#write 20")
    (short := tmp_path / "short.txt").write_text("#say hi")

    def outcomes(max_tokens):
        rig.configure(max_tokens=max_tokens)
        return [(each["resumed"], each["truncated"]) for each in dshw_json("kobold", "batch", "Go:", long, short)]

    assert outcomes(5) == [(False, True), (False, False)]
    assert outcomes(5) == [(True, True), (True, False)]
    assert outcomes(50) == [(False, False), (True, False)]


def test_one_ctrl_c_ends_the_wait_for_a_line(rig):
    rig.configure()
    command = [sys.executable, "-m", "dshw_tui", "kobold", "batch", "Go:", "--jsonl"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b'{"input": "one"}\n')
        process.stdout.readline()
        until(lambda: psutil.Process(process.pid).status() == psutil.STATUS_SLEEPING)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130
