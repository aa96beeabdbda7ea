"""Measures terrakeel, and prints the tables of docs/performance.md."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from . import against, growth
from .examples import examples
from .measure import Bench, BenchError


def kubeadm(bench: Bench) -> None:
    print(flush=True)
    command = [sys.executable, "-m", "benches.kubeadm", "--binary", str(bench.binary)]
    if subprocess.run(command, check=False).returncode:
        raise BenchError("the kubeadm part failed")


USUAL = (
    against.check,
    against.token,
    against.up,
    growth.pools,
    growth.specs,
    growth.audit,
    examples,
)
PARTS = {part.__name__: part for part in (*USUAL, kubeadm)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    which = f"any of {', '.join(PARTS)}, or all; by default all but kubeadm, which needs root"
    parser.add_argument("parts", nargs="*", metavar="PART", help=which)
    parser.add_argument("--binary", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--cpu", action="store_true", help="count processor time, not wall time")
    arguments = parser.parse_args()
    names = list(PARTS) if arguments.parts == ["all"] else arguments.parts
    if unknown := [name for name in names if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]}; name {which}")
    for part in [PARTS[name] for name in names] or USUAL:
        with tempfile.TemporaryDirectory() as folder:
            try:
                part(Bench(arguments.binary.resolve(), Path(folder), arguments.cpu))
            except (BenchError, OSError) as error:
                sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
