//! What EKS and Auto Scaling do when one of their resources changes.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use terrakeel_clients::aws::{NodeGroup, Size};
use terrakeel_core::catalog::versions::Minor;

use super::nodes::{Kind, Launch};
use super::{Cloud, items, number, removal_of, text, texts};
use crate::testing::world::World;

const MODES: [&str; 3] = ["CONFIG_MAP", "API_AND_CONFIG_MAP", "API"];
/// A change of any of these gives an add-on's pods a new template.
const ADDON_SETTINGS: [&str; 4] =
    ["addon_version", "configuration_values", "service_account_role_arn", "pod_identity_association"];

impl World {
    pub(super) fn react_in_aws(&mut self, kind: &str, before: &Value, after: &Value) {
        match kind {
            "aws_eks_cluster" => self.change_cluster(before, after),
            "aws_eks_node_group" => self.change_node_group(before, after),
            "aws_autoscaling_group" if after.is_null() => self.groups.retain(|it| before["name"] != it.name),
            "aws_autoscaling_group" => {
                let [min, desired, max] =
                    ["min_size", "desired_capacity", "max_size"].map(|it| number(&after[it]));
                let is_resized = before["desired_capacity"] != after["desired_capacity"];
                let launch = self.cloud.self_managed_launch(after);
                self.set_group(&text(&after["name"]), launch, (min, is_resized.then_some(desired), max));
            }
            // Deleting a profile deletes its pods.
            "aws_eks_fargate_profile" if after.is_null() => {
                self.cloud.nodes_of(&text(&before["id"])).iter().for_each(|node| self.cloud.terminate(node));
            }
            "aws_eks_fargate_profile" if before.is_null() => {
                self.cloud.start_fargate_pod(&text(&after["id"]));
            }
            "aws_eks_addon" if after.is_null() && before["preserve"] != true => {
                let name = text(&before["addon_name"]);
                self.cloud.record(removal_of(&name), format!("add-on {name} was removed"));
            }
            "aws_eks_addon"
                if !before.is_null() && ADDON_SETTINGS.iter().any(|it| before[it] != after[it]) =>
            {
                self.cloud.restart(&format!("add-on {}", after["addon_name"]), [before, after]);
            }
            // Its controllers run in EKS, and take up a new role by themselves.
            "aws_eks_capability" if !before.is_null() && !after.is_null() => {
                self.cloud.renew_credentials([before, after]);
            }
            _ => {}
        }
    }

    /// Auto Scaling keeps the desired size between the minimum and the maximum, and drains nothing.
    pub(super) fn set_group(
        &mut self,
        name: &str,
        launch: Launch,
        (min, desired, max): (u32, Option<u32>, u32),
    ) {
        self.cloud.launches.insert(name.to_owned(), launch);
        let present = self.groups.iter().find(|group| group.name == name).map(|group| group.size.desired);
        if present.is_none() {
            self.add_group(name, 0);
        }
        self.resize(name, Size { min, desired: desired.or(present).unwrap_or(min).clamp(min, max), max });
        self.launch_and_terminate();
    }

    /// Terraform reads these when it refreshes.
    pub(super) fn record_sizes(&mut self) {
        for resource in self.cloud.resources.values_mut().filter(|it| it.kind.ends_with("_group")) {
            let (attributes, is_managed) = (&mut resource.attributes, resource.kind == "aws_eks_node_group");
            let name = if is_managed { scaling_group(attributes) } else { text(&attributes["name"]) };
            let Some(Size { min, desired, max }) =
                self.groups.iter().find(|it| it.name == name).map(|it| it.size)
            else {
                continue;
            };
            if is_managed {
                attributes["scaling_config"] =
                    json!([{"min_size": min, "desired_size": desired, "max_size": max}]);
            } else if resource.kind == "aws_autoscaling_group" {
                (attributes["min_size"], attributes["max_size"]) = (min.into(), max.into());
                attributes["desired_capacity"] = desired.into();
            }
        }
    }

    fn change_cluster(&mut self, before: &Value, after: &Value) {
        if !before.is_null() && before["version"] != after["version"] {
            self.upgraded_at =
                (text(&before["version"]) < text(&after["version"])).then(jiff::Timestamp::now);
        }
        self.version = after["version"].as_str().map(str::to_owned);
        let pools = |cluster: &Value| texts(&cluster["compute_config"][0]["node_pools"]);
        for pool in pools(after).iter().filter(|pool| !pools(before).contains(pool)) {
            let (identity, subnets) = (
                text(&after["compute_config"][0]["node_role_arn"]),
                texts(&after["vpc_config"][0]["subnet_ids"]),
            );
            let launch = Launch { identity, subnets, version: text(&after["version"]), ..Launch::default() };
            self.cloud.start(&format!("auto-{pool}"), "Auto Mode", &launch);
        }
        for pool in pools(before).iter().filter(|pool| !pools(after).contains(pool)) {
            // A built-in pool that is turned off is drained. Turning Auto Mode off terminates its instances.
            if after["compute_config"][0]["enabled"] == true {
                self.cloud.drain(&format!("auto-{pool}"));
            }
            self.cloud.terminate(&format!("auto-{pool}"));
        }
        if after.is_null() {
            let is_inside =
                |kind: &str| ["aws_eks_", "helm_", "kubernetes_"].iter().any(|it| kind.starts_with(it));
            self.cloud.resources.retain(|_, resource| !is_inside(&resource.kind));
        }
    }

    /// EKS respects disruption budgets when it updates a group's version, and not when it shrinks or deletes one.
    fn change_node_group(&mut self, before: &Value, after: &Value) {
        self.node_groups.retain(|group| before["node_group_name"] != group.name);
        if after.is_null() {
            self.groups.retain(|group| group.name != scaling_group(before));
            return;
        }
        let (name, launch) = (scaling_group(after), self.cloud.managed_launch(after));
        self.node_groups.push(NodeGroup {
            name: text(&after["node_group_name"]),
            version: Some(text(&after["version"])).filter(|it| !it.is_empty()),
            release: Some(text(&after["release_version"])).filter(|it| !it.is_empty()),
            status: "ACTIVE".to_owned(),
            role_arn: launch.identity.clone(),
            labels: launch.labels.clone(),
            scaling_group: Some(name.clone()),
            ..NodeGroup::default()
        });
        self.cloud.relabel(&name, &launch);
        let [min, desired, max] =
            ["min_size", "desired_size", "max_size"].map(|it| number(&after["scaling_config"][0][it]));
        let desired = (before["scaling_config"] != after["scaling_config"]).then_some(desired);
        self.set_group(&name, launch.clone(), (min, desired, max));
        let mut outdated = self.cloud.nodes_of(&name);
        outdated.retain(|node| self.cloud.machines[node].launch.revision != launch.revision);
        // EKS first adds nodes in every zone of the group.
        let size = self.groups.iter().find(|group| group.name == name).unwrap().size;
        self.resize(&name, Size { desired: size.desired + u32::try_from(outdated.len()).unwrap(), ..size });
        self.launch_and_terminate();
        self.cloud.drain_all(&outdated);
        let group = self.groups.iter_mut().find(|group| group.name == name).unwrap();
        group.instances.retain(|instance| !outdated.contains(&instance.id));
        group.size = size;
    }
}

impl Cloud {
    /// Refuses what EKS refuses, and puts back what the provider does not send.
    pub(super) fn accept_cluster(&self, before: &Value, after: &mut Value) -> Result<(), String> {
        let subnet = self.get(&after["vpc_config"][0]["subnet_ids"][0]);
        after["vpc_config"][0]["vpc_id"] =
            subnet.map_or("vpc-0a000000000000001".into(), |it| it["vpc_id"].clone());
        if before.is_null() {
            return Ok(());
        }
        let [from, to] = [before, after].map(|it| text(&it["version"]).parse::<Minor>().unwrap().0);
        let [old_mode, new_mode] = [before, after].map(|it| {
            MODES.iter().position(|mode| it["access_config"][0]["authentication_mode"] == *mode).unwrap()
        });
        if from.abs_diff(to) > 1 || !(old_mode..=old_mode + 1).contains(&new_mode) {
            return Err("the version and the authentication mode change one step at a time".to_owned());
        }
        if self.all("aws_eks_node_group").any(|group| text(&group["version"]) > text(&after["version"])) {
            return Err("no node group may be newer than the control plane".to_owned());
        }
        let [old_zones, new_zones] = [before, after].map(|it| {
            let subnets = texts(&it["vpc_config"][0]["subnet_ids"]);
            subnets.iter().map(|subnet| self.zone_of(subnet)).collect::<std::collections::BTreeSet<_>>()
        });
        if old_zones != new_zones {
            return Err("the subnets must be in the zones that the cluster was created in".to_owned());
        }
        if !before["encryption_config"].is_null() {
            after["encryption_config"] = before["encryption_config"].clone();
        }
        Ok(())
    }

    pub(super) fn cluster_version(&self) -> String {
        self.all("aws_eks_cluster").next().map(|cluster| text(&cluster["version"])).unwrap_or_default()
    }

    pub(super) fn start_fargate_pod(&mut self, profile: &str) {
        let attributes = &self.resources[profile].attributes;
        let launch = Launch {
            subnets: texts(&attributes["subnet_ids"]),
            identity: text(&attributes["pod_execution_role_arn"]),
            version: self.cluster_version(),
            labels: [("eks.amazonaws.com/compute-type".to_owned(), "fargate".to_owned())].into(),
            kind: Kind::Fargate,
            ..Launch::default()
        };
        let name = self.new_id("fargate");
        self.start(&name, profile, &launch);
    }

    fn managed_launch(&self, group: &Value) -> Launch {
        let taint = |it: &Value| {
            let effect = heck::AsUpperCamelCase(text(&it["effect"]));
            format!("{}={}:{effect}", text(&it["key"]), text(&it["value"]))
        };
        let template = &group["launch_template"][0];
        Launch {
            revision: format!("{template} {} {}", group["version"], group["release_version"]),
            machine_types: texts(&group["instance_types"]),
            subnets: texts(&group["subnet_ids"]),
            identity: text(&group["node_role_arn"]),
            labels: serde_json::from_value(group["labels"].clone()).unwrap(),
            taints: items(&group["taint"]).iter().map(taint).collect(),
            ..self.launch_of_template(&template["id"])
        }
    }

    fn self_managed_launch(&self, group: &Value) -> Launch {
        let mixed = &group["mixed_instances_policy"][0]["launch_template"][0];
        let (id, version) = match (&group["launch_template"][0], &mixed["launch_template_specification"][0]) {
            (Value::Null, template) => (&template["launch_template_id"], &template["version"]),
            (template, _) => (&template["id"], &template["version"]),
        };
        let mut launch = self.launch_of_template(id);
        if !mixed["override"].is_null() {
            launch.machine_types =
                items(&mixed["override"]).iter().map(|it| text(&it["instance_type"])).collect();
        }
        Launch {
            revision: format!("{id} {version}"),
            subnets: texts(&group["vpc_zone_identifier"]),
            ..launch
        }
    }

    /// Of a template that Terraform did not create, nothing is known. Labels and taints are read only from nodeadm's flags.
    fn launch_of_template(&self, id: &Value) -> Launch {
        let template = self.get(id).unwrap_or(&Value::Null);
        let user_data = text(&template["user_data"]);
        let flag = |name: &str| -> Vec<String> {
            let values = user_data.split_once(name).and_then(|(_, rest)| rest.split('"').next());
            values.into_iter().flat_map(|it| it.split(',')).map(str::to_owned).collect()
        };
        let pair =
            |label: &String| label.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned()));
        let groups =
            [&template["vpc_security_group_ids"], &template["network_interfaces"][0]["security_groups"]];
        Launch {
            machine_types: texts(&template["instance_type"]),
            security_groups: groups.into_iter().flat_map(texts).collect(),
            identity: text(&template["iam_instance_profile"][0]["arn"]),
            version: self.cluster_version(),
            labels: flag("--node-labels=").iter().filter_map(pair).collect::<BTreeMap<_, _>>(),
            taints: flag("--register-with-taints="),
            ..Launch::default()
        }
    }
}

fn scaling_group(node_group: &Value) -> String {
    text(&node_group["resources"][0]["autoscaling_groups"][0]["name"])
}
