//! Why an add-on is not healthy: an EKS add-on, a chart's workload, or a static pod.

use super::facts::{Addon, Facts, Kubernetes, Pod, Workload};
use super::report::{Checked, Finding, Link, Signature, Subject, broken, broken_by, recognize, unchecked};
use super::{cni, identity, pods};
use crate::addons;

/// The codes of an EKS add-on's health issues.
const ISSUES: [Signature; 5] = [
    (
        &["ConfigurationConflict"],
        "it conflicts with objects that are already in the cluster",
        "remove the copy that was installed by other means, or install the add-on with `--resolve-conflicts OVERWRITE`",
    ),
    (
        &["AdmissionRequestDenied"],
        "an admission webhook refuses its objects, or does not answer",
        "repair that webhook's pods, or exempt the add-on's namespace from it",
    ),
    (
        &["AddonSubscriptionNeeded"],
        "the account has no subscription for it",
        "subscribe to it in AWS Marketplace",
    ),
    (
        &["AddonPermissionFailure", "AccessDenied"],
        "EKS is not allowed to install it",
        "restore the ClusterRoleBinding eks:addon-manager",
    ),
    (&["K8sResourceNotFound"], "an object that it needs is missing", "install what the message names first"),
];

/// Whether a workload counts as an add-on. The user's own applications do not, unless Helm installed them.
pub fn is_addon(workload: &Workload) -> bool {
    workload.namespace == "kube-system" || workload.is_from_chart || cni::is_cni(workload)
}

fn belongs_to(workload: &Workload, addon: &Addon) -> bool {
    let name = if addon.name == "vpc-cni" { "aws-node" } else { &addon.name };
    workload.name == name || workload.packages.contains(&addon.name)
}

/// A pod on a node that is not Ready fails because of that node, which has a finding of its own.
fn is_on_failing_node(kubernetes: &Kubernetes, pod: &Pod) -> bool {
    kubernetes.nodes.iter().flatten().any(|node| !node.is_ready && pod.node.as_ref() == Some(&node.name))
}

fn stuck_pods<'a>(kubernetes: &'a Kubernetes, workload: &Workload) -> Vec<&'a Pod> {
    kubernetes.pods.iter().flatten().filter(|pod| pod.is_stuck && workload.owns(pod)).collect()
}

pub fn failing_workloads(kubernetes: &Kubernetes) -> Vec<&Workload> {
    let is_failing = |workload: &&Workload| {
        let stuck = stuck_pods(kubernetes, workload);
        if stuck.is_empty() {
            return workload.ready < workload.wanted || workload.creation_failure.is_some();
        }
        !stuck.iter().all(|pod| is_on_failing_node(kubernetes, pod))
    };
    kubernetes.workloads.iter().flatten().filter(is_failing).collect()
}

pub fn findings(facts: &Facts) -> Vec<Finding> {
    let (kubernetes, mut findings) = (&facts.kubernetes, Vec::new());
    let mut workloads = failing_workloads(kubernetes);
    let eks = facts.cloud.as_ref().and_then(|cloud| cloud.eks.as_ref());
    for addon in
        eks.iter().flat_map(|eks| eks.addons.iter().flatten()).filter(|addon| addon.status != "ACTIVE")
    {
        let mut chain = vec![(Link::Installation, installation(addon))];
        if let Some(index) = workloads.iter().position(|workload| belongs_to(workload, addon)) {
            chain.extend(of_workload(facts, workloads.remove(index)));
        } else {
            let unseen = unchecked("no failing pod of the add-on was found");
            chain.push((Link::Scheduling, pods::require_ready_node(kubernetes).and(unseen)));
        }
        findings.push(Finding::new(Subject::AddOn, &addon.name, format!("is {}", addon.status), chain));
    }
    for workload in workloads {
        let Workload { namespace, name, ready, wanted, .. } = workload;
        let symptom = if ready < wanted {
            format!("has {ready} of {wanted} pods Ready")
        } else {
            "cannot finish its rollout".to_owned()
        };
        findings.push(Finding::new(
            Subject::AddOn,
            &format!("{namespace}/{name}"),
            symptom,
            of_workload(facts, workload),
        ));
    }
    for pod in kubernetes
        .pods
        .iter()
        .flatten()
        .filter(|pod| pod.is_static && pod.is_stuck && !is_on_failing_node(kubernetes, pod))
    {
        let name = format!("{}/{}", pod.namespace, pod.name);
        findings.push(Finding::new(
            Subject::AddOn,
            &name,
            "is not Ready".to_owned(),
            pods::chain(kubernetes, pod),
        ));
    }
    findings.extend(kubernetes.failed_releases.iter().filter_map(|release| rolled_back(kubernetes, release)));
    findings
}

fn installation(addon: &Addon) -> Checked {
    // That issue is only the symptom of what the later links find.
    let Some(issue) = addon.issues.iter().find(|issue| !issue.starts_with("InsufficientNumberOfReplicas"))
    else {
        return Ok(());
    };
    let (cause, fix) = recognize(issue, &ISSUES)
        .unwrap_or(("EKS could not install it", "fix what the message names, and update the add-on"));
    broken_by(issue, cause, fix)
}

fn of_workload(facts: &Facts, workload: &Workload) -> Vec<(Link, Checked)> {
    let kubernetes = &facts.kubernetes;
    let Some(pod) =
        stuck_pods(kubernetes, workload).into_iter().find(|pod| !is_on_failing_node(kubernetes, pod))
    else {
        let listed = kubernetes.pods.as_ref().map(drop).map_err(Into::into);
        return vec![(Link::PodCreation, creation(kubernetes, workload).and(listed))];
    };
    let mut chain = vec![(Link::PodCreation, pods::creation(workload.creation_failure.as_deref()))];
    chain.extend(pods::until_start(kubernetes, pod));
    if pod.node.is_some() {
        chain.extend(role(facts, workload, pod).map(|checked| (Link::Role, checked)));
        chain.push((Link::Container, pods::container(kubernetes, pod)));
    }
    chain
}

/// Only a Deployment has a condition for this. The other controllers leave an event.
fn creation(kubernetes: &Kubernetes, workload: &Workload) -> Checked {
    if workload.kind == "Deployment" {
        return pods::creation(workload.creation_failure.as_deref());
    }
    let mut own = kubernetes
        .events
        .as_ref()?
        .iter()
        .filter(|it| it.namespace == workload.namespace && it.name == workload.name);
    pods::creation(own.rfind(|event| event.reason == "FailedCreate").map(|event| event.message.as_str()))
}

/// `None` outside EKS.
fn role(facts: &Facts, workload: &Workload, pod: &Pod) -> Option<Checked> {
    let (cloud, account) = (facts.cloud.as_ref()?, workload.account());
    let eks = cloud.eks.as_ref()?;
    let needs_role =
        addons::ALL.iter().any(|addon| addon.service_account == Some(&account) && !addon.role_is_optional)
            && account != cni::VPC_CNI_ACCOUNT;
    Some(identity::pod_role(cloud, eks, &account).and_then(|_| match cloud.pod_roles.get(&account)? {
        Some(role) if role.uses_pod_identity && !eks.is_auto_mode => cni::require_agent(facts, &account),
        None if needs_role && pod.containers.iter().any(|container| container.exit.is_some()) => broken(
            format!("its pods call AWS and keep exiting, and {account} has no IAM role"),
            "give the service account a role through Pod Identity or IRSA",
        ),
        _ => Ok(()),
    }))
}

fn rolled_back(kubernetes: &Kubernetes, release: &str) -> Option<Finding> {
    let link = match &kubernetes.events {
        Ok(events) => {
            events.iter().rev().filter(|event| event.name.contains(release)).find_map(pods::of_event)?
        }
        Err(reason) => (Link::Scheduling, Err(reason.into())),
    };
    Some(Finding::new(Subject::AddOn, release, "failed, and Helm rolled it back".to_owned(), vec![link]))
}
