//! The impact of changing objects in the cluster: the user's manifests, and the labels of namespaces.

use serde_json::Value;
use terrakeel_clients::terraform::Change;

use super::Effect;

pub const LOSES_LABEL: Effect =
    Effect::outage("changes or removes a label, by which network policies and webhooks may select");

pub fn of_deletion(api_version: &str, kind: &str) -> Effect {
    // Anyone's CRD may have a kind called Service.
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    if group.contains('.') && !group.ends_with(".k8s.io") {
        return Effect::data_loss("may make its controller delete whatever it stands for");
    }
    match kind {
        "Namespace" => Effect::data_loss("deletes everything in the namespace"),
        "CustomResourceDefinition" => Effect::data_loss("deletes every object of that kind"),
        "PersistentVolumeClaim" | "PersistentVolume" => Effect::data_loss("may delete its volume"),
        "ServiceAccount" => {
            Effect::outage("revokes the tokens of its pods, and keeps new ones from starting")
        }
        "Deployment" | "DaemonSet" | "ReplicaSet" | "Pod" | "Job" | "CronJob" => {
            Effect::outage("stops its pods, whatever disruption budgets say")
        }
        "Service" | "Ingress" => Effect::data_loss("gives up its address, and any load balancer with it"),
        "ConfigMap" => Effect::outage("keeps the pods that use it from starting"),
        "NetworkPolicy" => Effect::outage("may cut off the traffic that it allows"),
        "Role" | "ClusterRole" | "RoleBinding" | "ClusterRoleBinding" => {
            Effect::outage("takes its permissions from the pods that have them")
        }
        "StorageClass"
        | "PriorityClass"
        | "PodDisruptionBudget"
        | "ResourceQuota"
        | "LimitRange"
        | "HorizontalPodAutoscaler" => Effect::NONE,
        _ => Effect::data_loss("may lose what the object holds"),
    }
}

pub fn of_manifest_deletion(object: &Value) -> Effect {
    of_deletion(
        object["apiVersion"].as_str().unwrap_or_default(),
        object["kind"].as_str().unwrap_or_default(),
    )
}

/// Helm deletes the old object if the new values hold another, as after a hand edit.
pub fn of_manifest_update(before: &Value, after: Option<&Value>) -> Effect {
    let identity = |object: &Value| {
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or("default").to_owned();
        (object["kind"].clone(), object["metadata"]["name"].clone(), namespace)
    };
    if after.is_some_and(|after| identity(after) == identity(before)) {
        Effect::restart("may restart the pods that belong to the object")
    } else {
        of_manifest_deletion(before)
    }
}

pub fn of_labels_update(change: &Change) -> Effect {
    let mut before = change.before["labels"].as_object().into_iter().flatten();
    if before.all(|(key, value)| change.after["labels"][key] == *value) { Effect::NONE } else { LOSES_LABEL }
}
