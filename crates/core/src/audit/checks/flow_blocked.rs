//! Required traffic that the network blocks. This check also reports the status of every required flow.

use crate::audit::aws::{self, EksCluster, Topology, api_endpoint};
use crate::audit::gce::{self, GceCluster};
use crate::audit::needs::Needs;
use crate::audit::rules::Direction::{Egress, Ingress};
use crate::audit::{Answer, Check, Findings, Fix, FlowStatus, InUp, Inventory, Need, Target};
use crate::cluster::{Flow, Peer, Traffic};
use crate::diagnostic::{Code, Severity};
use crate::requirements::flow::flow;

pub const CHECK: Check = Check {
    code: Code::FlowBlocked,
    description: "A security group, a firewall rule, a network ACL, the API's allow-list, or a missing route or \
                  VPC endpoint blocks traffic that the cluster requires. It is a warning if only your own pods \
                  are affected.",
    remedy: "Add the rule or route that the finding shows, or undo the edit that removed it. `terrakeel \
             explain network` says why each flow is needed.",
    severity: Severity::Error,
    in_up: InUp::Blocks,
    find,
};

const HTTPS: Traffic = Traffic::tcp(443);

fn find(inventory: &Inventory, findings: &mut Findings) {
    for cluster in &inventory.eks {
        on_aws(inventory, &cluster.topology, Some(cluster), &cluster.needs(inventory.document), findings);
        if cluster.has_auto_mode() && !cluster.node_groups.iter().any(aws::NodeGroup::is_auto_mode) {
            let address = &cluster.resource.address;
            findings
                .add_unknown(format!("which subnets and security groups the NodeClasses of {address} use"));
        }
    }
    if let Some(cluster) = &inventory.kops {
        on_aws(inventory, &cluster.topology, None, &cluster.needs(inventory.document), findings);
    }
    for cluster in &inventory.ec2 {
        on_aws(inventory, &cluster.topology, None, inferred(&cluster.needs, findings), findings);
    }
    if let Some(cluster) = &inventory.gce {
        for need in inferred(&cluster.needs, findings) {
            let destinations = cluster.ends(&need.flow.to);
            for from in &cluster.ends(&need.flow.from) {
                for to in &destinations {
                    gce_flow(cluster, need, [from, to], findings);
                }
            }
        }
    }
}

fn inferred<'a>(needs: &'a Needs, findings: &mut Findings) -> &'a [Need] {
    if needs.is_pod_network_unknown {
        findings.add_unknown("which pod network is used; name it with `--cni`".to_owned());
    }
    &needs.flows
}

fn on_aws<'d>(
    inventory: &Inventory<'d>,
    topology: &Topology<'d>,
    eks: Option<&EksCluster<'d>>,
    needs: &[Need],
    findings: &mut Findings,
) {
    let internet = topology.ends(&inventory.tracer, &Peer::ANYWHERE).pop().unwrap_or_default();
    for need in needs {
        let destinations = topology.ends(&inventory.tracer, &need.flow.to);
        for from in &topology.ends(&inventory.tracer, &need.flow.from) {
            for to in destinations.iter().filter(|to| !from.is_one_machine || to.label != from.label) {
                Path { inventory, eks, flow: &need.flow, from, to, internet: &internet }
                    .check(need.is_guess, findings);
            }
        }
    }
}

/// One source and one destination of a flow on AWS, and everything that lies between them.
#[derive(Clone, Copy)]
struct Path<'a, 'd> {
    inventory: &'a Inventory<'d>,
    eks: Option<&'a EksCluster<'d>>,
    flow: &'a Flow,
    from: &'a aws::FlowEnd<'d>,
    to: &'a aws::FlowEnd<'d>,
    internet: &'a aws::FlowEnd<'d>,
}

impl<'d> Path<'_, 'd> {
    fn check(&self, is_guess: bool, findings: &mut Findings) {
        let is_outbound = self.flow.to == Peer::ANYWHERE;
        if let Some(cluster) = self.eks.filter(|cluster| cluster.endpoints.serve_nodes())
            && is_outbound
            && !self.from.services.is_empty()
            && self.allows(HTTPS) == Answer::No
        {
            return self.check_endpoints(cluster, findings);
        }
        let public_api = self.reaches_public_api();
        let fix = |traffic| {
            if self.allows(traffic) == Answer::No { Some(self.fix(traffic)) } else { self.api_fix() }
        };
        let is_guess = is_guess || (is_outbound && self.from.has_proxy);
        let allows = |traffic| self.allows(traffic).and(public_api);
        evaluate(self.flow, is_guess, [&self.from.label, &self.to.label], allows, fix, findings);
    }

    fn allows(&self, traffic: Traffic) -> Answer {
        let Inventory { acls, routes, .. } = self.inventory;
        let by_groups = self.egress(traffic).and(self.ingress(traffic));
        self.route().and(by_groups).and(acls.allow(routes, [self.from, self.to], traffic))
    }

    fn has_egress(&self, subnet: &Target<'d>) -> Answer {
        self.inventory.routes.has_egress(subnet, self.from.has_public_ip)
    }

    fn route(&self) -> Answer {
        if self.flow.to != Peer::ANYWHERE || !self.from.needs_route || self.from.subnets.is_empty() {
            return Answer::Yes;
        }
        self.from.subnets.all(|subnet| self.has_egress(subnet))
    }

    fn egress(&self, traffic: Traffic) -> Answer {
        match self.flow.from {
            // The rules of someone else's security group are not this cluster's concern.
            Peer::Group(_) => Answer::Yes,
            _ => self.inventory.security_groups.allow(self.from, Egress, self.to, traffic),
        }
    }

    fn ingress(&self, traffic: Traffic) -> Answer {
        match self.flow.to {
            Peer::Group(_) => Answer::Yes,
            _ => self.inventory.security_groups.allow(self.to, Ingress, self.from, traffic),
        }
    }

    fn fix(&self, traffic: Traffic) -> (String, Fix) {
        let Inventory { tracer, security_groups: groups, routes, acls, .. } = self.inventory;
        let Self { flow, from, to, .. } = *self;
        if self.route() == Answer::No
            && let Some(subnet) = from.subnets.possible().find(|one| self.has_egress(one) == Answer::No)
        {
            aws::fixes::egress(tracer, routes, subnet)
        } else if self.ingress(traffic) == Answer::No {
            aws::fixes::rule(tracer, groups, flow, (to, Ingress, from))
        } else if let Some((acl, crossing)) = acls.denying_acl(routes, [from, to], traffic) {
            aws::fixes::acl_rule(tracer, acls, acl, &crossing)
        } else {
            aws::fixes::rule(tracer, groups, flow, (from, Egress, to))
        }
    }

    fn reaches_internet(&self) -> Answer {
        let outbound = Flow { to: Peer::ANYWHERE, ..self.flow.clone() };
        Path { flow: &outbound, to: self.internet, ..*self }.allows(HTTPS)
    }

    /// Without a private endpoint, kubelets call the API server over the internet. It is `Yes` for other flows.
    fn reaches_public_api(&self) -> Answer {
        let Inventory { tracer, routes, .. } = self.inventory;
        let is_to_api =
            self.from.needs_route && self.flow.to == Peer::ControlPlane && self.flow.traffic == HTTPS;
        let Some(cluster) = self.eks.filter(|_| is_to_api).map(|cluster| cluster.resource) else {
            return Answer::Yes;
        };
        let is_private = api_endpoint::is_private(cluster);
        if is_private == Answer::Yes {
            return Answer::Yes;
        }
        let is_admitted =
            self.reaches_internet().and(api_endpoint::allows_nodes(tracer, routes, cluster, self.from));
        is_private
            .or(api_endpoint::is_public(tracer, cluster).and(is_admitted.or_unknown_if(self.from.has_proxy)))
    }

    /// `None` if the finding for the flow to the internet has the fix.
    fn api_fix(&self) -> Option<(String, Fix)> {
        let cluster = self.eks?;
        let has_own_cause = cluster.endpoints.serve_nodes() || self.reaches_internet() != Answer::No;
        has_own_cause.then(|| aws::fixes::private_endpoint(&self.inventory.tracer, cluster.resource))
    }

    /// Nodes that cannot reach the internet need a VPC endpoint for each service instead.
    fn check_endpoints(&self, EksCluster { endpoints, .. }: &EksCluster<'d>, findings: &mut Findings) {
        let Inventory { tracer, routes, security_groups: groups, acls, .. } = self.inventory;
        let acls_allow = acls.allow(routes, [self.from, self.to], HTTPS);
        let reaches_gateways = self.egress(HTTPS).and(acls_allow);
        for service in &self.from.services {
            let reason = format!("Without egress, nodes call {service} through a VPC endpoint");
            let needed = flow(
                self.flow.from.clone(),
                Peer::ANYWHERE,
                HTTPS,
                (service, &reason, "no node becomes Ready"),
            );
            let by_endpoint =
                |subnet: &Target<'d>, gateways| endpoints.lead_to(service, routes, subnet, gateways);
            let reaches = |subnet: &Target<'d>, gateways| {
                by_endpoint(subnet, gateways).or(self.has_egress(subnet).and(reaches_gateways))
            };
            let status = self.from.subnets.all(|subnet| reaches(subnet, reaches_gateways));
            let fix = |_| {
                if let Some(subnet) =
                    self.from.subnets.possible().find(|one| reaches(one, Answer::Yes) == Answer::No)
                {
                    return aws::fixes::endpoint(tracer, routes, endpoints, service, subnet);
                }
                Some(match acls.denying_acl(routes, [self.from, self.to], HTTPS) {
                    Some((acl, crossing)) => aws::fixes::acl_rule(tracer, acls, acl, &crossing),
                    None => aws::fixes::rule(tracer, groups, &needed, (self.from, Egress, self.to)),
                })
            };
            evaluate(&needed, self.from.has_proxy, [&self.from.label, service], |_| status, fix, findings);
        }
    }
}

fn gce_flow(
    cluster: &GceCluster,
    Need { flow, is_guess }: &Need,
    [from, to]: [&gce::FlowEnd; 2],
    findings: &mut Findings,
) {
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
    evaluate(flow, *is_guess, [from.label(), to.label()], allows, fix, findings);
}

/// Records the status of a flow, and reports it if it is blocked. `fix` gets the traffic that matters most, and
/// also returns the address at fault.
fn evaluate(
    flow: &Flow,
    is_guess: bool,
    [from, to]: [&str; 2],
    allows: impl Fn(Traffic) -> Answer,
    fix: impl Fn(Traffic) -> Option<(String, Fix)>,
    findings: &mut Findings,
) {
    const ONLY_PODS: &str = "the cluster itself works, but your pods may not";
    let (answer, traffic, reason) = (allows(flow.traffic), flow.traffic.to_string(), flow.reason.clone());
    let status = answer.or_unknown_if(is_guess);
    findings.add_flow(FlowStatus { status, from: from.to_owned(), to: to.to_owned(), traffic, reason });
    if status != answer {
        findings.add_unknown(format!(
            "whether the cluster needs {} from {from} to {to}, which is blocked",
            flow.traffic
        ));
    }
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
