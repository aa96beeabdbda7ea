//! Says why nodes and add-ons fail, from facts that were read from the live APIs.
//!
//! Each thing that fails has a chain of links that it needs. Every link is sound, broken or unchecked.

mod addons;
mod boot;
mod cni;
pub mod facts;
mod firewall;
mod hosts;
mod identity;
mod instances;
mod launch;
mod machine;
pub mod masking;
mod nodes;
mod pods;
mod report;
mod routes;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod user_data;

pub use addons::{failing_workloads, is_addon};
pub use boot::console_failures;
pub use cni::{VPC_CNI_ACCOUNT, is_cni};
use facts::{Eks, Facts};
pub use instances::suspects;
pub use report::{Diagnosis, Finding, Link, LinkState, State, Subject, Unlisted};
use report::{broken, broken_by};
pub use user_data::UserData;

pub fn diagnose(facts: &Facts) -> Diagnosis {
    let (kubernetes, cloud) = (&facts.kubernetes, facts.cloud.as_ref());
    let eks = cloud.and_then(|cloud| cloud.eks.as_ref());
    let mut findings = Vec::from_iter(eks.and_then(|eks| control_plane(&facts.cluster, eks)));
    match (cloud, &facts.hosts) {
        (Some(cloud), _) => findings.extend(instances::findings(facts, cloud)),
        (None, Some(Ok(hosts))) => findings.extend(hosts::findings(kubernetes, hosts)),
        (None, _) => {
            let failing = kubernetes.nodes.iter().flatten().filter(|node| !node.is_ready);
            findings.extend(failing.map(|node| nodes::finding(kubernetes, node)));
        }
    }
    findings.extend(addons::findings(facts));

    let lists = [
        ("pools", cloud.and_then(|cloud| cloud.pools.as_ref().err())),
        ("instances", cloud.and_then(|cloud| cloud.instances.as_ref().err())),
        ("hosts", facts.hosts.as_ref().and_then(|hosts| hosts.as_ref().err())),
        ("nodes", kubernetes.nodes.as_ref().err()),
        ("EKS add-ons", eks.and_then(|eks| eks.addons.as_ref().err())),
        ("add-ons' pods", kubernetes.workloads.as_ref().err().or(kubernetes.pods.as_ref().err())),
        // Without the API, the rows above give the same reason.
        ("events", kubernetes.events.as_ref().err().filter(|_| kubernetes.pods.is_ok())),
    ];
    let unchecked =
        lists.into_iter().filter_map(|(what, reason)| Some(Unlisted { what, reason: reason?.clone() }));
    Diagnosis { cluster: facts.cluster.clone(), findings, unchecked: unchecked.collect() }
}

fn control_plane(name: &str, eks: &Eks) -> Option<Finding> {
    let checked = match (eks.issues.first(), eks.status.as_str()) {
        (Some(issue), _) => {
            broken_by(issue, "EKS reports a problem with the cluster", "restore what the message names")
        }
        (None, "ACTIVE" | "UPDATING") => return None,
        (None, "CREATING" | "PENDING") => {
            broken("EKS has not finished creating it", "wait until it is ACTIVE")
        }
        (None, _) => broken("no node can join it in this state", "create the cluster again"),
    };
    Some(Finding::new(
        Subject::Cluster,
        name,
        format!("is {}", eks.status),
        vec![(Link::ControlPlane, checked)],
    ))
}
