//! Required traffic that the network blocks. This check also reports the status of every required flow.

use crate::audit::aws::{self, Topology};
use crate::audit::gce::{self, GceCluster};
use crate::audit::rules::Direction::{Egress, Ingress};
use crate::audit::{Answer, Check, Findings, Fix, FlowStatus, InUp, Inventory, Target};
use crate::cluster::{Flow, Peer, Traffic};
use crate::diagnostic::{Code, Severity};

pub const CHECK: Check = Check {
    code: Code::FlowBlocked,
    description: "A security group, a firewall rule or a missing route blocks traffic that the cluster \
                  requires. It is a warning if only your own pods are affected.",
    remedy: "Add the rule or route that the finding shows, or undo the edit that removed it. `terrakeel \
             explain network` says why each flow is needed.",
    severity: Severity::Error,
    in_up: InUp::Blocks,
    find,
};

fn find(inventory: &Inventory, findings: &mut Findings) {
    for cluster in &inventory.eks {
        on_aws(inventory, &cluster.topology, &cluster.required_flows(inventory.document), findings);
    }
    if let Some(cluster) = &inventory.kops {
        on_aws(inventory, &cluster.topology, &cluster.required_flows(inventory.document), findings);
    }
    if let Some(cluster) = &inventory.gce {
        on_gce(cluster, findings);
    }
}

fn on_aws<'d>(inventory: &Inventory<'d>, topology: &Topology<'d>, flows: &[Flow], findings: &mut Findings) {
    for flow in flows {
        let destinations = topology.ends(&inventory.tracer, &flow.to);
        for from in &topology.ends(&inventory.tracer, &flow.from) {
            for to in &destinations {
                aws_flow(inventory, topology, flow, [from, to], findings);
            }
        }
    }
}

fn aws_flow<'d>(
    inventory: &Inventory<'d>,
    topology: &Topology,
    flow: &Flow,
    [from, to]: [&aws::FlowEnd<'d>; 2],
    findings: &mut Findings,
) {
    let Inventory { tracer, security_groups: groups, routes, .. } = inventory;
    let may_use_endpoints = flow.to == Peer::ANYWHERE && topology.has_ecr_endpoints;
    let has_egress = |subnet: &Target<'d>| routes.has_egress(subnet, from.has_public_ip);
    let mut route = Answer::Yes;
    if flow.to == Peer::ANYWHERE && !from.egress_subnets.is_empty() {
        route = from.egress_subnets.all(has_egress).or_unknown_if(may_use_endpoints);
    }
    let egress = |traffic| match flow.from {
        // The rules of someone else's security group are not this cluster's concern.
        Peer::Group(_) => Answer::Yes,
        _ => groups.allow(from, Egress, to, traffic).or_unknown_if(may_use_endpoints),
    };
    let ingress = |traffic| match flow.to {
        Peer::Group(_) => Answer::Yes,
        _ => groups.allow(to, Ingress, from, traffic),
    };
    let allows = |traffic| route.and(egress(traffic)).and(ingress(traffic));
    let fix = |traffic| {
        Some(
            if route == Answer::No
                && let Some(subnet) = from.egress_subnets.possible().find(|one| has_egress(one) == Answer::No)
            {
                aws::fixes::egress(inventory.document, routes, subnet)
            } else if ingress(traffic) == Answer::No {
                aws::fixes::rule(tracer, groups, flow, (to, Ingress, from))
            } else {
                aws::fixes::rule(tracer, groups, flow, (from, Egress, to))
            },
        )
    };
    evaluate(flow, [&from.label, &to.label], allows, fix, findings);
}

fn on_gce(cluster: &GceCluster, findings: &mut Findings) {
    if cluster.is_pod_network_unknown {
        findings.add_unknown("which pod network is used; name it with `--cni`".to_owned());
    }
    for flow in &cluster.required_flows {
        let destinations = cluster.ends(&flow.to);
        for from in &cluster.ends(&flow.from) {
            for to in &destinations {
                gce_flow(cluster, flow, [from, to], findings);
            }
        }
    }
}

fn gce_flow(cluster: &GceCluster, flow: &Flow, [from, to]: [&gce::FlowEnd; 2], findings: &mut Findings) {
    use gce::FlowEnd::Instances;

    let route = match (from, to) {
        // An instance needs no rule to reach itself.
        (Instances(from), Instances(to)) if std::ptr::eq(*from, *to) && from.count == 1 => return,
        (Instances(from), _) if flow.to == Peer::ANYWHERE => from.has_egress,
        _ => Answer::Yes,
    };
    let firewall = &cluster.firewall;
    let ingress = |traffic| firewall.allow(to, Ingress, from, traffic);
    let allows = |traffic| route.and(firewall.allow(from, Egress, to, traffic)).and(ingress(traffic));
    let priority = firewall.overriding_priority();
    let fix = |traffic| match (from, to) {
        (Instances(from), _) if route == Answer::No => Some(gce::fixes::egress(from)),
        (_, Instances(to)) if ingress(traffic) == Answer::No => {
            Some(gce::fixes::rule(flow, to, Ingress, from, priority))
        }
        (Instances(from), _) => Some(gce::fixes::rule(flow, from, Egress, to, priority)),
        // Traffic from outside can be blocked only at its destination.
        (gce::FlowEnd::External(..), _) => None,
    };
    evaluate(flow, [from.label(), to.label()], allows, fix, findings);
}

/// Records the status of a flow, and reports it if it is blocked. `fix` gets the traffic that matters most, and
/// also returns the address at fault.
fn evaluate(
    flow: &Flow,
    [from, to]: [&str; 2],
    allows: impl Fn(Traffic) -> Answer,
    fix: impl Fn(Traffic) -> Option<(String, Fix)>,
    findings: &mut Findings,
) {
    const ONLY_PODS: &str = "the cluster itself works, but your pods may not";
    let (status, traffic, reason) = (allows(flow.traffic), flow.traffic.to_string(), flow.reason.clone());
    findings.add_flow(FlowStatus { status, from: from.to_owned(), to: to.to_owned(), traffic, reason });
    if status != Answer::No {
        return;
    }
    let essential = flow.vital.iter().copied().find(|traffic| allows(*traffic) == Answer::No);
    let (severity, what, consequence) = match essential {
        Some(traffic) => (Severity::Error, traffic.to_string(), flow.without),
        None if flow.vital.is_empty() => (Severity::Warning, flow.traffic.to_string(), flow.without),
        None if flow.traffic == Traffic::All => (Severity::Warning, "some traffic".to_owned(), ONLY_PODS),
        None => (Severity::Warning, format!("some of {}", flow.traffic), ONLY_PODS),
    };
    let reason = flow.reason.trim_end_matches('.');
    let message = format!("{what} from {from} to {to} is blocked\n{reason}. Without it, {consequence}.");
    if let Some((address, fix)) = fix(essential.unwrap_or(flow.traffic)) {
        findings.add_as(severity, &address, message, fix);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::audit::testing::*;

    use crate::audit::report::{Finding, Report};

    fn finding<'a>(report: &'a Report, start: &str) -> Option<&'a Finding> {
        report.findings.iter().find(|finding| finding.message.starts_with(start))
    }

    #[test]
    fn a_missing_ingress_rule_is_reported_on_the_destination_group() {
        const KUBELET: &str = "TCP 10250 from control plane to nodes is blocked";
        let report = audit_state(&CHECK, &eks(json!({})));
        let found = finding(&report, KUBELET).unwrap();
        assert_eq!((found.severity, found.address.as_str()), (Severity::Error, "aws_security_group.nodes"));
        assert!(found.fix.hcl.contains("aws_vpc_security_group_ingress_rule"));

        let allowed =
            eks(json!({ "aws_security_group.nodes": { "ingress": tcp_from("10.0.0.0/16", 10250) } }));
        assert!(finding(&audit_state(&CHECK, &allowed), KUBELET).is_none());
    }

    #[test]
    fn egress_through_an_internet_gateway_needs_a_route_and_a_public_ip() {
        let fix = |resources: &serde_json::Value| {
            let report = audit_state(&CHECK, resources);
            let found = report.findings.into_iter().find(|finding| finding.address == "aws_subnet.main");
            found.map(|finding| finding.fix.hcl)
        };
        assert!(fix(&eks(json!({}))).unwrap().contains("aws_route_table_association"));
        let routed = eks(json!({
            "aws_route_table.main": {
                "id": "rtb-1",
                "route": [{ "cidr_block": "0.0.0.0/0", "gateway_id": "igw-1" }],
            },
            "aws_route_table_association.main": { "subnet_id": "subnet-1", "route_table_id": "rtb-1" },
        }));
        assert_eq!(fix(&routed).unwrap(), "map_public_ip_on_launch = true\n");
        assert_eq!(
            fix(&with(routed, json!({ "aws_subnet.main": { "map_public_ip_on_launch": true } }))),
            None
        );
    }

    #[test]
    fn the_fix_for_a_deny_rule_on_compute_engine_has_a_stronger_priority() {
        const API: &str = "TCP 6443 from workers to control plane is blocked";
        let allowed = gce(json!({ "google_compute_firewall.api": firewall_from("0.0.0.0/0", 6443) }));
        assert!(finding(&audit_state(&CHECK, &allowed), API).is_none());

        let deny = json!({
            "network": "main",
            "priority": 900,
            "source_ranges": ["0.0.0.0/0"],
            "deny": [{ "protocol": "all" }],
        });
        let report = audit_state(&CHECK, &with(allowed, json!({ "google_compute_firewall.deny": deny })));
        assert!(
            report
                .findings
                .iter()
                .any(|finding| finding.fix.hcl.contains("6443") && finding.fix.hcl.contains("= 899"))
        );
    }
}
