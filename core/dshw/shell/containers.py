"""Finds the command that `docker exec`, `docker run` and their like would start, and where its paths lead."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from dshw.shell import paths
from dshw.shell.command import Options, ShellCommand
from dshw.shell.scope import Scope

if TYPE_CHECKING:
    from dshw.shell.script import Script

_VALUED = (
    "-e --env --env-file -u --user -w --workdir -v --volume --mount --volumes-from --tmpfs --entrypoint --name -h "
    "--hostname -p --publish --network --net --add-host --link -l --label -m --memory --cpus --gpus --device --pid "
    "--shm-size --platform --pull --restart --cap-add --cap-drop --security-opt --ulimit --index"
)
_VOLUME = re.compile(r"(?P<source>(?:[A-Za-z]:(?=[/\\]))?[^:]+):(?P<target>/[^:]*)(?::(?P<flags>.*))?")
_VOLUME_NAME = re.compile(r"\w[\w.-]*", re.ASCII)
_NAMED_VOLUMES = "/var/lib/docker/volumes"
_MOST_MOUNTS = 32  # each path is looked up in all of them
_IMAGES_FOLDER = "/workdir-of-the-image"


def launch(script: "Script", command: ShellCommand, scope: Scope) -> ShellCommand | None:
    verb = next((arg for arg in command.args[:8] if arg in ("exec", "run")), None)
    if verb is None:
        return None
    options = command.after(command.args.index(verb) + 1).options(_VALUED.split(), leading=True)
    words = [*filter(None, options.values("--entrypoint")[-1:]), *options.operands[1:]]
    if verb == "exec" or command.program.endswith("compose") or "compose" in command.args[:3]:
        return script.run(words, lasting(scope), command.stdin)
    folder = paths.resolve([_IMAGES_FOLDER, *options.values("-w", "--workdir")][-1], "/")
    mounts = tuple(sorted(_mounts(options, command), reverse=True))
    return script.run(words, Scope("posix", folder, "/root", mounts=mounts), command.stdin)


def lasting(scope: Scope) -> Scope:
    """Return the scope of an existing container. Its mounts are unknown, so its folder counts as the project."""
    return Scope("posix", scope.cwd, "/root")


def _mounts(options: Options, command: ShellCommand) -> Iterator[tuple[str, str]]:
    """Yield the writable mounts, each as a path in the container and a path on the host."""
    for volume in [*options.values("-v", "--volume"), *map(_as_volume, options.values("--mount"))][:_MOST_MOUNTS]:
        if (match := _VOLUME.fullmatch(volume)) and "ro" not in (match["flags"] or "").split(","):
            source = match["source"]
            on_host = f"{_NAMED_VOLUMES}/{source}" if _VOLUME_NAME.fullmatch(source) else command.resolve(source)
            yield paths.resolve(match["target"], "/"), on_host


def _as_volume(mount: str) -> str:
    fields = {name: value for name, _, value in (field.partition("=") for field in mount.split(","))}
    source = fields.get("source") or fields.get("src") or ""
    target = fields.get("target") or fields.get("destination") or fields.get("dst") or ""
    return f"{source}:{target}:{'ro' if fields.keys() & {'readonly', 'ro'} else 'rw'}"
