"""Starts a rig in a process of its own and talks to it, for tests."""

import json
import os
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import boto3

from rigs.paths import REPOSITORY
from rigs.timeouts import eventually, scaled

from .environment import ACCOUNT, CLEARED_PREFIXES
from .errors import Json
from .sdk import CLIENT_CONFIG


@dataclass(frozen=True)
class Identity:
    #: The user or role, with its path.
    arn: str
    access_key: str
    secret_key: str
    session_token: str | None = None


class Rig:
    module = "rigs.aws"

    def __init__(self, directory: Path, region: str = "us-east-1") -> None:
        self.directory = directory
        self.region = region
        self._session = boto3.Session()

    def __enter__(self) -> Self:
        self.directory.mkdir(parents=True, exist_ok=True)
        options = ["--dir", str(self.directory), "--region", self.region, "--stop-with-stdin"]
        with (self.directory / "rig.log").open("w") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", self.module, *options],
                cwd=REPOSITORY,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
            )
        try:
            eventually(self._is_ready, "the rig to start")
        except BaseException:
            self.__exit__()
            raise
        description = json.loads((self.directory / "rig.json").read_text())
        self._variables: dict[str, str] = description["variables"]
        self.url = self._variables["AWS_ENDPOINT_URL"]
        self.chart_repository = self._variables["RIG_CHART_REPOSITORY"]
        self.deployer = Identity(**description["user"])
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate(timeout=scaled(60))

    def _is_ready(self) -> bool:
        if self._process.poll() is not None:
            raise RuntimeError((self.directory / "rig.log").read_text())
        return (self.directory / "env.sh").exists()

    def environment(self, identity: Identity | None = None) -> dict[str, str]:
        """A whole environment for a child process."""
        identity = identity or self.deployer
        values = {k: v for k, v in os.environ.items() if not k.startswith(CLEARED_PREFIXES)}
        values.update(self._variables)
        values["AWS_ACCESS_KEY_ID"] = identity.access_key
        values["AWS_SECRET_ACCESS_KEY"] = identity.secret_key
        if identity.session_token:
            values["AWS_SESSION_TOKEN"] = identity.session_token
        return values

    def client(
        self, service: str, identity: Identity | None = None, region: str | None = None
    ) -> Any:
        identity = identity or self.deployer
        return self._session.client(
            service,
            region_name=region or self.region,
            endpoint_url=self.url,
            aws_access_key_id=identity.access_key,
            aws_secret_access_key=identity.secret_key,
            aws_session_token=identity.session_token,
            config=CLIENT_CONFIG,
        )

    def _control(self, command: str, **arguments: Any) -> Any:
        return self._ask(f"control/{command}", arguments)

    def _ask(self, path: str, arguments: Json) -> Any:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        url = f"{self.url}/_rig/{path}"
        with opener.open(url, json.dumps(arguments).encode(), timeout=scaled(120)) as response:
            return json.load(response)

    def create_user(self, name: str, account: str = ACCOUNT, region: str | None = None) -> Identity:
        """Any account will do, and `region` chooses the partition."""
        user = self._control(
            "create-user", account=account, region=region or self.region, name=name
        )
        return Identity(**user)

    def create_role(self, name: str, path: str = "/") -> Identity:
        """Creates a role that the whole account may assume, and returns a session of it."""
        account = self.deployer.arn.split(":user/")[0] + ":root"
        trust = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": account}}
        policy = json.dumps({"Version": "2012-10-17", "Statement": [trust]})
        role = self.client("iam").create_role(
            RoleName=name, Path=path, AssumeRolePolicyDocument=policy
        )
        arn = role["Role"]["Arn"]
        keys = self.client("sts").assume_role(RoleArn=arn, RoleSessionName="test")["Credentials"]
        return Identity(arn, keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"])

    def create_role_for(self, name: str, trusted: Identity) -> str:
        """Creates a role that only `trusted` may assume, from any account, and returns its ARN."""
        trust = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": trusted.arn}}
        policy = json.dumps({"Version": "2012-10-17", "Statement": [trust]})
        role = self.client("iam").create_role(RoleName=name, AssumeRolePolicyDocument=policy)
        return str(role["Role"]["Arn"])

    def create_key(self, key_id: str | None = None) -> str:
        """Returns the ARN of a new KMS key, which has this id if one is given."""
        return str(self._control("create-key", account=ACCOUNT, region=self.region, key_id=key_id))

    def reserve_bucket(self, bucket: str, principals: list[str]) -> None:
        """Gives the bucket a policy that denies its objects to all but these users and roles."""
        arn = f"arn:{self.deployer.arn.split(':')[1]}:s3:::{bucket}"
        denial = {
            "Effect": "Deny",
            "Principal": "*",
            "Action": ["s3:ListBucket", "s3:*Object"],
            "Resource": [arn, f"{arn}/*"],
            "Condition": {"ArnNotLike": {"aws:PrincipalArn": principals}},
        }
        policy = json.dumps({"Version": "2012-10-17", "Statement": [denial]})
        self.client("s3").put_bucket_policy(Bucket=bucket, Policy=policy)

    def restrict(self, identity: Identity | str, policies: list[Json] | None) -> None:
        """From now on it may do only what these policy documents allow; with None, everything."""
        principal = identity if isinstance(identity, str) else identity.arn
        self._control("restrict", principal=principal, policies=policies)

    def calls(self, service: str | None = None, action: str | None = None) -> list[Json]:
        """Oldest first, each with service, action, parameters, region, caller, writes, status."""
        calls = self._control("calls")
        return [
            c for c in calls if service in (None, c["service"]) and action in (None, c["action"])
        ]

    def events(self, kind: str | None = None) -> list[Json]:
        return [event for event in self._control("events") if kind in (None, event["kind"])]

    def inventory(self) -> set[str]:
        """Lines of the form `KIND NAME`. Subtract an earlier result to see what is left over."""
        return set(self._control("inventory"))

    def instances(self) -> list[Json]:
        """Each running instance, with its group and the problem that keeps it from being Ready."""
        return list(self._control("instances"))

    def wait_for_node_deletions(self) -> None:
        """As on AWS, a Node outlives its instance for a moment."""
        eventually(lambda: not self._control("stale-nodes"), "terminated instances' Nodes to go")

    @contextmanager
    def timeouts(self, **seconds: float) -> Iterator[None]:
        """Changes fields of `rigs.aws.cloud.Timeouts` within the block."""
        self._control("set-timeouts", **{name: scaled(each) for name, each in seconds.items()})
        try:
            yield
        finally:
            self._control("set-timeouts")

    def drop_stack_updates(self, dropped: bool) -> None:
        """While they are dropped, an update is accepted and the stack keeps its old template."""
        self._control("drop-stack-updates", dropped=dropped)

    def hold_stack_deletions(self, held: bool) -> None:
        """While they are held, a stack that is deleted stays DELETE_IN_PROGRESS."""
        self._control("hold-stack-deletions", held=held)

    def hold_clusters(self, held: bool) -> None:
        """While they are held, a new cluster stays CREATING, and an upgraded one UPDATING."""
        self._control("hold-clusters", held=held)

    def expire(self, identity: Identity, expired: bool) -> None:
        """While it has expired, each of its calls to AWS gets ExpiredToken."""
        self._control("expire", principal=identity.arn, expired=expired)

    def limit_sessions(self, seconds: int) -> None:
        """From now on the credentials of an assumed role expire that soon."""
        self._control("limit-sessions", seconds=seconds)

    def hide_endpoints(self) -> Path:
        """From now on only a session leads to the API of a cluster that is created private.

        Returns the path of the rig's `session-manager-plugin`.
        """
        self._control("hide-endpoints")
        return self.directory / "bin/session-manager-plugin"

    def publish_images(self) -> None:
        self._control("publish-images")

    def register_image(self, os: str, architecture: str, kubernetes: str) -> str:
        """Returns the id of a custom AMI. `os` is al2023 or bottlerocket."""
        image = {"os": os, "architecture": architecture, "kubernetes": kubernetes}
        return str(self._control("register-image", account=ACCOUNT, region=self.region, **image))

    def publish_addon(self, name: str) -> None:
        """Makes a newer version of the add-on the default."""
        self._control("publish-addon", name=name)

    def break_addon(self, name: str, broken: bool) -> None:
        """While it is broken, its creation and every update of it fail."""
        self._control("break-addon", name=name, broken=broken)

    def set_shortage(self, instance_type: str, shortage: str) -> None:
        """From now on no group can launch the type, for lack of `capacity` or of `quota`."""
        self._control("set-shortage", instance_type=instance_type, shortage=shortage)

    def deliver_late_logs(self, cluster: str) -> None:
        """As EKS may after the cluster has gone, which creates its log group again."""
        self._control("deliver-late-logs", account=ACCOUNT, region=self.region, name=cluster)

    def publish_chart(self, name: str, version: str) -> None:
        self._control("publish-chart", name=name, version=version)

    def admin_kubeconfig(self, cluster: str) -> Path:
        """An admin's kubeconfig, which works whatever the cluster's access settings are."""
        answer = self._control("cluster-admin", account=ACCOUNT, region=self.region, name=cluster)
        return Path(answer["kubeconfig"])
