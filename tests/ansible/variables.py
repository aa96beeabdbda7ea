"""Evaluates the roles' variables and templates with Jinja alone, far faster than Ansible."""

import json
import re
import shlex
from functools import cache, reduce
from pathlib import Path

import jinja2
import yaml

from ansible.filter_plugins.terrakeel import FilterModule
from rigs.paths import REPOSITORY

PLAYBOOKS = REPOSITORY / "ansible"


def role_variables(kind):
    """`kind` is "defaults", which the inventory overrides, or "vars", which it does not."""
    directories = [PLAYBOOKS / f"roles/{role}/{kind}" for role in ("cluster", "probe")]
    files = [file for directory in directories for file in directory.rglob("*.yml")]
    return {key: value for file in files for key, value in _read_yaml(file).items()}


@cache
def _read_yaml(path):
    return yaml.safe_load(path.read_text())


class Variables:
    """The variables of one host. As in Ansible, each is evaluated only when it is used."""

    def __init__(self, definitions):
        self.definitions = definitions
        self._values = {}

    def __getitem__(self, name):
        if name not in self._values:
            self._values[name] = self._evaluate(self.definitions[name])
        return self._values[name]

    def _evaluate(self, value):
        if isinstance(value, dict):
            return {key: self._evaluate(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self._evaluate(each) for each in value]
        if isinstance(value, str) and "{{" in value:
            return _compile(value)(host=self)
        return value


class _Context(jinja2.runtime.Context):
    def resolve_or_missing(self, key):
        found, host = super().resolve_or_missing(key), self.parent["host"]
        if found is not jinja2.runtime.missing or key not in host.definitions:
            return found
        try:
            return host[key]
        except jinja2.UndefinedError as error:
            # Jinja asks for every name at once, including those of a branch that it will not take.
            return _Undefined(str(error))


class _Undefined(jinja2.ChainableUndefined, jinja2.StrictUndefined):
    pass


@jinja2.pass_context
def _lookup(context, plugin, name):
    assert plugin == "template"
    return _JINJA.get_template(name).render(host=context["host"])


def _combine(*maps, recursive=False):
    def combine_two(one, other):
        both = [key for key in other if isinstance(one.get(key), dict)] if recursive else []
        return one | other | {key: combine_two(one[key], other[key]) for key in both}

    return reduce(combine_two, maps)


@cache
def _compile(text):
    """A text that is one expression keeps the type of its value."""
    if text.startswith("{{") and text.endswith("}}") and text.count("{{") == 1:
        return _JINJA.compile_expression(text[2:-2], undefined_to_none=False)
    return _JINJA.from_string(text).render


_JINJA = jinja2.Environment(
    loader=jinja2.FileSystemLoader(PLAYBOOKS / "templates"),
    undefined=_Undefined,
    trim_blocks=True,
    keep_trailing_newline=True,
    auto_reload=False,
)
_JINJA.context_class = _Context
_JINJA.globals["lookup"] = _lookup
_JINJA.tests["match"] = lambda text, pattern: bool(re.match(pattern, text))
_JINJA.filters |= FilterModule().filters() | {
    "bool": bool,
    "combine": _combine,
    "dirname": lambda path: str(Path(path).parent),
    "from_yaml": yaml.safe_load,
    "quote": shlex.quote,
    "regex_findall": lambda text, pattern: re.findall(pattern, text),
    "to_nice_json": lambda value: json.dumps(value, indent=4, sort_keys=True),
}
