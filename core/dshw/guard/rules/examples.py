"""Checks a rule against its own examples."""

from collections.abc import Iterator

from dshw.guard.rules.rule import Rule, RuleVerdict
from dshw.guard.rules.rulebook import Rulebook
from dshw.shell.command import Shell

_PROMPTS: dict[str, Shell] = {"PS> ": "powershell", "CMD> ": "cmd"}


def split_prompt(example: str) -> tuple[str, Shell]:
    """Return an example's command and its shell, which is POSIX unless it starts with `PS>` or `CMD>`."""
    prompt = next((prompt for prompt in _PROMPTS if example.startswith(prompt)), "")
    return example.removeprefix(prompt), _PROMPTS.get(prompt, "posix")


def check_example(book: Rulebook, example: str, home: str | None = None) -> RuleVerdict:
    """Return the verdict on an example, as if it ran in `~/project`."""
    command, shell = split_prompt(example)
    home = home or ("/home/dev" if shell == "posix" else "C:/Users/dev")
    return book.check(command, shell, f"{home}/project", home)


def wrong_examples(rule: Rule, home: str | None = None) -> Iterator[tuple[str, bool]]:
    """Each example that the rule alone gets wrong, and whether it should have been stopped."""
    book = Rulebook([rule])
    for examples, should_stop in ((rule.stops, True), (rule.allows, False)):
        for example in examples:
            if (check_example(book, example, home).decision != "allow") != should_stop:
                yield example, should_stop
