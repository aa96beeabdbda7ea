"""Where moto differs from AWS enough to hang a run, show a false diff or hide a mistake."""

import os
from collections.abc import Callable
from typing import Any

from ..cloud import Cloud
from ..nodes import console
from . import activities, autoscaling, dependencies, ec2, interfaces, placement, s3, ssm


def install(cloud: Cloud, before_termination: Callable[[Cloud, Any], None]) -> None:
    os.environ.pop("MOTO_ACCOUNT_ID", None)
    os.environ["MOTO_IAM_LOAD_MANAGED_POLICIES"] = "true"
    os.environ["MOTO_EC2_LOAD_DEFAULT_AMIS"] = "false"
    activities.install()
    autoscaling.install()
    console.install(cloud.images)
    dependencies.install()
    interfaces.install()
    ec2.install(lambda instance: before_termination(cloud, instance))
    placement.install()
    s3.install()
    ssm.install(cloud.images)
