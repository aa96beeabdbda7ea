"""What tests may ask of the rig beyond the AWS APIs: POST /_rig/control/COMMAND, with JSON."""

from typing import Any

from werkzeug.exceptions import NotFound

from . import inventory
from .authorization import policy
from .charts import ChartRepository
from .cloud import Cloud, Timeouts
from .eks import clusters
from .errors import Json
from .images import Image
from .moto_fixes import activities
from .nodes import joining
from .place import Place


class Control:
    def __init__(self, cloud: Cloud, charts: ChartRepository) -> None:
        self._cloud = cloud
        self._charts = charts

    def run(self, command: str, arguments: Json) -> Any:
        method = getattr(self, f"_do_{command.replace('-', '_')}", None)
        if method is None:
            raise NotFound(f"There is no command {command}.")
        return method(**arguments)

    def _do_create_user(self, account: str, region: str, name: str) -> Json:
        return create_user(Place(account, region), name)

    def _do_create_key(self, account: str, region: str, key_id: str | None) -> str:
        kms = Place(account, region).backend("kms")
        key = kms.create_key(None, "ENCRYPT_DECRYPT", "SYMMETRIC_DEFAULT", "", None)
        if key_id:
            kms.keys[key_id] = kms.keys.pop(key.id)
            key.id, key.arn = key_id, key.arn.replace(key.id, key_id)
        return str(key.arn)

    def _do_restrict(self, principal: str, policies: list[Json] | None) -> None:
        self._cloud.restrictions.pop(principal, None)
        if policies is not None:
            self._cloud.restrictions[principal] = policy.statements(policies)

    def _do_calls(self) -> list[Json]:
        return self._cloud.calls

    def _do_events(self) -> list[Json]:
        return self._cloud.events

    def _do_inventory(self) -> list[str]:
        return inventory.list_resources(self._cloud)

    def _do_instances(self) -> list[Json]:
        return [
            {
                "instance": instance.id,
                "group": joining.scaling_group_name(instance),
                "problem": joining.assess(self._cloud, place, instance).problem,
            }
            for place in self._cloud.places
            for instance in place.running_instances()
        ]

    def _do_stale_nodes(self) -> list[str]:
        stale: list[str] = []
        for cluster in self._cloud.all_clusters():
            running = {instance.id for instance in cluster.place.running_instances()}
            stale += [node.name for key, node in cluster.nodes.items() if key not in running]
        return stale

    def _do_set_timeouts(self, **seconds: float) -> None:
        self._cloud.timeouts = Timeouts(**seconds)

    def _do_drop_stack_updates(self, dropped: bool) -> None:
        self._cloud.drops_stack_updates = dropped

    def _do_hold_stack_deletions(self, held: bool) -> None:
        may_finish = self._cloud.stack_deletions_may_finish
        (may_finish.clear if held else may_finish.set)()

    def _do_hold_clusters(self, held: bool) -> None:
        may_finish = self._cloud.cluster_work_may_finish
        (may_finish.clear if held else may_finish.set)()

    def _do_expire(self, principal: str, expired: bool) -> None:
        (self._cloud.expired.add if expired else self._cloud.expired.discard)(principal)

    def _do_limit_sessions(self, seconds: int) -> None:
        self._cloud.session_seconds = seconds

    def _do_hide_endpoints(self) -> None:
        self._cloud.hides_endpoints = True

    def _do_publish_images(self) -> None:
        self._cloud.images.publish()

    def _do_register_image(
        self, account: str, region: str, os: str, architecture: str, kubernetes: str
    ) -> str:
        image = Image(os, architecture, kubernetes, variant="custom")
        return self._cloud.images.register(Place(account, region), image)

    def _do_publish_addon(self, name: str) -> None:
        self._cloud.addon_versions.publish(name)

    def _do_break_addon(self, name: str, broken: bool) -> None:
        addons = self._cloud.addon_versions.broken
        (addons.add if broken else addons.discard)(name)

    def _do_set_shortage(self, instance_type: str, shortage: str) -> None:
        activities.shortages[instance_type] = shortage

    def _do_deliver_late_logs(self, account: str, region: str, name: str) -> None:
        clusters.deliver_logs(Place(account, region), name)

    def _do_publish_chart(self, name: str, version: str) -> None:
        self._charts.publish(name, version)

    def _do_cluster_admin(self, account: str, region: str, name: str) -> Json:
        cluster = self._cloud.find_cluster(Place(account, region), name)
        if cluster is None:
            raise NotFound(f"There is no cluster {name}.")
        return {"kubeconfig": str(cluster.control_plane.kubeconfig)}


def create_user(place: Place, name: str) -> Json:
    user = place.iam.create_user(place.region, name)
    key = place.iam.create_access_key(name)
    return {"arn": user.arn, "access_key": key.access_key_id, "secret_key": key.secret_access_key}
