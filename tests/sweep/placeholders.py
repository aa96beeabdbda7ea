"""The tables name things that a user would already have. This puts a rig's own in their place."""

import json

CHARTS, MIRROR = "https://charts.example.com", "https://mirror.example.com"
RELEASES = [("shop", "1.0.0"), ("shop", "1.1.0"), ("store", "1.0.0")]
RELEASES += [("metrics-server", "1.0.0"), ("metrics-server", "1.1.0")]
SECRET = json.dumps({"password": "correct horse"})
VARIABLES = {"SWEEP_TOKEN": "battery staple", "SWEEP_JSON": SECRET}


def filled(spec, real):
    """The text of the spec, with each value that is a key of `real` replaced."""
    text = json.dumps(spec, indent=1)
    for placeholder, value in real.items():
        text = text.replace(json.dumps(placeholder), json.dumps(value))
    return text
