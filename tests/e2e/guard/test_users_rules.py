"""A user's rule holds however the agent spells the call, with the worker and without it. Nothing here is run."""

import pytest

from dshw.guard.rules.loading import load_rulebook
from tests.e2e.guard.test_fallback import decide
from tests.support.guard_cases import Case
from tests.support.guarding import write_rules

DELETE_RULES = "everything project repository outside unknown"


def python(code):
    return f'python3 -c "{code}"'


def book_with(condition):
    """The built-in rules on deleting are off, since their triggers would hide a gap in those of this rule."""
    lifted = ", ".join(f"{{rule: delete-{name}}}" for name in DELETE_RULES.split())
    write_rules(f"rules: [{{id: mine, decision: deny, reason: Mine., {condition}}}]\nexempt: [{lifted}]")
    return load_rulebook()


@pytest.mark.parametrize(
    ("condition", "stopped", "free"),
    [
        ("commands: [rm -rf]", ["rm -fr a", "rm -r -f a", "rm -rfv a"], ["rm -r a", "rm -f a"]),
        ("commands: [git commit -an]", ["git commit -n -a"], ["git commit -a"]),
        ("commands: [pip install]", ["pip3 install x", "pip3.12 install x", "uv pip install x"], ["pipx install x"]),
        ("commands: [python3 manage.py migrate]", ["python ./manage.py migrate"], ["python manage.py check"]),
        ("commands: [docker compose up]", ["docker-compose up"], ["docker-compose ps"]),
        ("commands: [docker-compose up]", ["docker compose up -d"], ["docker compose ps"]),
        ("commands: [./deploy.sh prod]", ["bash deploy.sh prod", "sh -e ci/deploy.sh prod"], ["cat deploy.sh prod"]),
        ("commands: ['git push:*']", ["git push", "git push origin"], ["git pull"]),
        ("commands: [helm --kube-context=prod]", ["helm ls --kube-context prod"], ["helm ls --kube-context dev"]),
        (
            "commands: [kubectl --context prod]",
            ["kubectl --context=prod get po", "kubectl get po --context prod"],
            ["kubectl get po --context dev"],
        ),
        ("commands: [cat .env]", ["cat ./.env", python("open('.env').read()")], ["cat a.env"]),
        ("commands: [cp]", [python("import shutil; shutil.copy('a', 'b')")], ["ls"]),
        ("commands: [rm -r]", [python("import shutil; shutil.rmtree('a')")], ["rm a"]),
        ("commands: [aws]", [python("import boto3; boto3.client('ec2').terminate_instances()")], ["ls"]),
        ("paths: [.env]", ["cat .e{nv,x}", "sort < .env"], ["sort < names"]),
        (
            "paths: [db/migrations]",
            ["rm -rf db", "rm -r db/*", "rm -r db/mig*", "mv db old", python("import shutil; shutil.rmtree('db')")],
            ["ls db", "rm -r db/seeds", "rm db/*.bak", "rm -r */build", "find . -name '*.pyc' -delete", "mv a db"],
        ),
        ("paths: [$HOME/keep/a.txt]", ["rm ~/keep/*.txt", "rm -r ../keep"], ["rm ~/keep/*.log", "rm ~/*"]),
        ("paths: [./.cache]", ["rm -r .c*"], ["rm -r *"]),
        ("paths: ['src/**/*.sql'], effects: [delete-tree]", ["rm -r src"], ["rm -r build", "mv src old"]),
        ("paths: [db/migrations], commands: [rm]", ["rm -r db"], ["mv db old"]),
    ],
)
def test_a_rule_holds_in_other_spellings(condition, stopped, free):
    book = book_with(condition)
    assert (book.problems, book.inert) == ((), ())
    commands = [*stopped, *free]
    assert [each for each in commands if Case(each, "posix", None).verdict(book).rule == "mine"] == stopped
    assert decide(stopped) == ["ask"] * len(stopped)


def test_an_exemption_is_not_widened():
    write_rules("exempt: [{rule: delete-outside, paths: [~/work/cache]}]")
    assert Case("rm -r ~/work", "posix", None).verdict(load_rulebook()).rule == "delete-outside"


@pytest.mark.parametrize("statement", ["DROP TABLE", "delete from users", "TRUNCATE TABLE *"])
def test_sql_given_as_a_command_is_named(statement):
    (remark,) = book_with(f"commands: ['{statement}']").inert
    assert "erase-data" in remark.message
