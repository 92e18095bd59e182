"""Statements, given to a database's client, that drop or empty data."""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise

from msgspec.structs import replace

from dshw.guard.effects.effect import Effect
from dshw.shell import outputs
from dshw.shell.command import ShellCommand
from dshw.shell.snippets import SQL

_NOT_CODE = re.compile(r"'(?>(?:[^']++|'')*)'|\"[^\"]*+\"|--\s[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_ERASES = re.compile(
    r"""\s*+(?:
        drop\s+(?:external\s+)?(?:database|schema|table|keyspace|owned|catalog)\b | truncate\s
      | alter\s+table\s.*\bdrop\s+(?:column|partition)\b
      | (?:delete\s+from|update\s+\S+\s+set)\b(?!.*\b(?:where|limit)\b(?!\s+(?:1\s*=\s*1|true)\s*$))
      | match\s*\(\w+(?::\w+)?\)\s*(?:detach\s+)?delete\b
    )""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_MAKES_SCRATCH = re.compile(r"\s*+create\s+temp(?:orary)?\s+table\s+(\w+)", re.IGNORECASE)
_OPTION = re.compile(r"^(?:--[\w-]+=|-[ceQq](?=[A-Za-z]+\s))")
_MONGO_ERASES = re.compile(r"\.(?:dropDatabase\(|drop\(|(?:deleteMany|remove)\(\s*(?:\{\s*\})?\s*\))")
_REDIS_ERASES = re.compile(r"(?im)^ *(?:flush(?:all|db)\b|(?:del|unlink) \*$)")
# Elasticsearch, CouchDB and Qdrant on their own ports: a whole index, database or collection.
_WHOLE_COLLECTION = re.compile(r":(?:9200|5984|6333/collections)/[^/?]+/?(?:\?|$)")


def _texts(command: ShellCommand) -> list[str]:
    return [*command.args, outputs.input_text(command) or ""]


def _sql(command: ShellCommand) -> Iterable[Effect]:
    if command.program in ("sqlite3", "duckdb") and _is_throwaway(command):
        return ()
    statements = [each for text in _texts(command) for each in _code(text).split(";")]
    scratch = {made[1].lower() for each in statements if (made := _MAKES_SCRATCH.match(each))}
    erases = any(_ERASES.match(each) and each.split()[-1].lower() not in scratch for each in statements)
    return [Effect("erase-data")] if erases else ()


def _hosted_sql(command: ShellCommand) -> Iterable[Effect]:
    """Athena, Redshift, Spanner and D1 take the statement as an option."""
    options = command.options(valued := ("--sql", "--query-string", "--ddl", "--command"))
    statements = [] if options.has("--local") else options.values(*valued)
    return _sql(replace(command, args=statements, stdin=None))


def _code(text: str) -> str:
    """Without comments, and with a plain name in place of anything quoted."""
    return _NOT_CODE.sub(lambda match: "x" if match[0][0] in "'\"" else " ", _OPTION.sub("", text))


def _is_throwaway(command: ShellCommand) -> bool:
    words = [arg for before, arg in pairwise(["", *command.args]) if before not in ("-c", "-f", "-cmd", "-init")]
    database = next((word for word in words if not word.startswith("-")), ":memory:")
    return database == ":memory:" or command.resolve(database).startswith("/tmp/")


def _mongo(command: ShellCommand) -> Iterable[Effect]:
    return [Effect("erase-data")] if any(_MONGO_ERASES.search(text) for text in _texts(command)) else ()


def _redis(command: ShellCommand) -> Iterable[Effect]:
    words = command.options(("-h", "-p", "-n", "-a", "-u", "-s", "--user", "--pass")).operands
    text = " ".join(words) if words else outputs.input_text(command) or ""
    return [Effect("erase-data")] if _REDIS_ERASES.search(text) else ()


def _curl(command: ShellCommand) -> Iterable[Effect]:
    options = command.options(method := ("-X", "--request"))
    erases = "DELETE" in options.values(*method) and any(map(_WHOLE_COLLECTION.search, options.operands))
    return [Effect("erase-data")] if erases else ()


CLIENTS: dict[str, Callable[[ShellCommand], Iterable[Effect]]] = {
    **dict.fromkeys(("psql", "pgcli", "mysql", "mariadb", "mycli", "sqlite3", "duckdb", "sqlplus", "cqlsh"), _sql),
    **dict.fromkeys(("sqlcmd", "invoke-sqlcmd", "clickhouse", "clickhouse-client", "cockroach", "snowsql", "bq"), _sql),
    **dict.fromkeys(("snow", "hive", "beeline", "spark-sql", "trino", "presto", "impala-shell", "dbsqlcli"), _sql),
    **dict.fromkeys(("usql", "litecli", "turso", "odpscmd", "influx", "cypher-shell"), _sql),
    **dict.fromkeys(("mongo", "mongosh"), _mongo),
    **dict.fromkeys(("redis-cli", "valkey-cli"), _redis),
}
READERS = CLIENTS | {SQL: _sql, "curl": _curl, **dict.fromkeys(("aws", "gcloud", "wrangler"), _hosted_sql)}
