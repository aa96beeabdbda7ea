#!/usr/bin/env python3
"""Rebuilds the tables of the control plane's flags and of the kubelet's fields, from the programs.

It installs each release from conda-forge. A new kubelet field is added to its table by hand, under
any type, and this script then finds the right one.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

CATALOG = Path(__file__).resolve().parent.parent / "crates/core/src/catalog"
INSTALLER = Path(__file__).with_name("install_conda_packages.py")
HEADING = "# Made by scripts/components.py, from the programs of Kubernetes {}."
LEGEND = "# A row has a program, a type, and the first and last of those versions with its names."
#: The first few only show what has been removed since.
RELEASES = ["1.17.5", "1.21.2", "1.25.3", "1.29.4", "1.31.4", "1.32.3", "1.33.4", "1.34.3"]
COMPONENTS = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"]
FLAG = re.compile(r"^ {2,6}(?:-\w, )?--([a-z0-9-]+)(?: (\S+))?", re.MULTILINE)
PLUGINS = re.compile(
    r"--enable-admission-plugins.*?list of admission plugins: ([\w, \n]+)\.", re.DOTALL
)
#: pflag's types whose values terrakeel checks. A flag with no type is a boolean.
TYPES = {"": "bool", "duration": "duration", "int": "int", "int32": "int", "uint": "int"}

#: The type of each flag, by name. An admission plugin has the type `plugin`.
Names = dict[str, str]


def output(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    return result.stdout + result.stderr


def documented(program: Path) -> Names:
    text = output(program, "--help")
    names = {flag: TYPES.get(kind, "text") for flag, kind in FLAG.findall(text)}
    if plugins := PLUGINS.search(text):
        names |= dict.fromkeys(re.findall(r"\w+", plugins[1]), "plugin")
    return names


def accepted(programs: dict[int, Path]) -> dict[int, Names]:
    """By minor version. A flag may be hidden from one release's help, and still be accepted."""
    by_minor = {minor: documented(program) for minor, program in programs.items()}
    every = {
        flag: kind
        for names in by_minor.values()
        for flag, kind in names.items()
        if kind != "plugin"
    }
    for minor, names in by_minor.items():
        for flag in every.keys() - names.keys():
            if "unknown flag" not in output(programs[minor], f"--{flag}=", "--help"):
                names[flag] = every[flag]
    return by_minor


def flag_rows(component: str, by_minor: dict[int, Names]) -> list[str]:
    groups = defaultdict(list)
    for name in sorted({name for names in by_minor.values() for name in names}):
        minors = [minor for minor, names in by_minor.items() if name in names]
        groups[by_minor[minors[-1]][name], minors[0], minors[-1]].append(name)
    rows = sorted(groups.items())
    return [
        f"{component} {kind} {first} {last}: {' '.join(names)}"
        for (kind, first, last), names in rows
    ]


def kubelet_type(kubelet: Path, field: str, directory: Path) -> str:
    """The kubelet names the type of a value that it refuses. With no kubeconfig, it stops."""

    def refusal(value: str) -> str:
        file = directory / "kubelet.yaml"
        kind = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration"
        file.write_text(f"{kind}\n{field}: {value}\n")
        paths = [f"--{flag}={directory}/{flag}" for flag in ("kubeconfig", "root-dir", "cert-dir")]
        return output(kubelet, "--config", file, *paths)

    found = re.search(r'Go struct field \S+ of type ([^\s"]+)', refusal("true"))
    go_type = found[1] if found else "bool"
    if go_type in ("bool", "int32", "int64", "float64"):
        return go_type
    if go_type.startswith("[]"):
        return "list"
    of_text = refusal("x")
    if "invalid duration" in of_text:
        return "duration"
    return "map" if "Go struct field" in of_text else "text"


def kubelet_rows(kubelet: Path, table: Path, directory: Path) -> list[str]:
    rows = (line for line in table.read_text().splitlines() if not line.startswith("#"))
    groups = defaultdict(list)
    for field in sorted(field for row in rows for field in row.split()[1:]):
        groups[kubelet_type(kubelet, field, directory)].append(field)
    return [f"{kind}: {' '.join(fields)}" for kind, fields in sorted(groups.items())]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as name:
        directory, programs = Path(name), {}
        for release in RELEASES:
            package = f"kubernetes-server={release}"
            subprocess.run([sys.executable, INSTALLER, directory / release, package], check=True)
            programs[int(release.split(".")[1])] = directory / release / "bin"
        rows = [HEADING.format(", ".join(RELEASES)), LEGEND]
        for component in COMPONENTS:
            rows += flag_rows(
                component, accepted({minor: path / component for minor, path in programs.items()})
            )
        (CATALOG / "component-flags.txt").write_text("\n".join(rows) + "\n")
        table = CATALOG / "kubelet-fields.txt"
        rows = kubelet_rows(programs[max(programs)] / "kubelet", table, directory)
        table.write_text("\n".join([HEADING.format(RELEASES[-1]), *rows]) + "\n")


if __name__ == "__main__":
    main()
