"""Library calls that reach the network, a database or a cloud."""

import re

from dshw.shell import outputs, paths
from dshw.shell.code.calls import CodeCall, Handler, as_input, each, output_of
from dshw.shell.code.values import FETCH, Value, holding
from dshw.shell.placeholders import UNKNOWN
from dshw.shell.script_files import ProgramText
from dshw.shell.snippets import SQL

_CLIENTS = frozenset(
    {"requests", "httpx", "aiohttp", "urllib", "urllib2", "urllib3", "http", "https", "socket", "net", "tls"}
    | {"fetch", "node-fetch", "undici", "axios", "got", "ky", "superagent", "smtplib", "ftplib", "websocket", "ws"}
)
_SENDS = frozenset(
    {"get", "post", "put", "patch", "delete", "request", "Request", "urlopen", "stream", "connect", "createConnection"}
    | {"send", "sendall", "sendto", "sendfile", "write", "end", "attach", "sendmail", "send_message", "storbinary"}
)
# A secret that a request signs in with is used as meant.
_SIGNS_IN = frozenset(
    {"headers", "auth", "cert", "key", "ca", "pfx", "verify", "context", "ssl", "agent", "httpsAgent", "cookies"}
)
_HEADER = re.compile(r"authorization$|x-|api-key$|cookie$", re.IGNORECASE)
_SCRATCH = "<scratch database>"
_OPEN_ENDED = re.compile(rf"(?is)\s*(?:delete\s+from\s+\S+\s|update\s.*[^=\s'\"]\s)\s*{UNKNOWN}\s*")
_ERASES_HOSTED = re.compile(
    r"(?:delete|remove)_?(?:dataset|table|bucket|container|blobs|objects|files)$", re.IGNORECASE
)
_MAKES_SCRATCH = re.compile(r"\s*create\s+temp", re.IGNORECASE)
_AWS_COMMAND = re.compile(r"(?:Delete|Terminate)\w+Command")
_MONGO = ("pymongo.", "motor.", "mongodb.", "mongoose.")


def handler_for(call: CodeCall) -> Handler | None:
    """For the libraries whose calls are made on a client or a session, and so have no one name."""
    library = call.name.partition(".")[0]
    if library in _CLIENTS and (call.method in _SENDS or call.method in _CLIENTS):
        return _request
    if library == "boto3":
        return _aws
    if library in ("google", "azure", "@google-cloud/storage", "oss2", "minio") and _ERASES_HOSTED.match(call.method):
        return _erase_bucket
    if library in ("s3fs", "gcsfs", "adlfs", "dbutils") and call.method == "rm":
        return _erase_bucket if call.is_on("recursive") or call.is_on("recurse") or call.arg(1).truth else None
    if library in ("fakeredis", "mongomock", "unittest"):
        return lambda _: None
    if library.startswith("@aws-sdk/") and _AWS_COMMAND.fullmatch(call.method):
        return _aws_command
    if library in ("paramiko", "fabric", "scp"):
        return _ssh
    if call.name.startswith(_MONGO) and call.method in ("drop", "drop_collection", "dropCollection"):
        return _drop_everything
    return _drop_everything if call.name.endswith(".objects.all.delete") else None


def _request(call: CodeCall) -> Value:
    parts = [part for arg in [*call.args, Value(fields=call.keywords)] for part in _without_credentials(arg)]
    address = next((word for part in parts for word in part.texts if "://" in word), UNKNOWN)
    return output_of(call.run(FETCH, address, *holding(parts).texts), call.name)


def _without_credentials(argument: Value) -> list[Value]:
    return [Value(argument.texts, items=argument.items)] + [
        value for name, value in argument.fields.items() if name not in _SIGNS_IN and not _HEADER.match(name)
    ]


def _download(call: CodeCall) -> Value:
    target = call.arg(1, "filename") if len(call.args) + len(call.keywords) > 1 else Value([outputs.TEMPORARY])
    call.write(target, output_of(call.run(FETCH, *call.arg(0, "url").texts)))
    return Value(items=[target, Value()])


def _aws(call: CodeCall) -> None:
    if call.method == "upload_file":
        call.run("aws", "s3", "cp", *call.paths(call.arg(0, "Filename"))[:1], f"s3://{UNKNOWN}")
    elif call.method in ("put_object", "upload_fileobj"):
        call.run("aws", "s3", "cp", "-", f"s3://{UNKNOWN}", stdin=as_input(holding(call.inputs)))
    elif re.search(r"\.(?:objects|object_versions)\.(?:(?:all|filter)\.)?delete$|\.Bucket\.delete$", call.name):
        _erase_bucket(call)
    elif call.method.startswith(("delete_", "terminate_")):
        call.run("aws", UNKNOWN, call.method.replace("_", "-"))


def _aws_command(call: CodeCall) -> None:
    """`new DeleteBucketCommand(…)` is `aws s3api delete-bucket`."""
    call.run("aws", UNKNOWN, "-".join(re.findall(r"[A-Z]+[a-z]*", call.method)[:-1]).lower())


def _erase_bucket(call: CodeCall) -> None:
    call.run("rclone", "purge", f"{call.name}()")


def _ssh(call: CodeCall) -> None:
    if call.method == "put":
        call.run("scp", *call.paths(call.arg(0, "localpath", "local")), "host:")
    elif call.method in ("exec_command", "run", "sudo"):
        for line in call.arg(0, "command").texts:
            call.run("ssh", "host", line)


def _connect(call: CodeCall) -> Value | None:
    """A database in memory or in a temporary folder holds nothing to lose."""
    files = [word.partition("sqlite:///")[2] or word for word in call.arg(0, "database").texts] if call.args else [""]
    is_scratch = all(
        file in ("", "sqlite://") or ":memory:" in file or paths.is_under(call.scope.resolve(file), "/tmp")
        for file in files
    )
    return Value(name=_SCRATCH) if is_scratch else None


def _statement(call: CodeCall) -> None:
    if call.name.startswith(_SCRATCH) or (call.method == "run" and "sqlite" not in call.name):
        return
    earlier = [each.args[0] for each in call.runtime.script.commands[-200:] if each.program == SQL and each.args]
    for given in call.arg(0).texts:
        statement = ProgramText(given).unwrapped(call.runtime.script).text or given
        if statement != UNKNOWN and not _OPEN_ENDED.fullmatch(statement):  # its unknown end may be a WHERE
            call.run(SQL, statement, *filter(_MAKES_SCRATCH.match, earlier))


def _drop_everything(call: CodeCall) -> None:
    if not any(value.name.startswith(_SCRATCH) for value in call.inputs):
        call.run(SQL, "drop table", f"-- {call.method}()")


def _delete_many(call: CodeCall) -> None:
    if not call.args or (call.args[0].name == "dict" and not call.args[0].fields):
        _drop_everything(call)


FUNCTIONS: dict[str, Handler] = {
    **each("urllib.request.urlretrieve urllib.urlretrieve", _download),
    **each("sqlite3.connect duckdb.connect sqlalchemy.create_engine aiosqlite.connect", _connect),
    **each("better-sqlite3 sqlite3.Database sqlite3.verbose.Database sqlite.Database", _connect),
    "sqlalchemy.text": lambda call: call.arg(0),
}
METHODS: dict[str, Handler] = {
    **each("execute executescript exec_driver_sql exec query sql raw prepare run $executeRawUnsafe", _statement),
    **each("drop_database dropDatabase drop_all flushall flushdb flushAll flushDb", _drop_everything),
    **each("delete_many deleteMany", _delete_many),
}
