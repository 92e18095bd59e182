"""Follows secrets out to the network, and downloads in to whatever runs them."""

import re
from collections.abc import Iterable, Iterator

from dshw.guard.effects.effect import Effect, Kind
from dshw.guard.effects.files import on_another_host
from dshw.guard.effects.secrets import is_secret
from dshw.shell import outputs
from dshw.shell.command import APPEND, OVERWRITE, ShellCommand, sources
from dshw.shell.placeholders import UNKNOWN
from dshw.shell.script import Script

_DOWNLOADERS = frozenset({"curl", "wget", "fetch", "http", "https", "xh", "invoke-webrequest", "invoke-restmethod"})
_SOCKETS = frozenset({"nc", "ncat", "netcat", "socat", "telnet", "openssl", "mail", "sendmail"})
_COPIERS = frozenset({"scp", "rsync", "sftp", "pscp"})
_BUCKET_CLIENTS = frozenset({"aws", "gsutil", "gcloud", "rclone"})
_TO_OWN_HOSTS = _COPIERS | _BUCKET_CLIENTS | {"ssh"}
SENDERS = _DOWNLOADERS | _SOCKETS | _TO_OWN_HOSTS | {"gh", OVERWRITE, APPEND}
# Programs whose output holds the files that they are given. `wc` and `sha256sum` are not among them.
_REVEALS = frozenset(
    {"cat", "type", "get-content", "get-item", "head", "tail", "more", "base64", "xxd", "od", "hexdump", "strings"}
    | {"tar", "zip", "gzip", "xz", "zstd", "bzip2", "grep", "sed", "awk", "jq", "sort"}
)
_SUMS_UP = frozenset({"wc", "md5sum", "sha1sum", "sha256sum", "shasum", "get-filehash", "cut", "ssh-keygen"})
_CURL_DATA = ("-d", "--data", "--data-binary", "--data-ascii", "--data-urlencode", "--json", "-F", "--form")
_CURL_FILES = ("-T", "--upload-file")
# A secret that a request signs in with is used as meant.
_SIGNS_IN = ("-H", "--header", "-u", "--user", "--oauth2-bearer", "--password", "-Headers", "-Credential")
_ATTACHED = re.compile(r"(?:[^=@]*=?@|[^=@]*=<)([^;]+)")
_STARTS_A_STATEMENT = re.compile(rf"(?:^|[;&|{{\n])[ \t]*{UNKNOWN}")
_GH_VALUED = ("-d", "--desc", "-f", "--filename", "-n", "--notes", "-t", "--title")
_UPLOADS = frozenset({"cp", "mv", "sync", "rsync", "copy", "copyto", "move"})
_COPY_VALUED = ("-i", "-o", "-P", "-F", "-J", "-e", "--rsh", "--exclude", "--exclude-from", "--include", "--filter")


def runs_a_download(command: ShellCommand, script: Script) -> bool:
    """Return whether the command runs downloaded code, and does not merely use a download as a value."""
    code = command.code or ""
    origins = sources(code) if _STARTS_A_STATEMENT.search(code) else ()
    return any(feeder.program in _DOWNLOADERS for feeder in _upstream(list(origins), script))


def sent_secrets(command: ShellCommand, script: Script) -> Iterator[Effect]:
    kind: Kind = "copy-secret" if command.program in _TO_OWN_HOSTS else "post-secret"
    if (words := _files_sent(command)) is None:
        return
    files = [command.resolve(word) for word in words if word != "-"]
    feeders = [writer for path in files for writer in script.writers_of(path)]
    if command.stdin and (command.program not in ("curl", "wget") or {"-", ".", "/dev/stdin"}.intersection(words)):
        feeders.append(command.stdin)
    for before, arg in zip(["", *command.args], command.args, strict=False):
        if before not in _SIGNS_IN and not arg.startswith(_SIGNS_IN):
            feeders += sources(arg)
    for feeder in _upstream(feeders, script):
        files += _files_revealed(feeder)
        if feeder.program in ("env", "printenv") and not feeder.args and kind == "post-secret":
            yield Effect("post-environment")
    yield from (Effect(kind, path) for path in files if is_secret(path))


def _files_sent(command: ShellCommand) -> list[str] | None:
    """The files that a command itself reads and sends. None if it sends nothing, not even its input."""
    match command.program:
        case "curl":
            options = command.options((*_CURL_DATA, *_CURL_FILES, "-H", "-o", "-X", "-u", "-A"))
            return options.values(*_CURL_FILES) + _attached(options.values(*_CURL_DATA))
        case "wget":
            return command.options(valued := ("--post-file", "--body-file")).values(*valued)
        case "http" | "https" | "xh":
            return _attached(command.options().operands)
        case "invoke-webrequest" | "invoke-restmethod":
            return command.parameters(("infile",)).values("infile")
        case "socat":
            return [arg.partition(":")[2].partition(",")[0] for arg in command.args if re.match("(?i)file:|open:", arg)]
        case "openssl":
            return [] if "s_client" in command.args else None
        case ">" | ">>":
            return [] if any(arg.startswith(("/dev/tcp/", "/dev/udp/")) for arg in command.args) else None
        case "sftp":
            return re.findall(r"(?m)^ *put +(?:-\w+ +)?(\S+)", outputs.input_text(command) or "")
        case "gh":  # its other commands, such as `secret set`, are where a secret is meant to go
            publishes = command.args[:2] in (["gist", "create"], ["release", "create"], ["release", "upload"])
            return command.after(2).options(_GH_VALUED).operands if publishes else None
        case program if program in _BUCKET_CLIENTS:
            words = command.options(("--exclude", "--include")).operands
            bucket = next((at for at, word in enumerate(words) if on_another_host(word)), 0)
            return words[bucket - 1 : bucket] if _UPLOADS.intersection(words[: max(0, bucket - 1)]) else None
        case program if program in _COPIERS:
            options = command.options(_COPY_VALUED)
            *origins, target = options.operands or [""]
            sends = on_another_host(target) and not (program == "rsync" and options.has("-n"))
            return [word for word in origins if not on_another_host(word)] if sends else None
    return []


def _attached(fields: Iterable[str]) -> list[str]:
    """The files of `@file`, `name=@file` and `name=<file`."""
    return [match[1].strip('"') for field in fields if (match := _ATTACHED.match(field))]


def _upstream(commands: list[ShellCommand], script: Script) -> Iterator[ShellCommand]:
    """Yield these commands and those that feed them, stopping at one that passes on little of its input."""
    seen: set[ShellCommand] = set()
    while commands:
        if (command := commands.pop()) not in seen and command.program not in _SUMS_UP:
            seen.add(command)
            script.budget.spend_on([command.program, *command.args])
            yield command
            commands += [source for arg in command.args for source in sources(arg)]
            commands += [command.stdin] if command.stdin else []
            commands += [writer for path in _files_revealed(command) for writer in script.writers_of(path)]


def _files_revealed(command: ShellCommand) -> list[str]:
    if command.program == "dd":
        return [command.resolve(arg[3:]) for arg in command.args if arg.startswith("if=")]
    if command.program == "openssl" and command.args[:1] in (["base64"], ["enc"]):
        return [command.resolve(word) for word in command.options(("-in",)).values("-in")]
    if command.program in ("gpg", "gpg2") and any(arg.startswith("--export-secret") for arg in command.args):
        return [f"{command.home}/.gnupg"]
    if command.program not in _REVEALS:
        return []
    options = command.options(("--exclude", "-C", "-x") if command.program in ("tar", "zip") else ())
    words = options.operands[command.program in ("grep", "sed", "awk", "jq") :]
    written = outputs.files_written(command)
    return [command.resolve(word) for word in words if word not in written]
