"""Workspaces for the tests of snapshots."""

import os
import subprocess


def fill(folder, files):
    """Write files, given as {path: text or bytes}. A path that ends in a slash is a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = folder / name
        (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
        if not name.endswith("/"):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def contents(folder, *, with_git=False):
    """Return all that is under a folder: a file's bytes, a link's target as text, and None for a folder."""
    found = {}
    for parent, folders, files in os.walk(folder):
        if not with_git:
            folders[:], files = [name for name in folders if name != ".git"], [name for name in files if name != ".git"]
        for path in (folder / parent / name for name in (*folders, *files)):
            held = str(path.readlink()) if path.is_symlink() else path.read_bytes() if path.is_file() else None
            found[path.relative_to(folder).as_posix()] = held
    return found


def git(folder, *arguments, stdin=None):
    """Run git as the user would."""
    user = ["-c", "user.name=User", "-c", "user.email=user@example.com", "-c", "init.defaultBranch=main"]
    done = subprocess.run(["git", *user, *arguments], cwd=folder, input=stdin, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def commit_all(folder, message="Start"):
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", message)
    return folder
