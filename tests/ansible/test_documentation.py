"""Each module's DOCUMENTATION, and each role's argument spec, match what it takes."""

import runpy

import pytest
import yaml

from ansible.module_utils.node import module
from tests.ansible.variables import PLAYBOOKS

KEYS = ("type", "elements", "required", "choices", "default")


def essentials(options):
    """An empty default needs no mention."""
    return {
        name: {key: option[key] for key in KEYS if option.get(key)}
        for name, option in options.items()
    }


@pytest.mark.parametrize("path", sorted(PLAYBOOKS.glob("library/*.py")), ids=lambda path: path.stem)
def test_a_module_documents_its_arguments(path, monkeypatch):
    taken = {}
    monkeypatch.setattr(module, "run_module", lambda _, arguments, **__: taken.update(arguments))

    documentation = yaml.safe_load(runpy.run_path(path, run_name="__main__")["DOCUMENTATION"])

    options = documentation.get("options", {})
    assert (documentation["module"], essentials(options)) == (path.stem, essentials(taken))
    assert all(each["description"] for each in (documentation, *options.values()))


@pytest.mark.parametrize("role", sorted(PLAYBOOKS.glob("roles/*")), ids=lambda path: path.name)
def test_a_role_declares_its_entry_points_and_defaults(role):
    specs = yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"]
    options = {name for spec in specs.values() for name in spec.get("options", {})}

    assert specs.keys() <= {path.stem for path in role.glob("tasks/*.yml")}
    for defaults in role.glob("defaults/main.yml"):
        assert yaml.safe_load(defaults.read_text()).keys() <= options
