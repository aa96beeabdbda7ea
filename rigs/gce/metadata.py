"""The part of the metadata server that takes a machine's SSH host keys."""

from werkzeug.serving import BaseWSGIServer, make_server
from werkzeug.wrappers import Request, Response

from .calls import Json
from .compute import facts
from .fabric import METADATA_SERVER
from .world import World

_HOST_KEYS = "/computeMetadata/v1/instance/guest-attributes/hostkeys/"


def create_server(world: World) -> BaseWSGIServer:
    def respond(request: Request) -> Response:
        value = request.get_data(as_text=True)
        with world.lock:
            return Response(status=_answer(world, request, value))

    return make_server(METADATA_SERVER, 80, Request.application(respond), threaded=True)


def store_host_key(world: World, instance: Json, kind: str, value: str) -> bool:
    """Returns whether the upload succeeded."""
    if world.failing_uploads[instance["name"]]:
        world.failing_uploads[instance["name"]] -= 1
        world.record("upload-failed", name=instance["name"])
        return False
    instance.setdefault("_host_keys", {})[kind] = value
    return True


def _answer(world: World, request: Request, value: str) -> int:
    if request.method != "PUT" or not request.path.startswith(_HOST_KEYS):
        world.record("rig-defect", error=f"metadata: {request.method} {request.path}")
        return 501
    by_address = {facts.address_of(each): each for each in world.all("instances")}
    instance = by_address.get(request.remote_addr or "")
    if (
        instance is None
        or request.headers.get("Metadata-Flavor") != "Google"
        or not facts.is_enabled(instance, "enable-guest-attributes")
    ):
        return 403
    kind = request.path.removeprefix(_HOST_KEYS)
    return 200 if store_host_key(world, instance, kind, value) else 503
