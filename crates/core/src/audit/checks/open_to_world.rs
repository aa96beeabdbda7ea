//! Administrative ports that are open to the internet.

use crate::audit::aws::{self, FlowEnd};
use crate::audit::gce::{self, GceCluster};
use crate::audit::{Answer, Check, Findings, Fix, InUp, Inventory, Link, Resource, Tracer};
use crate::cluster::{Peer, Traffic};
use crate::diagnostic::{Code, Severity};
use crate::hcl::{Expr, Object, code, list};

pub const CHECK: Check = Check {
    code: Code::OpenToWorld,
    description: "SSH, etcd or the kubelet is open to every address. It is a warning outside the cluster, as \
                  on a jump host. `check` also reports this code if the spec opens SSH.",
    remedy: "Replace `0.0.0.0/0` and `::/0` with the CIDRs that need the port. In a spec, that is \
             `ssh.allow`, `kops.jumpHost.allow` or the rule's `from`.",
    severity: Severity::Error,
    in_up: InUp::Warns,
    find,
};

const SSH: u16 = 22;
const TCP_PORTS: [(u16, &str); 6] =
    [(SSH, "SSH"), (2379, "etcd"), (2380, "etcd"), (4001, "etcd"), (4002, "etcd"), (10250, "The kubelet")];

fn find(inventory: &Inventory, findings: &mut Findings) {
    for group in inventory.eks.iter().flat_map(|cluster| &cluster.node_groups) {
        remote_access(&inventory.tracer, group.resource, findings);
    }
    security_groups(inventory, findings);
    match &inventory.gce {
        Some(cluster) => firewall_rules(&cluster.firewall, Some(cluster), findings),
        None => firewall_rules(&gce::Firewall::read(&inventory.tracer), None, findings),
    }
}

fn remote_access(tracer: &Tracer, node_group: &Resource, findings: &mut Findings) {
    const KEY: &str = "remote_access.0.ec2_ssh_key";
    if node_group.is_set(KEY) && !node_group.is_set("remote_access.0.source_security_group_ids") {
        let message = "SSH (TCP 22) is open to every address\n\
                       EKS opens it unless `remote_access` lists source security groups.";
        let (note, sources) = ("Use the security group of your jump host.", list(["sg-0123456789abcdef0"]));
        let key = node_group.text(KEY).map_or_else(|| code("var.key_name"), Expr::from);
        let access =
            Object::new().set("ec2_ssh_key", key.clone()).set("source_security_group_ids", sources.clone());
        let body = format!(
            "remote_access {{\nec2_ssh_key = {key}\n# {note}\nsource_security_group_ids = {sources}\n}}"
        );
        let fix = aws::modules::set(tracer, node_group, note, &[("remote_access", access.into())]);
        findings.add(
            &node_group.address,
            message,
            fix.unwrap_or_else(|| Fix::set(&node_group.address, &body)),
        );
    }
}

fn security_groups(inventory: &Inventory, findings: &mut Findings) {
    let mut members: Vec<&FlowEnd> =
        inventory.eks.iter().flat_map(|eks| eks.topology.members.values().flatten()).collect();
    if let Some(kops) = &inventory.kops {
        members.extend([Peer::ControlPlane, Peer::Nodes].iter().flat_map(|peer| kops.topology.members(peer)));
    }
    let self_built = inventory.self_built_nodes().map(|nodes| &nodes.security_groups);
    let groups: Link = members.iter().map(|member| &member.groups).chain(self_built).cloned().collect();
    for rule in inventory.security_groups.ingress_rules() {
        let opening = Opening {
            rule: rule.resource,
            in_cluster: groups.intersects(&rule.group) == Answer::Yes,
            exposes: &|port| rule.exposes(port),
            is_for: &|traffic| rule.ports.is_for(traffic),
        };
        opening.report(|port| aws::fixes::restrict(&inventory.tracer, rule, port), findings);
    }
}

fn firewall_rules(firewall: &gce::Firewall, cluster: Option<&GceCluster>, findings: &mut Findings) {
    for rule in firewall.ingress_rules() {
        let mut nodes =
            cluster.iter().flat_map(|cluster| &cluster.instances).filter(|one| one.role != Peer::JumpHost);
        let opening = Opening {
            rule: rule.resource,
            in_cluster: nodes.any(|instances| rule.targets(instances) == Answer::Yes),
            exposes: &|port| rule.exposes(port),
            is_for: &|traffic| rule.is_for(traffic),
        };
        opening.report(|_| gce::fixes::restrict(rule.resource), findings);
    }
}

/// An ingress rule of either cloud.
struct Opening<'a> {
    rule: &'a Resource,
    in_cluster: bool,
    exposes: &'a dyn Fn(u16) -> Answer,
    is_for: &'a dyn Fn(Traffic) -> bool,
}

impl Opening<'_> {
    fn report(&self, fix: impl Fn(u16) -> Fix, findings: &mut Findings) {
        // Outside the cluster, a wide range of ports may be meant for anything.
        let is_in_use = |port| self.in_cluster || port == SSH || (self.is_for)(Traffic::tcp(port));
        let answer = |port| (self.exposes)(port).and(Answer::from(is_in_use(port)).or_unknown_if(true));
        let Some((port, service)) = TCP_PORTS.into_iter().rev().max_by_key(|(port, _)| answer(*port)) else {
            return;
        };
        let (address, severity) =
            (&self.rule.address, if self.in_cluster { Severity::Error } else { Severity::Warning });
        match answer(port) {
            Answer::Yes => {
                findings.add_as(
                    severity,
                    address,
                    format!("{service} (TCP {port}) is open to every address"),
                    fix(port),
                );
            }
            Answer::Unknown => {
                let service = service.replace("The ", "the ");
                findings
                    .add_unknown(format!("whether {address} opens {service} (TCP {port}) to every address"));
            }
            Answer::No => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::audit::testing::*;

    fn audit_ingress(group: &str, cidr: &str, port: u16) -> Vec<String> {
        findings(&audit_state(&CHECK, &eks(json!({ group: { "ingress": tcp_from(cidr, port) } }))))
    }

    #[test]
    fn an_open_port_is_an_error_on_the_clusters_security_groups() {
        const NODES: &str = "aws_security_group.nodes";
        for port in [22, 2379, 10250] {
            assert_eq!(audit_ingress(NODES, "0.0.0.0/0", port), [format!("Error {NODES}")]);
        }
        assert_eq!(audit_ingress(NODES, "203.0.113.0/24", 22), NONE);
        assert_eq!(audit_ingress(NODES, "0.0.0.0/0", 443), NONE);
    }

    #[test]
    fn on_other_security_groups_it_is_a_warning() {
        const OTHER: &str = "aws_security_group.other";
        for port in [22, 2379, 10250] {
            assert_eq!(audit_ingress(OTHER, "0.0.0.0/0", port), [format!("Warning {OTHER}")]);
        }
        let rule = json!({ "google_compute_firewall.etcd": firewall_from("0.0.0.0/0", 2379) });
        assert_eq!(findings(&audit_state(&CHECK, &rule)), ["Warning google_compute_firewall.etcd"]);
    }

    #[test]
    fn a_port_that_may_be_open_gives_an_unknown() {
        let group =
            |ingress| eks(json!({ "aws_security_group.other": { "id": "sg-1", "ingress": ingress } }));
        let wide =
            json!([{ "protocol": "tcp", "from_port": 1024, "to_port": 65535, "cidr_blocks": ["0.0.0.0/0"] }]);
        let rule = json!({ "aws_vpc_security_group_ingress_rule.web": {
            "security_group_id": "sg-1", "ip_protocol": "tcp", "from_port": 80, "to_port": 80, "cidr_ipv4": "10.0.0.0/8",
        } });
        for report in [
            audit_state(&CHECK, &group(wide)),
            audit_state(&CHECK, &with(group(tcp_from("0.0.0.0/0", 22)), rule)),
            audit_plan(&CHECK, &group(tcp_from(UNKNOWN, 22))),
            audit_plan(&CHECK, &gce(json!({ "google_compute_firewall.ssh": firewall_from(UNKNOWN, 22) }))),
        ] {
            assert_eq!((report.findings.len(), report.unknowns.len()), (0, 1));
        }
    }

    #[test]
    fn remote_access_without_source_groups_is_open() {
        for (sources, expected) in [(json!([]), 1), (json!(["sg-jump"]), 0)] {
            let access = json!([{ "ec2_ssh_key": "ops", "source_security_group_ids": sources }]);
            let state = eks(json!({ "aws_eks_node_group.main": { "remote_access": access } }));
            assert_eq!(audit_state(&CHECK, &state).findings.len(), expected);
        }
    }

    #[test]
    fn on_compute_engine_the_severity_depends_on_the_rules_targets() {
        let state = gce(json!({
            "google_compute_firewall.ssh": firewall_from("0.0.0.0/0", 22),
            "google_compute_instance.bastion": {
                "tags": ["bastion"],
                "network_interface": [{ "network": "main" }],
            },
        }));
        assert_eq!(findings(&audit_state(&CHECK, &state)), ["Error google_compute_firewall.ssh"]);
        let state = with(state, json!({ "google_compute_firewall.ssh": { "target_tags": ["bastion"] } }));
        assert_eq!(findings(&audit_state(&CHECK, &state)), ["Warning google_compute_firewall.ssh"]);
    }
}
