"""Puts a command's questions to the user, if there is one."""

import sys

import click

from dshw.base.text import clean


def has_a_user() -> bool:
    """Whether someone would see a question, and could answer it."""
    return sys.stdin.isatty() and sys.stderr.isatty()


def confirms(question: str) -> bool:
    """Ask for a yes or a no. With nobody to ask, it is a no."""
    return has_a_user() and click.confirm(clean(question), err=True)
