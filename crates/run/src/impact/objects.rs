//! The impact of changing objects in the cluster: the user's manifests, and the labels of namespaces.

use serde_json::Value;
use terrakeel_clients::terraform::{Action, Change, Plan};
use terrakeel_core::diagnostic::Result;

use super::Effect;
use crate::resources::{HelmRelease, typed};

const CLASS_ANNOTATION: &str = "/metadata/annotations/kubernetes.io~1ingress.class";
const ENFORCE: &str = "pod-security.kubernetes.io/enforce";
const ISOLATES: Effect = Effect::outage("may cut off traffic of the pods that it selects");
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
        "PriorityClass" => Effect::outage("keeps new pods that name it from being created"),
        "StorageClass"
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
    match after.filter(|after| identity(after) == identity(before)) {
        Some(after) => of_edit(before, after),
        None => of_manifest_deletion(before),
    }
}

fn of_edit(before: &Value, after: &Value) -> Effect {
    let changes = |path| before.pointer(path) != after.pointer(path);
    let loses = |path| {
        before.pointer(path).is_some_and(|old| !is_within(old, after.pointer(path).unwrap_or(&Value::Null)))
    };
    let ports = |object: &Value| -> Value {
        object["spec"]["ports"].as_array().into_iter().flatten().map(|it| it["port"].clone()).collect()
    };
    let loses_port = !is_within(&ports(before), &ports(after));
    let has_balancer = before["spec"]["type"] == "LoadBalancer";
    match before["kind"].as_str().unwrap_or_default() {
        "Service" if has_balancer && (changes("/spec/type") || changes("/spec/loadBalancerClass")) => {
            of_manifest_deletion(before)
        }
        "Ingress" if changes("/spec/ingressClassName") || changes(CLASS_ANNOTATION) => {
            of_manifest_deletion(before)
        }
        "Service" | "Ingress" if changes("/spec/selector") || loses_port || loses("/spec/rules") => {
            Effect::outage("stops passing on some of the traffic that it has passed so far")
        }
        "NetworkPolicy" if changes("/spec") => ISOLATES,
        "Role" | "ClusterRole" | "RoleBinding" | "ClusterRoleBinding"
            if loses("/rules") || loses("/subjects") || changes("/roleRef") =>
        {
            of_manifest_deletion(before)
        }
        "Namespace" => of_new_labels(&before["metadata"]["labels"], &after["metadata"]["labels"]),
        _ if after["spec"]["replicas"] == 0 && changes("/spec/replicas") => {
            Effect::outage("stops its pods, whatever disruption budgets say")
        }
        _ => Effect::restart("may restart the pods that belong to the object"),
    }
}

/// Whether `new` differs only by more items in its lists.
fn is_within(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Array(old), Value::Array(new)) => {
            old.iter().all(|item| new.iter().any(|it| is_within(item, it)))
        }
        (Value::Object(old), Value::Object(new)) => {
            old.len() == new.len()
                && old.iter().all(|(key, item)| new.get(key).is_some_and(|it| is_within(item, it)))
        }
        _ => old == new,
    }
}

/// A new object or label can block what runs already.
pub fn of_creation(change: &Change, plan: &Plan) -> Result<Effect> {
    if plan.changes.iter().all(|other| other.action == Action::Create) {
        return Ok(Effect::NONE);
    }
    if change.kind == "kubernetes_labels" {
        return Ok(of_labels_update(change));
    }
    let object = typed::<HelmRelease>(change)?.after.manifest();
    Ok(if object.is_some_and(|object| object["kind"] == "NetworkPolicy") { ISOLATES } else { Effect::NONE })
}

pub fn of_labels_update(change: &Change) -> Effect {
    of_new_labels(&change.before["labels"], &change.after["labels"])
}

fn of_new_labels(before: &Value, after: &Value) -> Effect {
    if before.as_object().into_iter().flatten().any(|(key, value)| after[key] != *value) {
        LOSES_LABEL
    } else if after[ENFORCE] != before[ENFORCE] && after[ENFORCE] != "privileged" {
        Effect::outage("keeps pods that break that Pod Security Standard from being created again")
    } else {
        Effect::NONE
    }
}
