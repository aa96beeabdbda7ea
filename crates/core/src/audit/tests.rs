//! Tests of what spans several files: finding clusters, following paths through a VPC, and fixes for modules.

use serde_json::{Value, json};

use super::Answer::{No, Unknown, Yes};
use super::testing::*;
use super::{CHECKS, Check, Context, Document, Report, audit};
use crate::diagnostic::Code;

const TO_API: &str = "nodes > control plane: TCP 443";
const OUT: &str = "nodes > anywhere: all";

fn check(code: Code) -> &'static Check {
    CHECKS.iter().find(|check| check.code == code).unwrap()
}

fn network(state: &Value) -> Report {
    audit_state(check(Code::FlowBlocked), state)
}

fn whole(resources: &Value) -> Report {
    audit(&Document::parse(&plan(resources).to_string()).unwrap(), Context::default())
}

#[test]
fn without_a_private_endpoint_the_allow_list_must_have_the_nat_gateway() {
    let with_list = |is_private, cidr: &str| {
        routed_eks(json!({ "aws_eks_cluster.main": { "vpc_config": endpoint_access(is_private, [cidr]) } }))
    };
    for (is_private, cidr, status) in
        [(true, "203.0.113.0/24", Yes), (false, "198.51.100.7/32", Yes), (false, "203.0.113.0/24", No)]
    {
        assert!(flows(&network(&with_list(is_private, cidr)), status).contains(&TO_API.to_owned()), "{cidr}");
    }
    let new_address = json!({
        "aws_eip.nat": { "id": COMPUTED, "public_ip": COMPUTED },
        "aws_nat_gateway.main": { "allocation_id": later("aws_eip.nat.id") },
    });
    for (cidr, status) in
        [(&*later("aws_eip.nat.public_ip"), Yes), (UNKNOWN, Unknown), ("203.0.113.0/24", No)]
    {
        let report = whole(&with(with_list(false, cidr), new_address.clone()));
        assert!(flows(&report, status).contains(&TO_API.to_owned()), "{cidr}");
    }
}

#[test]
fn a_subnet_without_an_association_uses_the_main_route_table() {
    let mut state = routed_eks(json!({}));
    state.as_object_mut().unwrap().remove("aws_route_table_association.private");
    assert_eq!(flows(&network(&state), No), [OUT]);
    let route = json!({ "route_table_id": "rtb-main", "destination_cidr_block": "0.0.0.0/0", "nat_gateway_id": "nat-1" });
    let report = network(&with(state.clone(), json!({ "aws_route.out": route })));
    assert_eq!([flows(&report, No), flows(&report, Unknown)].concat(), NONE);
    state.as_object_mut().unwrap().remove("aws_vpc.main");
    assert_eq!(flows(&network(&state), Unknown), [OUT]);
}

#[test]
fn auto_mode_uses_the_clusters_subnets() {
    let compute = json!([{ "enabled": true, "node_pools": ["system"] }]);
    let mut state = routed_eks(json!({ "aws_eks_cluster.main": { "compute_config": compute } }));
    state.as_object_mut().unwrap().remove("aws_eks_node_group.main");
    assert_eq!(flows(&network(&state), No), NONE);
    state["aws_route_table.private"]["route"] = json!([]);
    assert_eq!(flows(&network(&state), No), [OUT]);
}

fn isolated(changes: Value) -> Value {
    let mut state = routed_eks(json!({ "aws_route_table.private": { "route": [] } }));
    for (name, service) in [("ec2", "ec2"), ("api", "ecr.api"), ("dkr", "ecr.dkr"), ("s3", "s3")] {
        state[format!("aws_vpc_endpoint.{name}")] = json!({
            "vpc_id": "vpc-1",
            "service_name": format!("com.amazonaws.eu-west-1.{service}"),
            "vpc_endpoint_type": if service == "s3" { "Gateway" } else { "Interface" },
            "private_dns_enabled": service != "s3",
            "route_table_ids": ["rtb-1"],
            "security_group_ids": ["sg-eks"],
        });
    }
    with(state, changes)
}

#[test]
fn nodes_without_egress_need_an_endpoint_for_each_service() {
    let report = network(&isolated(json!({})));
    assert_eq!([flows(&report, No), flows(&report, Unknown)].concat(), NONE);
    for (changes, blocked, fix) in [
        (
            json!({ "aws_vpc_endpoint.ec2": { "service_name": "com.amazonaws.eu-west-1.logs" } }),
            "ec2",
            "eu-west-1.ec2",
        ),
        (
            json!({ "aws_vpc_endpoint.dkr": { "private_dns_enabled": false } }),
            "ecr.dkr",
            "private_dns_enabled = true",
        ),
        (
            json!({ "aws_vpc_endpoint.s3": { "route_table_ids": ["rtb-2"] } }),
            "s3",
            "aws_route_table.private.id",
        ),
        (
            json!({ "aws_vpc_endpoint.ec2": { "security_group_ids": [] } }),
            "VPC endpoints",
            "default_security_group_id",
        ),
        (
            json!({ "aws_eks_cluster.main": { "vpc_config": endpoint_access(false, NONE) } }),
            "control plane",
            "private_access",
        ),
    ] {
        let report = network(&isolated(changes));
        assert_eq!(flows(&report, No), [format!("nodes > {blocked}: TCP 443")]);
        assert!(report.findings[0].fix.hcl.contains(fix), "{}", report.findings[0].fix.hcl);
    }
}

#[test]
fn a_network_acl_must_admit_replies() {
    let rule = |number: u32, action, first: u16, last: u16| json!({ "rule_no": number, "action": action, "protocol": "tcp", "from_port": first, "to_port": last, "cidr_block": "0.0.0.0/0" });
    for (subnet, ingress, is_blocked) in [
        ("subnet-1", json!([rule(100, "allow", 32768, 65535)]), false),
        ("subnet-1", json!([rule(100, "allow", 443, 443)]), true),
        ("subnet-1", json!([rule(100, "allow", 0, 65535), rule(90, "deny", 40000, 50000)]), true),
        // A NAT gateway uses more ports than Linux does.
        ("subnet-2", json!([rule(100, "allow", 32768, 65535), rule(110, "allow", 443, 443)]), true),
        ("subnet-2", json!([rule(100, "allow", 1024, 65535), rule(110, "allow", 443, 443)]), false),
    ] {
        let acl =
            json!({ "subnet_ids": [subnet], "ingress": ingress, "egress": [rule(100, "allow", 0, 65535)] });
        let found = findings(&network(&routed_eks(json!({ "aws_network_acl.main": acl }))));
        assert_eq!(found.contains(&"Error aws_network_acl.main".to_owned()), is_blocked, "{acl}");
    }
}

/// Two instances with a security group each. The first group admits one port.
fn two_machines([first, second]: [&str; 2], port: u16) -> Value {
    let egress = json!([{ "protocol": "-1", "cidr_blocks": ["0.0.0.0/0"] }]);
    json!({
        "aws_subnet.main": { "id": "subnet-1", "vpc_id": "vpc-1", "cidr_block": "10.0.1.0/24" },
        "aws_security_group.a": { "id": "sg-a", "ingress": tcp_from("10.0.0.0/16", port), "egress": egress },
        "aws_security_group.b": { "id": "sg-b", "egress": egress },
        format!("aws_instance.{first}"): { "subnet_id": "subnet-1", "vpc_security_group_ids": ["sg-a"] },
        format!("aws_instance.{second}"): { "subnet_id": "subnet-1", "vpc_security_group_ids": ["sg-b"] },
    })
}

#[test]
fn a_self_built_cluster_needs_a_control_plane_and_a_sign_of_kubernetes() {
    let scripts = json!({ "aws_instance.x": { "user_data": "kubeadm init" }, "aws_instance.y": { "user_data": "kubeadm join" } });
    let tags = json!({ "aws_instance.x": { "tags": { "Name": "k8s-cp-1" } }, "aws_instance.y": { "tags": { "Role": "worker" } } });
    for resources in [
        two_machines(["master_node", "worker_node"], 6443),
        with(two_machines(["x", "y"], 6443), scripts),
        with(two_machines(["x", "y"], 6443), tags),
    ] {
        let report = whole(&resources);
        assert_eq!((report.clusters[0].platform, report.clusters[0].nodes.len()), ("ec2", 1));
        assert_eq!(flows(&report, No), ["control plane > workers: TCP 10250"]);
    }
    let report = whole(&two_machines(["jenkins_master", "jenkins_worker"], 8080));
    assert_eq!((report.clusters.len(), report.findings.len(), report.unknowns.len()), (0, 0, 1));
}

#[test]
fn a_flow_that_the_cluster_may_not_need_is_unknown() {
    let report = whole(&two_machines(["k8s_master", "k8s_worker"], 443));
    assert!(flows(&report, Unknown).contains(&"workers > control plane: TCP 6443".to_owned()));
    let report = whole(&two_machines(["k3s_server", "k3s_agent"], 6443));
    assert!(flows(&report, Unknown).contains(&"control plane > workers: TCP 10250".to_owned()));
    assert!(flows(&report, No).contains(&"workers > control plane: UDP 8472".to_owned()));
    assert!(flows(&network(&kops(json!({}))), Unknown).contains(&"nodes > API: all".to_owned()));
}

#[test]
fn kops_on_compute_engine_has_its_own_ports() {
    let state = gce(json!({
        "google_compute_instance.control": { "tags": ["a-k8s-io-role-master"] },
        "google_compute_firewall.api": firewall_from("0.0.0.0/0", 443),
        "google_compute_firewall.kubelet": firewall_from("0.0.0.0/0", 10250),
    }));
    assert_eq!(flows(&network(&state), No), ["workers > control plane: TCP 3988"]);
}

#[test]
fn security_groups_without_machines_are_for_kops_unless_they_show_otherwise() {
    let platforms = |port| {
        let groups = json!({
            "aws_security_group.masters": { "name": "masters.demo", "ingress": tcp_from("10.0.0.0/8", port) },
            "aws_security_group.nodes": { "name": "nodes.demo" },
        });
        whole(&groups).clusters.iter().map(|one| format!("{} {}", one.platform, one.name)).collect::<Vec<_>>()
    };
    assert_eq!(platforms(443), ["kops demo"]);
    assert_eq!(platforms(7077), NONE);
}

#[test]
fn inline_rules_are_told_apart_by_their_source() {
    let rule = |last: u16| json!({ "protocol": "tcp", "from_port": 443, "to_port": last, "security_groups": UNKNOWN });
    let mut plan = plan(&kops(json!({
        "aws_security_group.api": { "id": COMPUTED, "egress": tcp_from("0.0.0.0/0", 443) },
        "aws_security_group.nodes": { "id": COMPUTED, "egress": [{ "protocol": "-1", "cidr_blocks": ["0.0.0.0/0"] }] },
        "aws_security_group.masters": { "ingress": [rule(443), rule(4000)] },
    })));
    let blocks = plan["configuration"]["root_module"]["resources"].as_array_mut().unwrap();
    blocks.iter_mut().find(|block| block["name"] == "masters").unwrap()["expressions"]["ingress"] =
        json!({ "references": ["aws_security_group.nodes.id", "aws_security_group.api.id"] });
    let open = |[wide, narrow]: [&str; 2]| {
        let block = |last, name| {
            format!("ingress {{\nto_port = {last}\nsecurity_groups = [aws_security_group.{name}.id]\n}}\n")
        };
        let source = format!(
            "resource \"aws_security_group\" \"masters\" {{\n{}{}}}\n",
            block(4000, wide),
            block(443, narrow)
        );
        let mut document = Document::parse(&plan.to_string()).unwrap();
        document.read_sources(&|_| vec![source.clone()]);
        let report = audit(&document, Context::default());
        ["API > control plane: TCP 443", "nodes > control plane: TCP 2382-4000"]
            .map(|flow| flows(&report, Yes).contains(&flow.to_owned()))
    };
    assert_eq!(open(["nodes", "api"]), [true, true]);
    assert_eq!(open(["api", "nodes"]), [true, false]);
    // A source that is not the plan's is ignored. Both rules have port 443, whichever of them names the API.
    assert_eq!(open(["nodes", "other"]), [true, false]);
}

#[test]
fn fixes_set_the_arguments_of_modules_from_the_registry() {
    let state = json!({
        "aws_eks_cluster.this": {
            "name": "demo",
            "version": "1.21",
            "access_config": [{ "authentication_mode": "API" }],
            "compute_config": [{ "enabled": true, "node_pools": ["system"] }],
            "role_arn": "arn:role",
            "vpc_config": endpoint_access(true, NONE),
        },
        "aws_iam_role.this": { "arn": "arn:role" },
        "aws_vpc.this": { "id": "vpc-1" },
        "aws_subnet.private": { "id": "subnet-1", "vpc_id": "vpc-1" },
    });
    for (code, argument) in [
        (Code::NoAdmin, "access_entries ="),
        (Code::VersionUnsupported, "kubernetes_version ="),
        (Code::PublicApi, "endpoint_public_access_cidrs ="),
        (Code::PermissionMissing, "iam_role_additional_policies ="),
        (Code::FlowBlocked, "enable_nat_gateway = true"),
        (Code::UnsuitableNetwork, "enable_dns_hostnames = true"),
    ] {
        let text = audit_module_state(check(code), &state).findings[0].fix.text();
        assert!(text.contains(" module.m:\n") && text.contains(argument), "{text}");
    }
}
