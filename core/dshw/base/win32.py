"""The calls to Windows that neither the standard library nor psutil makes. Import it only on Windows."""

import ctypes
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes.wintypes import BOOL, DWORD, HANDLE, LONG, LPCWSTR, LPVOID
from functools import cache

assert sys.platform == "win32"

_SYNCHRONIZE = 0x0010_0000
_PROCESS_SET_QUOTA_AND_TERMINATE = 0x0101
_ERROR_ACCESS_DENIED = 5
_JOB_COUNTS, _JOB_EXTENDED_LIMITS, _KILL_ON_JOB_CLOSE = 1, 9, 0x2000
_CTRL_CLOSE_EVENT = 2
_GRACE_S = 5  # as long as Windows itself waits for a process whose console was closed

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
for _name, _result, _arguments in (
    ("CloseHandle", BOOL, [HANDLE]),
    ("CreateSemaphoreW", HANDLE, [LPVOID, LONG, LONG, LPCWSTR]),
    ("OpenSemaphoreW", HANDLE, [DWORD, BOOL, LPCWSTR]),
    ("OpenProcess", HANDLE, [DWORD, BOOL, DWORD]),
    ("CreateJobObjectW", HANDLE, [LPVOID, LPCWSTR]),
    ("SetInformationJobObject", BOOL, [HANDLE, ctypes.c_int, LPVOID, DWORD]),
    ("AssignProcessToJobObject", BOOL, [HANDLE, HANDLE]),
    ("QueryInformationJobObject", BOOL, [HANDLE, ctypes.c_int, LPVOID, DWORD, LPVOID]),
    ("TerminateJobObject", BOOL, [HANDLE, DWORD]),
):
    getattr(_kernel, _name).restype, getattr(_kernel, _name).argtypes = _result, _arguments


class _JobLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are set."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("processes", DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", DWORD * 2),
        ("io", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


class _JobCounts(ctypes.Structure):
    """JOBOBJECT_BASIC_ACCOUNTING_INFORMATION."""

    _fields_ = (("times", ctypes.c_int64 * 4), ("faults", DWORD), ("total", DWORD), ("active", DWORD), ("ended", DWORD))


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


@contextmanager
def _closing(handle: int | None) -> Iterator[int]:
    opened = _checked(handle)
    try:
        yield opened
    finally:
        _kernel.CloseHandle(opened)


def semaphore_exists(name: str) -> bool:
    """Whether some process has the semaphore open. This never waits on it, which would take it."""
    if handle := _kernel.OpenSemaphoreW(_SYNCHRONIZE, False, name):
        _kernel.CloseHandle(handle)
        return True
    return ctypes.get_last_error() == _ERROR_ACCESS_DENIED  # another user's, or an administrator's


@contextmanager
def taken_semaphore(name: str) -> Iterator[None]:
    with _closing(_kernel.CreateSemaphoreW(None, 0, 1, name)):
        yield


@contextmanager
def job_around(pid: int) -> Iterator[None]:
    """Put a process in a job. It and all that it starts from now on end with the block, or with this process."""
    limits = _JobLimits(flags=_KILL_ON_JOB_CLOSE)
    with _closing(_kernel.CreateJobObjectW(None, None)) as job:
        _checked(
            _kernel.SetInformationJobObject(job, _JOB_EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits))
        )
        with _closing(_kernel.OpenProcess(_PROCESS_SET_QUOTA_AND_TERMINATE, False, pid)) as process:
            _checked(_kernel.AssignProcessToJobObject(job, process))
        try:
            yield
        finally:
            _end(job)


def _end(job: int) -> None:
    """End a job's processes and wait for them, since the files that they have open cannot be deleted."""
    _kernel.TerminateJobObject(job, 1)
    counts, deadline = _JobCounts(), time.monotonic() + _GRACE_S
    while time.monotonic() < deadline:
        _kernel.QueryInformationJobObject(job, _JOB_COUNTS, ctypes.byref(counts), ctypes.sizeof(counts), None)
        if not counts.active:
            return
        time.sleep(0.02)


def is_on_a_desktop() -> bool:
    """Whether this process is outside session 0, which is that of services and so of SSH."""
    session = DWORD()
    _kernel.ProcessIdToSessionId(_kernel.GetCurrentProcessId(), ctypes.byref(session))
    return session.value != 0


def user_language() -> int:
    return int(_kernel.GetUserDefaultUILanguage())


@ctypes.WINFUNCTYPE(BOOL, DWORD)  # type: ignore[untyped-decorator, unused-ignore]
def _on_console_event(event: int) -> bool:
    if event != _CTRL_CLOSE_EVENT or not callable(signal.getsignal(signal.SIGBREAK)):
        return False
    signal.raise_signal(signal.SIGBREAK)
    time.sleep(_GRACE_S)  # the process is ended as soon as this returns
    return True


@cache
def outlast_the_console() -> None:
    """When the console's window is closed, give the handler of SIGBREAK a few seconds to tidy up."""
    _kernel.SetConsoleCtrlHandler(_on_console_event, True)
