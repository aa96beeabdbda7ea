"""The AWS endpoint: checks each signature, logs the call, and hands it to the EKS model or moto."""

import io
import json
import re
import time
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode, urlsplit
from xml.sax.saxutils import escape

from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.wrappers import Request, Response

from . import iam
from .authorization import enforcer
from .authorization.request import Request as Asked
from .cloud import Cloud
from .cloudformation import api as cloudformation
from .eks import api as eks
from .eks.call import Call
from .errors import AwsError, Json
from .place import Place
from .session_manager import SessionManager
from .sigv4 import SignedRequest, sha256

AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(?P<key>[^/]+)/"
    r"(?P<scope>\d{8}/(?P<region>[^/]+)/(?P<service>[^/]+)/aws4_request), ?"
    r"SignedHeaders=(?P<headers>[^,]+), ?Signature=(?P<signature>\w+)"
)
READ_ONLY_PREFIXES = ("Describe", "Get", "List", "GET ", "HEAD ")


class Gateway:
    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._sessions = SessionManager(cloud)
        self._moto = DomainDispatcherApplication(_raising_app)
        #: The answers to writes that succeeded, by the id that an SDK gives all tries of a call.
        self._answers: dict[str, Response] = {}

    def handle(self, request: Request) -> Response:
        body = request.get_data()
        # A client that lost an answer asks again, and that must create nothing twice.
        invocation = request.headers.get("Amz-Sdk-Invocation-Id", "")
        if invocation in self._answers:
            return self._answers[invocation]
        signed = AUTHORIZATION.fullmatch(request.headers.get("Authorization", ""))
        service = signed["service"] if signed else ""
        entry: Json = {"time": time.time(), "service": service, "action": "", "caller": None}
        with self._cloud.lock:
            self._cloud.calls.append(entry)
            try:
                if not signed:
                    raise AwsError(403, "MissingAuthenticationToken", "The request is not signed.")
                action, parameters = _read_action(service, request, body)
                writes = not action.startswith(READ_ONLY_PREFIXES)
                entry.update(
                    action=action, parameters=parameters, region=signed["region"], writes=writes
                )
                key = _authenticate(request, body, signed)
                caller = key.caller
                entry["caller"] = caller.arn
                if key.has_expired or caller.principal_arn in self._cloud.expired:
                    message = "The security token included in the request is expired"
                    raise AwsError(400, "ExpiredToken", message)
                place = Place(caller.account, signed["region"])
                self._cloud.places.add(place)
                headers = {name.lower(): value for name, value in request.headers}
                asked = Asked(self._cloud, place, service, action, parameters, body, headers)
                entry["allowed"] = enforcer.authorize(asked, caller)
                if service == "eks":
                    answer = eks.perform(action, Call(self._cloud, place, caller, parameters))
                    response = Response(json.dumps(answer), mimetype="application/json")
                elif (service, action) == ("ssm", "StartSession"):
                    answer = self._sessions.start(place, caller, parameters)
                    response = Response(json.dumps(answer), mimetype="application/json")
                elif service == "cloudformation":
                    xml = cloudformation.perform(
                        self._cloud, place, signed["key"], key, action, parameters
                    )
                    response = Response(xml, mimetype="text/xml")
                else:
                    if action == "AssumeRole":
                        _check_trust(caller, place, parameters["RoleArn"])
                        body = _with_duration(parameters, self._cloud.session_seconds)
                    response = self._ask_moto(request, body, place)
                if writes:
                    self._cloud.changed()
                if writes and invocation and response.status_code < 300:
                    self._answers[invocation] = response
            except AwsError as error:
                response = _error_response(request, service, error)
            except Exception:
                # Clients retry a 500 for minutes, which would hide the cause behind a time-out.
                defect = AwsError(400, "RigDefect", self._cloud.record_defect())
                response = _error_response(request, service, defect)
            entry["status"] = response.status_code
        return response

    def _ask_moto(self, request: Request, body: bytes, place: Place) -> Response:
        environ = {
            **{key: value for key, value in request.environ.items() if key != "werkzeug.request"},
            "wsgi.input": io.BytesIO(body),
            **({"CONTENT_LENGTH": str(len(body))} if body else {}),
            "HTTP_X_MOTO_ACCOUNT_ID": place.account,
        }
        return Response.from_app(self._moto, environ, buffered=True)


def _raising_app(service: str) -> Any:
    app = create_backend_app(service)
    app.config["PROPAGATE_EXCEPTIONS"] = True
    app.debug = False
    return app


def _read_action(service: str, request: Request, body: bytes) -> tuple[str, Json]:
    if service == "eks":
        return eks.read_request(request)
    if service != "s3":
        if target := request.headers.get("X-Amz-Target"):
            return target.rsplit(".", 1)[-1], json.loads(body or b"{}")
        parameters = dict(parse_qsl(body.decode(errors="replace")))
        if "Action" in parameters:
            return parameters.pop("Action"), parameters
    return f"{request.method} {request.path}", request.args.to_dict()


def _authenticate(request: Request, body: bytes, signed: re.Match[str]) -> iam.Key:
    key = iam.find_key(signed["key"], signed["region"])
    if key is None or key.session_token != request.headers.get("X-Amz-Security-Token"):
        code = "InvalidAccessKeyId" if signed["service"] == "s3" else "InvalidClientTokenId"
        raise AwsError(403, code, "The security token included in the request is invalid.")
    url = urlsplit(request.environ["RAW_URI"])
    expected = SignedRequest(
        method=request.method,
        path=url.path if signed["service"] == "s3" else quote(url.path),
        query=parse_qsl(url.query, keep_blank_values=True),
        headers={name: request.headers.get(name, "") for name in signed["headers"].split(";")},
        payload_hash=request.headers.get("X-Amz-Content-Sha256") or sha256(body),
        timestamp=request.headers.get("X-Amz-Date", ""),
        scope=signed["scope"],
    )
    if expected.signature(key.secret) != signed["signature"]:
        raise AwsError(403, "SignatureDoesNotMatch", "The signature does not match the request.")
    return key


def _check_trust(caller: iam.Caller, place: Place, role_arn: str) -> None:
    """moto lets anybody assume any role, even one that does not exist."""
    account = re.match(r"arn:[^:]+:iam::(\d{12}):role/", role_arn)
    role = account and iam.find_role(Place(account[1], place.region), role_arn)
    root = f"arn:{place.partition}:iam::{caller.account}:root"
    names = [root, caller.account, caller.principal_arn]
    if not role or not iam.trust_statements(role, "sts:AssumeRole", "AWS", names):
        message = f"User: {caller.arn} is not authorized to perform: sts:AssumeRole on {role_arn}"
        raise AwsError(403, "AccessDenied", message)


def _with_duration(parameters: Json, longest: int) -> bytes:
    """The body of an AssumeRole call whose session lasts at most that many seconds."""
    seconds = min(int(parameters.get("DurationSeconds", longest)), longest)
    return urlencode({**parameters, "Action": "AssumeRole", "DurationSeconds": seconds}).encode()


def _error_response(request: Request, service: str, error: AwsError) -> Response:
    if service == "eks" or "X-Amz-Target" in request.headers:
        body = json.dumps({"__type": error.code, "message": error.message})
        return Response(body, error.status, {"X-Amzn-ErrorType": error.code}, "application/json")
    xml = f"<Error><Code>{error.code}</Code><Message>{escape(error.message)}</Message></Error>"
    if service == "ec2":
        xml = f"<Response><Errors>{xml}</Errors></Response>"
    elif service != "s3":
        xml = f"<ErrorResponse>{xml}</ErrorResponse>"
    return Response(xml, error.status, mimetype="text/xml")
