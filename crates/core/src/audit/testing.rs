//! Small plans and states for the tests of checks. Resources are given as `{ADDRESS: ATTRIBUTES}`.

use serde_json::{Map, Value, json};

use super::{Answer, Check, Context, Document, Inventory, Report};

/// In a plan, a value that is known only after apply because of its expression.
pub const UNKNOWN: &str = "(unknown)";
/// In a plan, a value that the configuration leaves out and the provider computes.
pub const COMPUTED: &str = "(computed)";
/// In a plan, this and then a reference is a value that comes from a new resource.
const LATER: &str = "(from) ";
pub const NONE: [&str; 0] = [];

/// An EKS cluster with a managed node group, and then `changes`.
pub fn eks(changes: Value) -> Value {
    let base = json!({
        "aws_eks_cluster.main": {
            "id": "demo",
            "name": "demo",
            "vpc_config": [{ "subnet_ids": ["subnet-1"], "cluster_security_group_id": "sg-eks" }],
        },
        "aws_subnet.main": { "id": "subnet-1", "cidr_block": "10.0.1.0/24" },
        "aws_security_group.nodes": { "id": "sg-nodes" },
        "aws_iam_role.nodes": { "name": "nodes", "arn": "arn:aws:iam::123456789012:role/nodes" },
        "aws_launch_template.nodes": { "id": "lt-1", "vpc_security_group_ids": ["sg-nodes"] },
        "aws_eks_node_group.main": {
            "cluster_name": "demo",
            "subnet_ids": ["subnet-1"],
            "node_role_arn": "arn:aws:iam::123456789012:role/nodes",
            "launch_template": [{ "id": "lt-1" }],
        },
    });
    with(base, changes)
}

/// The security groups of a kops cluster, and then `changes`.
pub fn kops(changes: Value) -> Value {
    let tags = json!({ "KubernetesCluster": "demo", "kubernetes.io/cluster/demo": "shared" });
    let base = json!({
        "aws_security_group.api": { "id": "sg-api", "tags": tags },
        "aws_security_group.masters": { "id": "sg-masters", "tags": tags },
        "aws_security_group.nodes": { "id": "sg-nodes", "tags": tags },
    });
    with(base, changes)
}

/// A control plane node and a worker on Compute Engine, both with public IPs, and then `changes`.
pub fn gce(changes: Value) -> Value {
    let instance = json!({
        "network_interface": [{ "network": "main", "access_config": [{}] }],
        "service_account": [{ "email": "nodes@example.com" }],
    });
    let base = json!({
        "google_compute_network.main": { "name": "main" },
        "google_compute_instance.control": instance,
        "google_compute_instance.worker": instance,
    });
    with(base, changes)
}

/// Adds resources, and replaces top-level attributes of those that exist.
pub fn with(mut resources: Value, changes: Value) -> Value {
    let Value::Object(changes) = changes else { panic!("{changes} is not a map of resources") };
    for (address, attributes) in changes {
        for (name, value) in attributes.as_object().unwrap() {
            resources[&address][name] = value.clone();
        }
    }
    resources
}

pub fn later(reference: &str) -> String {
    format!("{LATER}{reference}")
}

/// An EKS cluster that needs nothing more, with a private subnet behind a NAT gateway, and then `changes`.
pub fn routed_eks(changes: Value) -> Value {
    let route = |argument: &str, id| json!([{ "cidr_block": "0.0.0.0/0", argument: id }]);
    let network = json!({
        "aws_eks_cluster.main": { "vpc_config": endpoint_access(true, NONE) },
        "aws_vpc.main": {
            "id": "vpc-1",
            "cidr_block": "10.0.0.0/16",
            "enable_dns_hostnames": true,
            "default_route_table_id": "rtb-main",
            "main_route_table_id": "rtb-main",
        },
        "aws_subnet.main": { "vpc_id": "vpc-1" },
        "aws_subnet.public": { "id": "subnet-2", "vpc_id": "vpc-1", "cidr_block": "10.0.2.0/24" },
        "aws_launch_template.nodes": { "vpc_security_group_ids": ["sg-eks"] },
        "aws_eip.nat": { "id": "eipalloc-1", "public_ip": "198.51.100.7" },
        "aws_nat_gateway.main": { "id": "nat-1", "subnet_id": "subnet-2", "allocation_id": "eipalloc-1" },
        "aws_route_table.private": { "id": "rtb-1", "route": route("nat_gateway_id", "nat-1") },
        "aws_route_table.public": { "id": "rtb-2", "route": route("gateway_id", "igw-1") },
        "aws_route_table_association.private": { "subnet_id": "subnet-1", "route_table_id": "rtb-1" },
        "aws_route_table_association.public": { "subnet_id": "subnet-2", "route_table_id": "rtb-2" },
    });
    with(eks(network), changes)
}

/// The `vpc_config` of `eks`, with or without a private endpoint, and with an allow-list.
pub fn endpoint_access(is_private: bool, cidrs: impl Into<Value>) -> Value {
    json!([{
        "subnet_ids": ["subnet-1"],
        "cluster_security_group_id": "sg-eks",
        "endpoint_private_access": is_private,
        "public_access_cidrs": cidrs.into(),
    }])
}

/// An inline security group rule for one TCP port.
pub fn tcp_from(cidr: &str, port: u16) -> Value {
    json!([{ "protocol": "tcp", "from_port": port, "to_port": port, "cidr_blocks": [cidr] }])
}

/// A Compute Engine firewall rule for one TCP port.
pub fn firewall_from(cidr: &str, port: u16) -> Value {
    let allow = json!([{ "protocol": "tcp", "ports": [port.to_string()] }]);
    json!({ "network": "main", "source_ranges": [cidr], "allow": allow })
}

pub fn audit_state(check: &Check, resources: &Value) -> Report {
    let resources = entries(resources, |values| json!({ "values": values }));
    audit(check, &json!({ "values": { "root_module": { "resources": resources } } }))
}

/// Every resource is the first instance of its block in `module.m`.
pub fn audit_module_state(check: &Check, resources: &Value) -> Report {
    let mut resources = entries(resources, |values| json!({ "values": values, "index": 0 }));
    for resource in &mut resources {
        resource["address"] = format!("module.m.{}[0]", resource["address"].as_str().unwrap()).into();
    }
    let module = json!({ "address": "module.m", "resources": resources });
    audit(check, &json!({ "values": { "root_module": { "child_modules": [module] } } }))
}

pub fn audit_plan(check: &Check, resources: &Value) -> Report {
    audit(check, &plan(resources))
}

/// An attribute `depends_on` becomes that of the resource's block.
pub fn plan(resources: &Value) -> Value {
    let changes = entries(resources, |values| {
        let after = map_leaves(values, &|leaf| if is_unknown(leaf) { Value::Null } else { leaf.clone() });
        let after_unknown = map_leaves(values, &|leaf| is_unknown(leaf).into());
        json!({ "change": { "actions": ["create"], "after": after, "after_unknown": after_unknown } })
    });
    let block =
        |values: &Value| json!({ "expressions": expression(values), "depends_on": values["depends_on"] });
    let blocks = entries(resources, block);
    json!({ "configuration": { "root_module": { "resources": blocks } }, "resource_changes": changes })
}

/// Each flow that has this status, as `FROM > TO: TRAFFIC`.
pub fn flows(report: &Report, status: Answer) -> Vec<String> {
    let flows = report.flows.iter().filter(|flow| flow.status == status);
    flows.map(|flow| format!("{} > {}: {}", flow.from, flow.to, flow.traffic)).collect()
}

/// Each finding as `SEVERITY ADDRESS`.
pub fn findings(report: &Report) -> Vec<String> {
    report.findings.iter().map(|finding| format!("{:?} {}", finding.severity, finding.address)).collect()
}

fn audit(check: &Check, document: &Value) -> Report {
    let (document, mut report) = (Document::parse(&document.to_string()).unwrap(), Report::default());
    check.run(&Inventory::read(&document, Context::default()), &mut report);
    report
}

fn entries(resources: &Value, fields: impl Fn(&Value) -> Value) -> Vec<Value> {
    let mut entries = Vec::new();
    for (address, values) in resources.as_object().unwrap() {
        let (kind, name) = address.split_once('.').unwrap();
        let mut entry = fields(values);
        for (field, text) in
            [("address", address.as_str()), ("mode", "managed"), ("type", kind), ("name", name)]
        {
            entry[field] = text.into();
        }
        entries.push(entry);
    }
    entries
}

fn is_unknown(value: &Value) -> bool {
    value == UNKNOWN || value == COMPUTED || value.as_str().is_some_and(|text| text.starts_with(LATER))
}

fn map_leaves(value: &Value, leaf: &dyn Fn(&Value) -> Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| map_leaves(item, leaf)).collect(),
        Value::Object(entries) => entries.iter().map(|(key, item)| (key, map_leaves(item, leaf))).collect(),
        _ => leaf(value),
    }
}

fn expression(value: &Value) -> Value {
    match value {
        Value::Object(block) => {
            let configured = block.iter().filter(|(_, value)| *value != COMPUTED);
            configured.map(|(name, value)| (name.clone(), expression(value))).collect::<Map<_, _>>().into()
        }
        Value::Array(blocks) if blocks.iter().any(Value::is_object) => {
            blocks.iter().map(expression).collect()
        }
        _ if value.to_string().contains(LATER) => {
            json!({ "references": super::value::texts(value).filter_map(|text| text.strip_prefix(LATER)).collect::<Vec<_>>() })
        }
        _ if value.to_string().contains(UNKNOWN) => json!({ "references": ["terraform_data.later.output"] }),
        _ => json!({ "constant_value": value }),
    }
}
