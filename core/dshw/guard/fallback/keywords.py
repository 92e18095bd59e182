"""The words without which a call cannot have an effect. `triggers` joins them with the rules.

A test holds this table to the guard's own reading of every labelled case.
"""

import re

from dshw.guard.effects.databases import CLIENTS
from dshw.guard.effects.effect import Kind, Place
from dshw.shell.interpreters import INTERPRETERS
from dshw.shell.launchers import launcher_names

Signs = tuple[str, ...]  # patterns that must all be found


def named(*names: str) -> str:
    """A pattern for any of these programs or functions, also with a path before it or a version or suffix after it."""
    return rf"(?<![a-z0-9-])(?:{'|'.join(names)})(?![a-z-])"


_SHELLS = ("(?:ba|z|da|k|c|fi)?sh", "source", r"\.", "pwsh", "powershell", "cmd", "call")
_WRAPPERS = [re.escape(name) for name in launcher_names() if name != "git"]  # whose operands are only files to keep
_RUNNERS = (*_SHELLS, *INTERPRETERS, *CLIENTS, *_WRAPPERS, "eval", "iex", "invoke-expression")
RUNS_SCRIPT = rf"(?:^|[/\\])(?:{'|'.join(_RUNNERS)})[\d.]*(?:\.exe)?$"

_GAP = r"[^;&|\n>]{0,200}"  # bounded, like every gap here, so that the time is linear
_DELETES: tuple[Signs, ...] = (
    (named("rm", "srm", "rimraf", "unlink", "shred", "truncate", "ri", "rd", "rmdir", "del", "erase", "clc"),),
    (named("remove-item", "clear-content"),),
    (named("rmtree", "remove_tree", "remove_entry", "removedirs", "emptydir", "send2trash"),),
    (named("(?:rm|rmdir|unlink|remove|truncate|emptydir|rimraf|del|delete)sync"),),
    (r"\bremove\b", r"\b(?:os|fs|fse|deno)\b"),
    (r"\bdelete\w{0,20}\(",),
    (named("find"), "-delete"),
    (named("rsync"), "--del"),
    (named("robocopy"), "/mir|/purge"),
    (named("mv", "cp") + _GAP + r"\s[\"']?/dev/null",),
    # A redirection with nothing printed into it.
    (r"(?:^|[;&|({\n]|(?<!\S)(?::|true|then|do|else|/dev/null|-n))[ \t]{0,80}1?>(?![>&=])",),
    # A command that is only there once it has been decoded.
    (named("base64", "b64decode", "frombase64string", "atob", "xxd"), named("(?:ba|z|da)?sh", "eval", "exec", "iex")),
    (named("pwsh", "powershell"), r"\s-e(?:c|n\w*)?\s"),
)
_WRITES = r"(?<![-=])>|" + named(
    *("tee", "cp", "mv", "ln", "install", "dd", "curl", "wget", "out-file", "set-content", "ssh-keygen"),
    *("open", "write_text", "write_bytes", "writefile(?:sync)?", "copy(?:file|2)?(?:sync)?", "replace", "rename"),
    *("move", "createwritestream", "outputfile", "write(?:textfile)?"),
)
_MOVES = named("mv", "mi", "move(?:-item|sync)?", "rename(?:sync)?", r"os\.replace")
_ACCESS = named("ch(?:mod|own|grp)(?:sync)?", "i?cacls", "takeown", "setfacl")
_DOWNLOADS = named(
    *("curl", "wget", "fetch", "https?(?!:)", "xh", "invoke-webrequest", "invoke-restmethod", "iwr", "irm"),
    *("downloadstring", "downloadfile", "urlopen", "urlretrieve", "urllib3?", "requests", "httpx", "aiohttp", "axios"),
    *("got", "undici", "superagent", "pycurl"),
)
_SENDS = f"{_DOWNLOADS}|/dev/(?:tcp|udp)/|" + named(
    *("nc", "ncat", "netcat", "socat", "telnet", "openssl", "mail", "sendmail", "gh", "upload[a-z]*"),
    *("socket", "smtplib", "ftplib"),
)
_COPIES = named("p?scp", "rsync", "sftp", "ssh", "aws", "gsutil", "gcloud", "rclone", "az", "boto3", "paramiko")
_DISK_TOOLS = named("diskutil", "diskpart", "format-volume", "clear-disk", "remove-partition", "mkfs", "newfs")

SIGNS: dict[Kind, tuple[Signs, ...]] = {
    "delete-tree": _DELETES,
    "delete-file": _DELETES,
    "move": ((_MOVES,),),
    "overwrite": ((_WRITES,),),
    "set-access": ((_ACCESS,),),
    "set-access-tree": ((_ACCESS,),),
    "open-access-tree": ((_ACCESS,),),
    "wipe-disk": (
        (r"/dev/(?!null|std|zero|u?random|tty|shm|fd/)|\\\\\.\\|\bcd\s+/dev\b",),
        (_DISK_TOOLS,),
        (named("format") + _GAP + r"[\w%$]:",),
        (named("dd"), r"\bof=\S{0,200}[$`]"),
        (named("mke2fs", "mkswap", "mkntfs", "mkdosfs", "blkdiscard", "wipefs", "s?[fg]disk", "parted"),),
        (named("cryptsetup", "badblocks", "nvme", "hdparm"),),
    ),
    "post-secret": ((_SENDS,),),
    "copy-secret": ((_COPIES,),),
    "post-environment": ((_SENDS, r"env\b|environ"),),
    "run-download": ((_DOWNLOADS,), (named(*INTERPRETERS, "uv", "pipx") + _GAP + "https?://",)),
    "erase-data": (
        (named(*CLIENTS), r"\b(?:drop|truncate|del|delete|update|remove|unlink)\b"),
        (r"\b(?:drop\s|truncate\s|delete\s+from\b|update\s\S{1,200}\s+set\b)",),  # for a driver, or an open prompt
        (r"flush(?:all|db)|drop_?(?:database|all|collection)|\.drop\(\s*\)|delete_?many",),
        (named("curl"), "delete"),
    ),
    "undo-changes": ((named("apply", "patch"), r"(?<![\w-])-[a-z]*r|--reverse"),),
    "fork-bomb": (
        (r"(?:\(\s?\)|\bfunction \S{1,80})\s{0,80}\{[^}]{0,200}[|&]|\bfork\b|%0",),
        (named("while", "for", "goto"), named("start(?:-process|-job)?", "saps"), named("powershell", "pwsh", "cmd")),
    ),
    "control-run": (("dshw", r"\b(?:live|break)\b"),),
    "touch-control-store": ((r"control\.sqlite",), *_DELETES, (_MOVES,)),
    "change-safeguards": (
        ("dshw", r"\b(?:config|attach|detach|bridge|migrate|forget)\b"),
        (r"guard-(?:rules|policy|last-rules)|last-config|cordis\.patch|[/\\]dshw\b",),
        (r"\.dsh\b|dsh_home|dsh-desktop", r"\.yml|cordis"),
        ("uninstall", r"dsh[-_.]workbench"),
        (r"config\.yaml", rf"{_WRITES}|\s-\w{{0,9}}i"),
        *_DELETES,
        (_MOVES,),
    ),
    "unparsed": (),  # it takes one of the verbs above as well
    "past-limit": (),  # the bridge measures this itself
}
# What every file of credentials has in its path. That may be the working folder, so it is looked for as a place is.
_SECRET = (
    r"\.(?:ssh|aws|gnupg|kube|azure|docker|password-store|pem|key|p12|pfx|ppk|jks|kdbx|env|npmrc|pypirc|pgpass|s3cfg)"
    r"|\.config\b|\.my\.cnf|id_[rde]|ssh_host_|kubeconfig|netrc|credentials|vault-token|service[-_]?account|secret"
    r"|shadow|tfstate|config\.json|hosts\.yml"
)
PATH_SIGNS: dict[Kind, str] = {"post-secret": _SECRET, "copy-secret": _SECRET}
# For each program, the library calls that the guard judges as that program.
LIBRARY_SIGNS: dict[str, str] = {
    "rm": r"rmtree|remove|unlink|rmdir|rmsync|rimraf|emptydir|\bdel(?:ete)?(?:sync)?\b",
    "mv": r"move|rename|replace",
    "cp": r"copy|cpsync",
    "cat": r"open|read|dotenv|archive|zipfile|\.file\(|<",
    "chmod": _ACCESS,
    "chown": _ACCESS,
    "truncate": "truncate",
    "env": r"environ|\.env\b",
    "fetch": _SENDS,
    "aws": "boto3|aws-sdk",
    "rclone": r"\.(?:delete|remove|rm)\w{0,20}\(",
    **dict.fromkeys(("ssh", "scp"), "paramiko|fabric|scp"),
}
# An effect or a place that is not listed can be reached with any words.
PLACE_SIGNS: dict[Place, str] = {
    "vital-file": r"passwd|shadow|/etc\b.{0,200}group|sudoers|fstab|/boot\b|sysrq|\.ssh|ssh-keygen"
    r"|\.(?:bash|zsh|profile|gitconfig)|/var/lib/(?:mysql|postgresql)",
}
