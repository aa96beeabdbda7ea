//! Why a pod is not Ready, from its status and its events.

use super::facts::{Event, Kubernetes, Pod};
use super::report::{Checked, Link, Signature, broken, broken_by, recognize, unchecked};

/// The scheduler lists a reason for every node. Those that only nodes which otherwise fit can have come first.
const SCHEDULING: [Signature; 9] = [
    (&["no nodes available"], "the cluster had no node", "add a pool, or fix its nodes first"),
    (
        &["unbound immediate PersistentVolumeClaims", "persistentvolumeclaim \""],
        "its PersistentVolumeClaim is missing or not bound",
        "check that the claim, its StorageClass and that class's CSI driver exist",
    ),
    (
        &["volume node affinity conflict", "PersistentVolume's node affinity"],
        "no node is in the zone of its volume",
        "add a node in that zone",
    ),
    (
        &["Too many pods"],
        "the nodes have reached their limit of pods",
        "add nodes, or use an instance type that takes more pods",
    ),
    (
        &["Insufficient "],
        "no node has room for its resource requests",
        "add nodes or larger ones, or lower the requests in the add-on's values",
    ),
    (&["didn't have free ports"], "its host port is taken on every node", "add nodes, or run fewer replicas"),
    (
        &["anti-affinity", "topology spread"],
        "its replicas must run on more nodes or zones than there are",
        "add nodes, or run fewer replicas",
    ),
    (
        &["didn't match Pod's node affinity"],
        "no node that it tolerates matches its node selector or affinity",
        "correct the selector in the add-on's values, or give a pool those labels",
    ),
    (
        &["untolerated taint"],
        "every node has a taint that it does not tolerate",
        "add a pool without taints, or a toleration to the add-on's values",
    ),
];

const PULLS: [Signature; 3] = [
    (
        &["not found", "manifest unknown", "InvalidImageName", "no match for platform"],
        "does not exist for this node",
        "correct the image's name or tag, and check that it is built for the node's architecture",
    ),
    (
        &["unauthorized", "denied", "forbidden", "no basic auth", "authorization failed"],
        "is refused by its registry",
        "give the node's role or an image pull secret access to the repository",
    ),
    (
        &["timeout", "no such host", "connection refused", "unreachable", "deadline exceeded", "dial tcp"],
        "is in a registry that the node cannot reach",
        "give the nodes egress to that registry, or use a mirror that they can reach",
    ),
];

const STARTS: [Signature; 4] = [
    (
        &["failed to assign an IP address", "no IP addresses available"],
        "the CNI has no address to give it",
        "free addresses in the node's subnet or pod CIDR, or add a larger one",
    ),
    (
        &["secret \"", "configmap \"", "couldn't find key"],
        "a Secret or ConfigMap that it needs is missing or incomplete",
        "create it in the pod's namespace",
    ),
    (
        &["failed to setup network", "network is not ready"],
        "the CNI cannot set up its network",
        "read the logs of the CNI's pod on that node",
    ),
    (
        &["AttachVolume", "MountVolume", "Unable to attach or mount"],
        "one of its volumes cannot be attached or mounted",
        "read the logs of the volume's CSI driver",
    ),
];

const CREATIONS: [Signature; 4] = [
    (
        &["quota"],
        "a ResourceQuota refuses its pods",
        "raise the namespace's quota, or set requests that fit it",
    ),
    (
        &["PodSecurity"],
        "the namespace's Pod Security level refuses its pods",
        "change the label pod-security.kubernetes.io/enforce of the namespace, or the pods' security context",
    ),
    (&["serviceaccount"], "its service account does not exist", "create it, or let the chart do so"),
    (
        &["webhook"],
        "an admission webhook refuses its pods, or does not answer",
        "repair that webhook's pods, on EKS open their port with the release's `ports`, or exempt the namespace from it",
    ),
];

/// The latest warning of that kind about the pod.
fn warning<'a>(
    kubernetes: &'a Kubernetes,
    pod: &Pod,
    is_wanted: impl Fn(&Event) -> bool,
) -> Checked<Option<&'a str>> {
    let mut own =
        kubernetes.events.as_ref()?.iter().filter(|it| it.namespace == pod.namespace && it.name == pod.name);
    Ok(own.rfind(|event| is_wanted(event)).map(|event| event.message.as_str()))
}

pub fn creation(failure: Option<&str>) -> Checked {
    let Some(message) = failure else { return Ok(()) };
    let (cause, fix) = recognize(message, &CREATIONS)
        .unwrap_or(("the API server refuses its pods", "fix what the message names"));
    broken_by(message, cause, fix)
}

pub fn require_ready_node(kubernetes: &Kubernetes) -> Checked {
    if kubernetes.nodes.as_ref()?.iter().any(|node| node.is_ready) {
        return Ok(());
    }
    broken("no node is Ready to run its pods", "fix the nodes first, or add a pool if there is none")
}

/// The links from scheduling to the start of the containers.
pub fn until_start(kubernetes: &Kubernetes, pod: &Pod) -> Vec<(Link, Checked)> {
    if pod.node.is_none() {
        return vec![(Link::Scheduling, scheduling(kubernetes, pod))];
    }
    vec![
        (Link::Scheduling, Ok(())),
        (Link::ImagePull, pull(kubernetes, pod)),
        (Link::PodStart, start(kubernetes, pod)),
    ]
}

pub fn chain(kubernetes: &Kubernetes, pod: &Pod) -> Vec<(Link, Checked)> {
    let mut chain = until_start(kubernetes, pod);
    if pod.node.is_some() {
        chain.push((Link::Container, container(kubernetes, pod)));
    }
    chain
}

fn scheduling(kubernetes: &Kubernetes, pod: &Pod) -> Checked {
    if kubernetes.nodes.is_ok() {
        require_ready_node(kubernetes)?;
    }
    match &pod.unschedulable {
        Some(message) if message.starts_with("no nodes available") => {
            unchecked(format!("the scheduler last tried pod {} when there was no node", pod.name))
        }
        Some(message) => unschedulable(&pod.name, message),
        None => unchecked(format!("the scheduler has not yet reported on pod {}", pod.name)),
    }
}

fn unschedulable(pod: &str, message: &str) -> Checked {
    // What follows only says that evicting other pods would not help.
    let message = message
        .split(" preemption:")
        .next()
        .unwrap_or(message)
        .trim_end_matches(" no new claims to deallocate,");
    let (cause, fix) = recognize(message, &SCHEDULING)
        .unwrap_or(("no node fits it", "fix what the scheduler's message names"));
    broken_by(message, format!("pod {pod} is Pending: {cause}"), fix)
}

fn is_pull_failure(event: &Event) -> bool {
    event.message.starts_with("Failed to pull image")
}

fn pull(kubernetes: &Kubernetes, pod: &Pod) -> Checked {
    for container in &pod.containers {
        if let Some((reason, message)) =
            container.waiting.as_ref().filter(|(reason, _)| reason.contains("Image"))
        {
            // During the back-off, only the event may still have the registry's answer.
            let (image, status) = (format!("the image {}", container.image), format!("{reason}: {message}"));
            return match warning(kubernetes, pod, is_pull_failure) {
                Ok(event) => failed_pull(&image, event.unwrap_or(&status)),
                Err(_) if recognize(&status, &PULLS).is_some() => failed_pull(&image, &status),
                Err(_) => broken_by(
                    &status,
                    format!("{image} cannot be pulled, and the events that say why could not be read"),
                    format!("read `kubectl describe pod -n {} {}`", pod.namespace, pod.name),
                ),
            };
        }
    }
    Ok(())
}

fn failed_pull(image: &str, message: &str) -> Checked {
    let (cause, fix) =
        recognize(message, &PULLS).unwrap_or(("cannot be pulled", "fix what the kubelet's message names"));
    broken_by(message, format!("{image} {cause}"), fix)
}

fn is_start_failure(event: &Event) -> bool {
    ["FailedCreatePodSandBox", "FailedMount", "FailedAttachVolume", "NetworkNotReady"]
        .contains(&event.reason.as_str())
}

fn start(kubernetes: &Kubernetes, pod: &Pod) -> Checked {
    for (reason, message) in pod.containers.iter().filter_map(|container| container.waiting.as_ref()) {
        if reason.starts_with("CreateContainer") || reason == "RunContainerError" {
            return failed_start(&pod.name, message);
        }
        if ["ContainerCreating", "PodInitializing"].contains(&reason.as_str())
            && pod.containers.iter().all(|container| container.waiting.is_some() && container.exit.is_none())
            && let Some(message) = warning(kubernetes, pod, is_start_failure)?
        {
            return failed_start(&pod.name, message);
        }
    }
    Ok(())
}

fn failed_start(pod: &str, message: &str) -> Checked {
    let (cause, fix) = recognize(message, &STARTS)
        .unwrap_or(("the kubelet reports an error", "fix what the kubelet's message names"));
    broken_by(message, format!("pod {pod} cannot start: {cause}"), fix)
}

pub fn container(kubernetes: &Kubernetes, pod: &Pod) -> Checked {
    let Pod { namespace, name, .. } = pod;
    for container in &pod.containers {
        let subject = format!("container {} of pod {name}", container.name);
        match &container.exit {
            Some((reason, _)) if reason == "OOMKilled" => {
                return broken(format!("{subject} runs out of memory"), "raise its memory limit");
            }
            Some((_, status)) => {
                let fix =
                    format!("read `kubectl logs -n {namespace} {name} -c {} --previous`", container.name);
                return broken(format!("{subject} keeps exiting, last with status {status}"), fix);
            }
            None => {}
        }
    }
    match warning(kubernetes, pod, |event| event.reason == "Unhealthy")? {
        Some(message) => broken_by(
            message,
            format!("pod {name} fails its probe"),
            format!("read `kubectl logs -n {namespace} {name}`"),
        ),
        None => Ok(()),
    }
}

/// What a warning says about a pod that may be gone; `None` if it names no cause.
pub fn of_event(event: &Event) -> Option<(Link, Checked)> {
    let Event { name, message, reason, .. } = event;
    Some(match reason.as_str() {
        "FailedCreate" => (Link::PodCreation, creation(Some(message))),
        "FailedScheduling" => (Link::Scheduling, unschedulable(name, message)),
        _ if is_pull_failure(event) => {
            (Link::ImagePull, failed_pull(&format!("an image of pod {name}"), message))
        }
        _ if is_start_failure(event) || (reason == "Failed" && !message.contains("Image")) => {
            (Link::PodStart, failed_start(name, message))
        }
        "BackOff" | "Unhealthy" => {
            let fix = "run `terrakeel up` again, and read the pod's logs before Helm removes it";
            (
                Link::Container,
                broken_by(message, format!("pod {name} kept exiting, or failed its probe"), fix),
            )
        }
        _ => return None,
    })
}
