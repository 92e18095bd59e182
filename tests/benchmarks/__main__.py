"""Measures every speed and memory target: `poe benchmarks [SUITE ...]`. Exits 1 if one is missed."""

import argparse
import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

# A suite is a module here whose `run(folder)` yields results.
SUITES = sorted(path.stem for path in Path(__file__).parent.glob("*.py") if b"\ndef run(folder" in path.read_bytes())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"default: {' '.join(SUITES)}")
    parser.add_argument("--keep", type=Path, help="keep the generated data in this folder, for the next run")
    args = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an install has its bytecode compiled
    suites = [import_module(f"tests.benchmarks.{name}") for name in args.suites or SUITES]  # under the real HOME
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(DSHW_DIR=str(Path(scratch, "state")), HOME=scratch)
        for suite in suites:
            for result in suite.run((args.keep or Path(scratch)).absolute()):
                limit = (
                    "" if result.required is None else f"{'MISSED' if result.missed else 'within'} {result.required:g}"
                )
                print(f"{result.job:50} {result.value:7.2f} {result.unit:14} {limit:12} {result.detail}", flush=True)
                missed |= result.missed
    sys.exit(missed)


if __name__ == "__main__":
    main()
