"""Records what this version promises: `poe promises`. The folders of other versions are left alone."""

import os
import shutil
import tempfile
from pathlib import Path

from tests.promises import files, names, stores
from tests.promises.releases import CURRENT


def main():
    listing = CURRENT / "names.txt"
    before = set(listing.read_text("utf-8").splitlines()) if listing.exists() else set()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.pop("DSH_HOME", None)
        os.environ.update(HOME=scratch, USERPROFILE=scratch, DSHW_DIR=str(Path(scratch, "state")), LC_ALL="C.UTF-8")
        made = Path(scratch, "made")
        stores.write_all()
        stores.dump(made)
        shutil.rmtree(os.environ["DSHW_DIR"])
        files.dump(made / "files")
        os.environ["DSHW_DIR"] = str(Path(scratch, "more state"))
        now = names.promised(Path(scratch, "home"))
        (made / "names.txt").write_text("".join(f"{name}\n" for name in sorted(now)), "utf-8")
        shutil.rmtree(CURRENT, ignore_errors=True)
        shutil.copytree(made, CURRENT)
    print(
        *(f"dropped: {name}\n" for name in sorted(before - now)), f"{len(now)} names, {len(now - before)} new", sep=""
    )


main()
