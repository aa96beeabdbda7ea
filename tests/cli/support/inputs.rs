//! One small file of each kind that a command reads.

use serde_json::{Value, json};

use super::{ANY_SPEC, Project};

pub const EKSCTL: &str = "\
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata:
  name: shop
  region: eu-west-1
  version: \"1.36\"
  tags: {owner: Zoë}
managedNodeGroups:
  - name: web
    preBootstrapCommands:
      - |
        echo one
        echo two
";

pub const HOSTS: &str = "\
apiVersion: terrakeel/v1
name: hosts
platform: hosts
kubernetes: 1.36.4
controlPlane: {hosts: {cp1: 192.0.2.11}}
";

pub const PRICES: &str = "source 2026-12-01 Zoë\nregions eu-west-1\nm6i.large 0.5\n";

/// A state with a cluster of this name, and a rule that lets anyone reach these ports.
pub fn state(name: &str, port: &Value) -> Value {
    let resource = |kind: &str, values: Value| json!({ "address": format!("{kind}.{name}"), "mode": "managed", "type": kind, "name": name, "values": values });
    let rule = json!({ "protocol": "tcp", "from_port": port, "to_port": port, "cidr_blocks": ["0.0.0.0/0"] });
    let vpc = json!([{ "subnet_ids": ["subnet-1"], "cluster_security_group_id": "sg-eks" }]);
    let resources = [
        resource("aws_eks_cluster", json!({ "id": name, "name": name, "vpc_config": vpc })),
        resource("aws_subnet", json!({ "id": "subnet-1", "cidr_block": "10.0.1.0/24" })),
        resource("aws_security_group", json!({ "id": "sg-nodes", "ingress": [rule] })),
        resource("aws_launch_template", json!({ "id": "lt-1", "vpc_security_group_ids": ["sg-nodes"] })),
        resource(
            "aws_eks_node_group",
            json!({ "cluster_name": name, "subnet_ids": ["subnet-1"], "launch_template": [{ "id": "lt-1" }] }),
        ),
    ];
    json!({ "format_version": "1.0", "values": { "root_module": { "resources": resources } } })
}

/// Each command that reads a file which is named last. There must be a valid `cluster.yaml`.
pub const READERS: [&[&str]; 5] =
    [&["check"], &["import", "--out", "new.yaml"], &["audit"], &["cost", "--prices"], &["up", "--plan"]];

/// With `cluster.yaml`, `hosts.yaml`, `eksctl.yaml`, `state.json` and `prices.txt`.
pub fn project() -> Project {
    let project = Project::with(ANY_SPEC);
    project.write("hosts.yaml", HOSTS);
    project.write("eksctl.yaml", EKSCTL);
    project.write("state.json", format!("{:#}\n", state("shop", &json!(22))));
    project.write("prices.txt", PRICES);
    project
}
