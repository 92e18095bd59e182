"""What differs on macOS and under a code page, played on whichever system runs the tests."""

import os
from types import SimpleNamespace

import psutil
import pytest

from dshw.base import processes
from dshw.base.code_pages import decode_output, piped_as_unicode
from dshw.kobold.log import Log
from dshw.redaction import Redactor


@pytest.fixture
def chinese(monkeypatch):
    monkeypatch.setattr("locale.getencoding", lambda: "cp936")


def test_each_line_of_output_is_read_in_its_own_encoding(chinese):
    written = "找不到文件\r\n".encode("cp936") + "模型已加载\n".encode() + "写到一半".encode()[:-1]
    assert decode_output(written) == "找不到文件\r\n模型已加载\n写到一\ufffd"


def test_a_servers_log_may_be_in_the_code_page(chinese, tmp_path):
    (path := tmp_path / "server.log").write_bytes("Loading D:\\模型\\a.gguf\r\n".encode("cp936"))
    assert Log(path, Redactor()).tail() == ["Loading D:\\模型\\a.gguf"]


def test_only_the_code_page_is_converted(chinese):
    assert piped_as_unicode("你好".encode("cp936")) == "你好".encode()
    for data in ("你好".encode(), "你好".encode("utf-16"), b"\x81\xff\x81"):
        assert piped_as_unicode(data) == data


@pytest.mark.not_on_windows("it has no lock file")
def test_macos_may_fail_to_list_a_processs_files(tmp_path, monkeypatch):
    from dshw.sessions.locks import posix

    failures, open_files = [RuntimeError("proc_pidinfo(PROC_PIDLISTFDS) 2/2 syscall failed")], psutil.Process.open_files

    def fails_once(process):
        if failures:
            raise failures.pop()
        return open_files(process)

    with posix.holding(tmp_path):
        monkeypatch.setattr(posix, "sys", SimpleNamespace(platform="darwin"))
        monkeypatch.setattr(psutil, "pids", lambda: [os.getpid()])
        monkeypatch.setattr(psutil.Process, "open_files", fails_once)
        assert posix.holders_of([tmp_path])[tmp_path].still_holds()


def test_a_process_is_still_ours_after_macos_sets_the_clock(monkeypatch):
    monkeypatch.setattr(processes, "sys", SimpleNamespace(platform="darwin"))
    ours, create_time = processes.ProcessId.of(os.getpid()), psutil.Process.create_time
    monkeypatch.setattr(psutil.Process, "create_time", lambda process: create_time(process) + 3600)
    assert ours.find()
