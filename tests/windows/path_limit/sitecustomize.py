"""Gives Python the path limit that Windows has by default. Wine has none, and hosted runners lift it."""

import errno
import os
import sys

_EVENTS = {"open", "os.listdir", "os.scandir", "os.mkdir", "os.remove", "os.rmdir", "os.rename"}


def _is_too_long(path, limit=259):
    if not isinstance(path, str | os.PathLike):
        return False
    return not os.fspath(path).startswith("\\\\?\\") and len(os.path.abspath(path)) > limit  # noqa: PTH100


def _check(path, limit=259):
    if _is_too_long(path, limit):
        raise FileNotFoundError(errno.ENOENT, "The path is too long", os.fspath(path))


def _audit(event, arguments):
    if event in _EVENTS:
        for path in arguments[: 2 if event == "os.rename" else 1]:
            _check(path, 247 if event == "os.mkdir" else 259)


def _limited(function):
    def call(path, **options):
        _check(path)
        return function(path, **options)

    return call


sys.addaudithook(_audit)
os.stat, os.lstat = _limited(os.stat), _limited(os.lstat)
os.path.isdir = lambda path, isdir=os.path.isdir: not _is_too_long(path) and isdir(path)
