"""Session Manager: which instances have an agent online, and where their sessions may lead."""

import secrets
import sys
from pathlib import Path
from typing import Any

from . import iam
from .cloud import Cloud
from .errors import AwsError, Json
from .nodes import joining, network
from .place import Place

DOCUMENT = "AWS-StartPortForwardingSessionToRemoteHost"
AGENT_ACTIONS = ["ssm:UpdateInstanceInformation"] + [
    f"ssmmessages:{verb}{kind}Channel"
    for verb in ("Create", "Open")
    for kind in ("Control", "Data")
]


class SessionManager:
    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._sessions: dict[str, Json] = {}
        cloud.routes["sessions"] = self._answer
        program = cloud.directory / "bin/session-manager-plugin"
        program.parent.mkdir(exist_ok=True)
        source = Path(__file__).with_name("session_manager_plugin.py").read_text()
        program.write_text(f"#!{sys.executable} -IS\n{source}")
        program.chmod(0o755)

    def start(self, place: Place, caller: iam.Caller, request: Json) -> Json:
        if request.get("DocumentName") != DOCUMENT:
            raise AwsError(400, "InvalidDocument", f"The rig has only {DOCUMENT}.")
        parameters = request.get("Parameters", {})
        if not {"host"} <= parameters.keys() <= {"host", "portNumber", "localPortNumber"}:
            raise AwsError(400, "InvalidParameters", f"{DOCUMENT} does not take {parameters}.")
        target = request["Target"]
        instance = next((it for it in place.running_instances() if it.id == target), None)
        if instance is None or not _is_online(place, instance):
            raise AwsError(400, "TargetNotConnected", f"{target} is not connected.")
        session_id = f"{caller.arn.rsplit('/', 1)[-1]}-{secrets.token_hex(8)}"
        token = secrets.token_urlsafe()
        self._sessions[session_id] = {"token": token, "place": place, "instance": instance}
        self._sessions[session_id] |= {name: value for name, [value] in parameters.items()}
        url = f"{self._cloud.url}/_rig/sessions"
        return {"SessionId": session_id, "TokenValue": token, "StreamUrl": url}

    def _answer(self, topic: str, request: Json) -> Json:
        """What the plugin learns over the session's WebSocket."""
        with self._cloud.lock:
            session = self._sessions.get(request["SessionId"])
            if session is None:
                return {"error": "the session has ended"}
            if topic == "open":
                # A token opens one channel.
                if session.pop("token", None) != request["TokenValue"]:
                    return {"error": "websocket: bad handshake"}
                self._cloud.record("session-opened", session=request["SessionId"])
                return {"localPortNumber": session.get("localPortNumber", "0")}
            if topic == "close" or session["instance"].state != "running":
                del self._sessions[request["SessionId"]]
                self._cloud.record("session-closed", session=request["SessionId"])
                return {"error": "the session has ended"}
            return {"port": self._destination(session)}

    def _destination(self, session: Json) -> int | None:
        """The local port of the API that the session names, if its instance can reach that."""
        wanted = f"https://{session['host']}".lower()
        for cluster in self._cloud.clusters:
            is_named = cluster.view["endpoint"].lower() == wanted and session["portNumber"] == "443"
            if is_named and not network.private_endpoint_problem(cluster, session["instance"]):
                return int(cluster.control_plane.endpoint.rsplit(":", 1)[1])
        return None


def _is_online(place: Place, instance: Any) -> bool:
    try:
        role = joining.instance_role(place, instance)
    except joining.CannotJoinError:
        return False
    is_allowed = not iam.missing_actions(place, role, AGENT_ACTIONS)
    return is_allowed and network.calls_out(place.ec2, instance, ("ssm", "ssmmessages"))
