"""One run of kops: its options, its output, and AWS as its caller sees it."""

import http.client
import json
import os
import re
import threading
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

import boto3

from rigs.aws import iam
from rigs.aws.cloud import Cloud
from rigs.aws.errors import Json
from rigs.aws.place import Place
from rigs.aws.sdk import CLIENT_CONFIG

from . import VERSION
from .errors import KopsError, OutOfBoundsError

KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
RENEWAL_MARGIN = timedelta(minutes=5)

ENDPOINTS = {"sqs": "AWS_ENDPOINT_URL_SQS", "events": "AWS_ENDPOINT_URL_EVENTBRIDGE"}


@dataclass
class Settings:
    """What a test may change about kops and its surroundings."""

    version: str = VERSION
    is_registry_down: bool = False
    #: Ignores KOPS_FEATURE_FLAGS, as if the cluster had been created without that variable.
    forces_digests: bool = False
    #: Reaches the machines' settings in an update, and shows in no preview.
    unpreviewed_setting: str = ""


class Clients:
    """Calls go through the rig's endpoint, so they are checked and logged like anybody's."""

    def __init__(self) -> None:
        self._session = boto3.Session()
        self._lock = threading.Lock()
        self._created: dict[tuple[str | None, ...], Any] = {}

    def get(self, service: str, region: str, keys: list[str | None], url: str) -> Any:
        with self._lock:
            if (service, region, url, *keys) not in self._created:
                self._created[service, region, url, *keys] = self._session.client(
                    service,
                    region_name=region,
                    endpoint_url=url,
                    aws_access_key_id=keys[0],
                    aws_secret_access_key=keys[1],
                    aws_session_token=keys[2],
                    config=CLIENT_CONFIG,
                )
            return self._created[service, region, url, *keys]


class Run:
    def __init__(self, cloud: Cloud, clients: Clients, settings: Settings, request: Json) -> None:
        self.cloud = cloud
        self.settings = settings
        self._variables: dict[str, str] = request["variables"]
        self.options: dict[str, str] = {}
        self.directory = Path(request["directory"])
        self.stdin: str = request["stdin"]
        self.stdout = ""
        self.stderr = ""
        #: Until a cluster's zones say otherwise.
        self.region = "us-east-1"
        self._process = int(request["process"])
        self._clients = clients
        self._served: Json = {}

    @property
    def name(self) -> str:
        return self.options["name"]

    def _keys(self) -> list[str | None]:
        """As in the SDK, keys in the environment come first, and served ones are renewed early."""
        url = self._variables.get("AWS_CONTAINER_CREDENTIALS_FULL_URI")
        if KEYS[0] in self._variables or not url:
            return [self._variables.get(name) for name in KEYS]
        local = re.fullmatch(r"http://(127\.0\.0\.1:\d+)(/.*)", url)
        if not local:
            raise OutOfBoundsError(f"the credentials at {url} are not on this machine")
        end = self._served and datetime.fromisoformat(self._served["Expiration"])
        if not end or end < datetime.now(UTC) + RENEWAL_MARGIN:
            token = self._variables.get("AWS_CONTAINER_AUTHORIZATION_TOKEN", "")
            with closing(http.client.HTTPConnection(local[1])) as connection:
                connection.request("GET", local[2], headers={"Authorization": token})
                response = connection.getresponse()
                served = json.load(response)
            if response.status != 200:
                raise KopsError(f"failed to refresh cached credentials, {served['message']}")
            self._served = served
        return [self._served[name] for name in ("AccessKeyId", "SecretAccessKey", "Token")]

    @cached_property
    def _account(self) -> str | None:
        access_key = self._keys()[0] or ""
        with self.cloud.lock:
            key = iam.find_key(access_key, self.region)
        return key.caller.account if key else None

    @property
    def place(self) -> Place:
        if self._account is None:
            raise KopsError("the security token included in the request is invalid")
        return Place(self._account, self.region)

    def aws(self, service: str) -> Any:
        keys = self._keys()
        if not all(keys[:2]):
            raise KopsError("failed to refresh cached credentials, no credentials were found")
        url = self._variables.get(ENDPOINTS.get(service, ""), self.cloud.url)
        if url != self.cloud.url and not re.fullmatch(r"http://127\.0\.0\.1:\d+", url):
            raise OutOfBoundsError(f"the endpoint {url} is not on this machine")
        return self._clients.get(service, self.place.region, keys, url)

    def resolves_digests(self) -> bool:
        """It does by default, and the last mention of a feature flag wins."""
        flags = self._variables.get("KOPS_FEATURE_FLAGS", "").split(",")
        mentions = ["ImageDigest", *(flag for flag in flags if flag.endswith("ImageDigest"))]
        return self.settings.forces_digests or not mentions[-1].startswith("-")

    def stop_if_interrupted(self) -> None:
        """The work is done in the rig, which a signal to the program does not reach."""
        try:
            os.kill(self._process, 0)
        except ProcessLookupError:
            raise KopsError("interrupted") from None

    def say(self, line: str = "") -> None:
        self.stdout += f"{line}\n"

    def log(self, level: str, line: str) -> None:
        """As klog writes it; `level` is I or W."""
        self.stderr += f"{level}{datetime.now():%m%d %H:%M:%S.%f}       1 kops.go:1] {line}\n"

    def say_table(self, header: str, rows: list[list[Any]]) -> None:
        """Sorted, and padded with tabs to stops of eight."""
        lines = [header.split(), *sorted([str(cell) for cell in row] for row in rows)]
        stops = [max(map(len, column)) // 8 + 1 for column in zip(*lines, strict=True)]
        for *cells, last in lines:
            padded = (
                c + "\t" * (stop - len(c) // 8) for c, stop in zip(cells, stops, strict=False)
            )
            self.say("".join(padded) + last)
