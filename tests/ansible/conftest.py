"""Lets the tests import the modules in ansible/library, although Ansible is installed elsewhere."""

import sys
from types import SimpleNamespace

# Only a module's entry point uses it, and the tests call the module's function directly.
sys.modules["ansible.module_utils.basic"] = SimpleNamespace(AnsibleModule=None)
sys.modules["ansible.module_utils.urls"] = SimpleNamespace(open_url=None)
