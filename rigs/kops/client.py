"""The `kops` on PATH. It hands its command line to the rig, which has everything loaded."""

import http.client
import json
import os
import sys
from pathlib import Path

if __name__ == "__main__":
    # The program is DIR/bin/kops, or a link to that.
    rig = json.loads((Path(__file__).resolve().parents[1] / "rig.json").read_text())
    call = {
        "arguments": sys.argv[1:],
        "process": os.getpid(),
        "directory": str(Path.cwd()),
        "variables": {k: v for k, v in os.environ.items() if k.startswith(("AWS_", "KOPS_"))},
        "stdin": sys.stdin.read() if any(a.split("=")[-1] == "-" for a in sys.argv) else "",
    }
    address = rig["variables"]["AWS_ENDPOINT_URL"].removeprefix("http://")
    connection = http.client.HTTPConnection(address)
    connection.request("POST", "/_rig/kops/run", json.dumps(call))
    result = json.load(connection.getresponse())
    sys.stdout.write(result["stdout"])
    sys.stderr.write(result["stderr"])
    sys.exit(result["status"])
