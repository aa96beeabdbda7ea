"""The `session-manager-plugin` on PATH, with the arguments, output and exit status of the real one.

It asks the rig over HTTP what the real one learns over a WebSocket.
"""

import contextlib
import http.client
import json
import os
import signal
import socket
import sys
import threading
from typing import Any
from urllib.parse import urlsplit

VERSION = "1.2.650.0"
RESPONSE = "AWS_SSM_START_SESSION_RESPONSE"


def ask(session: dict[str, str], topic: str) -> Any:
    url = urlsplit(session["StreamUrl"])
    with contextlib.closing(http.client.HTTPConnection(url.netloc)) as connection:
        connection.request("POST", f"{url.path}/{topic}", json.dumps(session))
        return json.load(connection.getresponse())


def copy(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


def forward(session: dict[str, str], port: int) -> None:
    def stop(*_: object) -> None:
        ask(session, "close")
        os._exit(0)

    signal.signal(signal.SIGINT, stop)
    listener = socket.create_server(("127.0.0.1", port))
    print(f"Port {listener.getsockname()[1]} opened for sessionId {session['SessionId']}.")
    print("Waiting for connections...", flush=True)
    while True:
        client, _ = listener.accept()
        answer = ask(session, "connect")
        if "error" in answer:
            return
        if answer["port"] is None:
            print("\nConnection to destination port failed, check SSM Agent logs.", flush=True)
            client.close()
            continue
        server = socket.create_connection(("127.0.0.1", answer["port"]))
        for ends in (client, server), (server, client):
            threading.Thread(target=copy, args=ends, daemon=True).start()


def main(arguments: list[str]) -> None:
    if arguments == ["--version"]:
        print(VERSION)
        return
    # The real one also takes a legacy form with fewer, which forwards no port.
    source, region, operation, _profile, request, endpoint = arguments
    if operation != "StartSession":
        print("Invalid Operation")
        return
    # The real one panics without these, or fails once it has to resume the session.
    session = json.loads(os.environ[source] if source.startswith(RESPONSE) else source)
    needed = [session["SessionId"], session["TokenValue"], session["StreamUrl"], region]
    if not all([*needed, json.loads(request)["Target"], urlsplit(endpoint).netloc]):
        sys.exit(2)
    print(f"\nStarting session with SessionId: {session['SessionId']}")
    opened = ask(session, "open")
    if "error" in opened:
        print(f"Cannot perform start session: {opened['error']}")
        return
    forward(session, int(opened["localPortNumber"]))


if __name__ == "__main__":
    main(sys.argv[1:])
