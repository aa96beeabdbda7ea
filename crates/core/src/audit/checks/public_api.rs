//! A Kubernetes API that is public and has no allow-list.

use crate::audit::aws::{self, KopsCluster, api_endpoint};
use crate::audit::gce::{self, FlowEnd, GceCluster};
use crate::audit::needs::KOPS_PORT;
use crate::audit::rules::Direction;
use crate::audit::{Answer, Check, Findings, Fix, InUp, Inventory, Link, Resource, SECURITY_GROUP, Target};
use crate::cluster::{Peer, Traffic};
use crate::diagnostic::{Code, Severity};
use crate::hcl::list;

pub const CHECK: Check = Check {
    code: Code::PublicApi,
    description: "The Kubernetes API is public and has no allow-list, so every address can reach it. In a \
                  spec, `api.allow` restricts it.",
    remedy: "List the CIDRs of your admins and your CI in the API's allow-list, or make the API private.",
    severity: Severity::Warning,
    // It is the documented default of `api.allow`.
    in_up: InUp::Omitted,
    find,
};

const MESSAGE: &str = "the Kubernetes API is open to every address\n\
                       Leaked credentials work from anywhere. If you have a spec, set `api.allow` there.";

fn find(inventory: &Inventory, findings: &mut Findings) {
    for cluster in &inventory.eks {
        on_eks(inventory, cluster.resource, findings);
    }
    if let Some(cluster) = &inventory.kops {
        on_kops(inventory, cluster, findings);
    }
    for cluster in &inventory.ec2 {
        on_ec2(inventory, cluster, findings);
    }
    if let Some(cluster) = &inventory.gce {
        on_gce(inventory, cluster, findings);
    }
}

fn on_eks(inventory: &Inventory, cluster: &Resource, findings: &mut Findings) {
    const FIX: &str = "# In the vpc_config block. Use your own CIDR.\n\
                       public_access_cidrs = [\"203.0.113.0/24\"]\n\
                       # Nodes connect through the private endpoint.\n\
                       endpoint_private_access = true";
    let (tracer, address) = (&inventory.tracer, &cluster.address);
    match api_endpoint::is_public(tracer, cluster).and(api_endpoint::allows_every_address(tracer, cluster)) {
        Answer::Yes => {
            let arguments = [
                ("endpoint_public_access_cidrs", list(["203.0.113.0/24"])),
                ("endpoint_private_access", true.into()),
            ];
            let fix = aws::modules::set(tracer, cluster, "Use your own CIDR.", &arguments);
            findings.add(address, MESSAGE, fix.unwrap_or_else(|| Fix::set(address, FIX)));
        }
        Answer::Unknown => {
            findings.add_unknown(format!("whether the API of {address} is open to every address"));
        }
        Answer::No => {}
    }
}

fn on_kops<'d>(inventory: &Inventory<'d>, cluster: &KopsCluster<'d>, findings: &mut Findings) {
    let balancers: Vec<_> = inventory.document.all_of(&["aws_lb", "aws_elb"]).collect();
    let is_internal = cluster.spec.is_some_and(|spec| !spec.api.public)
        || cluster.manifests.contains("type: Internal")
        || (!balancers.is_empty() && balancers.iter().all(|balancer| *balancer.get("internal") == true));
    if is_internal {
        return;
    }
    let servers = [Peer::Api, Peer::ControlPlane].map(|peer| cluster.topology.members(&peer)).concat();
    let groups = servers.into_iter().map(|server| server.groups).collect();
    on_groups(inventory, &groups, KOPS_PORT, Answer::Yes, findings);
}

fn on_ec2<'d>(inventory: &Inventory<'d>, cluster: &aws::Ec2Cluster<'d>, findings: &mut Findings) {
    let (document, port) = (inventory.document, cluster.needs.api_port);
    let public = document.all_of(&["aws_lb", "aws_elb"]).filter(|balancer| *balancer.get("internal") != true);
    let mut has_plain_balancer = false;
    for balancer in public {
        let groups = inventory.tracer.follow_set(balancer, &["security_groups"], SECURITY_GROUP);
        has_plain_balancer |= groups.is_empty();
        on_groups(inventory, &groups, port, Answer::Yes, findings);
    }
    for servers in cluster.topology.members(&Peer::ControlPlane) {
        let routes = &inventory.routes;
        let is_public = |subnet: &Target<'d>| {
            routes.is_public(subnet).and(routes.has_egress(subnet, servers.has_public_ip))
        };
        let is_reachable = servers.subnets.all(is_public).or(has_plain_balancer);
        on_groups(inventory, &servers.groups, port, is_reachable, findings);
    }
}

fn on_groups<'d>(
    inventory: &Inventory<'d>,
    groups: &Link<'d>,
    port: u16,
    is_public: Answer,
    findings: &mut Findings,
) {
    for rule in inventory.security_groups.ingress_rules() {
        let is_open = is_public.and(rule.exposes(port)).and(groups.intersects(&rule.group));
        report(is_open, rule.resource, || aws::fixes::restrict(&inventory.tracer, rule, port), findings);
    }
}

fn report(is_open: Answer, rule: &Resource, fix: impl Fn() -> Fix, findings: &mut Findings) {
    match is_open {
        Answer::Yes => findings.add(&rule.address, MESSAGE, fix()),
        Answer::Unknown => {
            findings.add_unknown(format!("whether {} opens the API to every address", rule.address));
        }
        Answer::No => {}
    }
}

fn on_gce(inventory: &Inventory, cluster: &GceCluster, findings: &mut Findings) {
    let has_external_balancer = inventory
        .document
        .all("google_compute_forwarding_rule")
        .any(|rule| rule.text("load_balancing_scheme").is_none_or(|scheme| scheme == "EXTERNAL"));
    let (firewall, internet) = (&cluster.firewall, cluster.ends(&Peer::ANYWHERE));
    let port = cluster.needs.api_port;
    for servers in cluster.with_role(Peer::ControlPlane) {
        let is_public =
            has_external_balancer || servers.resource.has_block("network_interface.0.access_config");
        // A deny rule may override the rule that opens the port.
        let (to, traffic) = (FlowEnd::Instances(servers), Traffic::tcp(port));
        let is_reachable =
            Answer::any(internet.iter().map(|from| firewall.allow(&to, Direction::Ingress, from, traffic)));
        for rule in firewall.ingress_rules() {
            let is_open = is_reachable.and(is_public).and(rule.exposes(port)).and(rule.targets(servers));
            report(is_open, rule.resource, || gce::fixes::restrict(rule.resource), findings);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::audit::testing::*;

    fn endpoint(is_public: impl Into<Value>, cidrs: impl Into<Value>) -> Value {
        let config =
            json!({ "endpoint_public_access": is_public.into(), "public_access_cidrs": cidrs.into() });
        eks(json!({ "aws_eks_cluster.main": { "vpc_config": [config] } }))
    }

    #[test]
    fn a_public_eks_endpoint_needs_an_allow_list() {
        for (plan, expected) in [
            (endpoint(true, ["203.0.113.0/24", "0.0.0.0/0"]), (1, 0)),
            (endpoint(true, COMPUTED), (1, 0)),
            (endpoint(true, NONE), (1, 0)),
            (endpoint(true, ["203.0.113.0/24"]), (0, 0)),
            (endpoint(false, ["0.0.0.0/0"]), (0, 0)),
            (endpoint(true, UNKNOWN), (0, 1)),
            (endpoint(true, ["203.0.113.0/24", UNKNOWN]), (0, 1)),
            (endpoint(UNKNOWN, ["0.0.0.0/0"]), (0, 1)),
            (endpoint(UNKNOWN, ["203.0.113.0/24"]), (0, 0)),
        ] {
            let report = audit_plan(&CHECK, &plan);
            assert_eq!(
                (report.findings.len(), report.unknowns.len()),
                expected,
                "{}",
                plan["aws_eks_cluster.main"]
            );
        }
    }

    #[test]
    fn the_finding_is_a_warning_that_leaves_up_alone() {
        let report = audit_state(&CHECK, &endpoint(true, ["0.0.0.0/0"]));
        assert_eq!(findings(&report), ["Warning aws_eks_cluster.main"]);
        assert!(!report.findings[0].blocks_up() && !report.findings[0].is_shown_by_up());
    }

    #[test]
    fn on_kops_port_443_of_a_public_load_balancer_needs_an_allow_list() {
        let open = |group: &str, cidr| kops(json!({ group: { "ingress": tcp_from(cidr, 443) } }));
        let audit = |state| findings(&audit_state(&CHECK, &state));
        assert_eq!(audit(open("aws_security_group.api", "0.0.0.0/0")), ["Warning aws_security_group.api"]);
        assert_eq!(audit(open("aws_security_group.api", "203.0.113.0/24")), NONE);
        assert_eq!(audit(open("aws_security_group.nodes", "0.0.0.0/0")), NONE);
        let internal = json!({ "aws_lb.api": { "internal": true } });
        assert_eq!(audit(with(open("aws_security_group.api", "0.0.0.0/0"), internal)), NONE);
    }

    #[test]
    fn on_compute_engine_the_port_must_be_reachable_from_the_internet() {
        const OPEN: [&str; 1] = ["Warning google_compute_firewall.api"];
        let audit = |changes| {
            let open = gce(json!({ "google_compute_firewall.api": firewall_from("0.0.0.0/0", 6443) }));
            findings(&audit_state(&CHECK, &with(open, changes)))
        };
        assert_eq!(audit(json!({})), OPEN);
        assert_eq!(
            audit(json!({ "google_compute_firewall.api": { "source_ranges": ["203.0.113.0/24"] } })),
            NONE
        );
        assert_eq!(audit(json!({ "google_compute_firewall.api": { "target_tags": ["web"] } })), NONE);

        let deny =
            json!({ "network": "main", "source_ranges": ["0.0.0.0/0"], "deny": [{ "protocol": "all" }] });
        assert_eq!(audit(json!({ "google_compute_firewall.deny": deny })), NONE);

        let private =
            json!({ "google_compute_instance.control": { "network_interface": [{ "network": "main" }] } });
        assert_eq!(audit(private.clone()), NONE);
        let balancer =
            json!({ "google_compute_forwarding_rule.api": { "load_balancing_scheme": "EXTERNAL" } });
        assert_eq!(audit(with(private, balancer)), OPEN);
    }
}
