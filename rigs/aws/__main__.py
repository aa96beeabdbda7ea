"""Runs the rig until it is told to stop. DIR/env.sh appears once it is ready."""

import argparse
import json
import logging
import shutil
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from rigs.owner import stop_at_end_of_input

from . import environment, moto_fixes
from .cloud import Cloud
from .control import create_user
from .kubernetes import control_plane, reconciler
from .place import Place
from .server import create_server


def main(extend: Callable[[Cloud], object] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m rigs.aws", description=__doc__)
    parser.add_argument("--dir", type=Path, required=True, help="for env.sh, logs and etcd's data")
    parser.add_argument("--region", default="us-east-1", help="its partition gets the first user")
    parser.add_argument(
        "--stop-with-stdin", action="store_true", help="stop when standard input closes"
    )
    arguments = parser.parse_args()
    if missing := [name for name in control_plane.PROGRAMS if not shutil.which(name)]:
        sys.exit(f'error: {missing[0]} is not on PATH; run: . "$(scripts/install-tools)"')

    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    if arguments.stop_with_stdin:
        threading.Thread(target=stop_at_end_of_input, args=(stop,), daemon=True).start()

    directory = arguments.dir.resolve()
    directory.mkdir(parents=True, exist_ok=True)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    cloud = Cloud(directory)
    moto_fixes.install(cloud, reconciler.record_termination)
    if extend:
        extend(cloud)
    server = create_server(cloud)
    user = create_user(Place(environment.ACCOUNT, arguments.region), "deployer")
    threading.Thread(target=server.serve_forever, daemon=True).start()

    variables = environment.variables(directory, cloud.url, arguments.region, user)
    (directory / "rig.json").write_text(json.dumps({"variables": variables, "user": user}))
    (directory / "env.new").write_text(environment.shell_script(variables))
    (directory / "env.new").replace(directory / "env.sh")
    try:
        stop.wait()
    finally:
        (directory / "env.sh").unlink(missing_ok=True)
        # Never released, so that no request starts another control plane.
        cloud.lock.acquire()
        for cluster in cloud.all_clusters():
            cluster.control_plane.stop()


if __name__ == "__main__":
    main()
