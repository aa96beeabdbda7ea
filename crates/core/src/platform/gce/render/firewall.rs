//! One rule for each flow. Rules match machines by service account, which unlike a tag they cannot change.

use std::collections::BTreeSet;

use super::{Project, iam, network};
use crate::cluster::{Flow, Peer};
use crate::hcl::{Block, Expr, code, list};
use crate::platform::gce::requirements::{HEALTH_CHECK_CIDRS, IAP_CIDRS};
use crate::platform::kubeadm::requirements;
use crate::requirements::flow::cidr_list;

pub fn blocks(project: Project) -> Vec<Block> {
    let mut seen = BTreeSet::new();
    let flows = requirements::flows(project.cluster).into_iter().chain(project.gce.firewall.iter().cloned());
    // A VPC allows all egress by default.
    let flows = flows.filter(|flow| flow.to != Peer::ANYWHERE);
    flows.filter(|flow| seen.insert(flow.resource_name())).map(|flow| rule(project, &flow)).collect()
}

fn rule(project: Project, flow: &Flow) -> Block {
    let (attribute, source) = match &flow.from {
        peer if peer.addresses().is_some() => {
            ("source_ranges", cidr_list(std::slice::from_ref(peer), Vec::new()))
        }
        Peer::Vpc => ("source_ranges", list([project.gce.cidr.to_string()])),
        Peer::Iap => ("source_ranges", list(IAP_CIDRS)),
        Peer::HealthChecks => ("source_ranges", list(HEALTH_CHECK_CIDRS)),
        machines => ("source_service_accounts", accounts(machines)),
    };
    let (protocol, ports) = flow.traffic.as_in_gce();
    project
        .resource("google_compute_firewall", &flow.resource_name())
        .set("description", &flow.reason)
        .set("network", network::id())
        .set(attribute, source)
        .set("target_service_accounts", accounts(&flow.to))
        .nest(
            Block::new("allow")
                .set("protocol", protocol)
                .set_some("ports", ports.map(|ports| list([ports.to_string()]))),
        )
        .nest_all(has_sources(&flow.from))
}

fn has_sources(peer: &Peer) -> Option<Block> {
    let Peer::CidrList(all) = peer else { return None };
    let message =
        "This list is empty, and a rule with no source allows every address. List at least one CIDR.";
    let condition = Block::new("precondition").set("condition", code(format!("length({all}) > 0")));
    Some(Block::new("lifecycle").nest(condition.set("error_message", message)))
}

fn accounts(peer: &Peer) -> Expr {
    let resource_names: &[&str] = match peer {
        Peer::ControlPlane => &[iam::CONTROL_PLANE],
        Peer::JumpHost => &[iam::BASTION],
        _ => &[iam::CONTROL_PLANE, iam::WORKER],
    };
    list(resource_names.iter().map(|resource_name| iam::attribute(resource_name, "email")))
}
