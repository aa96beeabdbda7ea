//! What Helm, Karpenter and Kubernetes do when a release or an object changes.

use std::collections::BTreeMap;

use serde_json::Value;

use super::nodes::Launch;
use super::{Cloud, items, removal_of, text};
use crate::impact::Impact;
use crate::testing::values::merge_patch;

impl Cloud {
    pub(super) fn react_in_cluster(&mut self, kind: &str, name: &str, before: &Value, after: &Value) {
        let differs = |attributes: &[&str]| attributes.iter().any(|it| before[it] != after[it]);
        match kind {
            "helm_release" if name == "karpenter_pools" => self.change_karpenter_pools(before, after),
            "kubernetes_config_map_v1" => {
                self.aws_auth = serde_json::from_value(after["data"].clone()).unwrap();
            }
            _ if before.is_null() => {}
            "helm_release" if name.starts_with("manifest_") && after.is_null() => {
                let values: Value = serde_json::from_str(&text(&before["values"][0])).unwrap();
                let impact = match text(&values["object"]["kind"]).as_str() {
                    "ResourceQuota" => Impact::None,
                    "PersistentVolumeClaim" => Impact::DataLoss,
                    other => panic!("the fake cluster does not know what a {other} does"),
                };
                self.record(impact, format!("the object of release {} was deleted", before["name"]));
            }
            // Its chart is empty, and Helm leaves the namespace.
            "helm_release" if name.starts_with("namespace_") => {}
            // The user's chart has a volume claim, and Karpenter's has CRDs. The other add-ons keep nothing.
            "helm_release" if differs(&["chart"]) => {
                let keeps_data = name.starts_with("release_") || name == "karpenter_crd";
                let impact = if keeps_data { Impact::DataLoss } else { removal_of(&text(&before["name"])) };
                self.record(impact, format!("the objects of release {} were deleted", before["name"]));
            }
            "helm_release" if differs(&["version", "values", "set_sensitive"]) => {
                self.restart(&format!("release {}", after["name"]), [before, after]);
            }
            // The API server refuses the tokens of an account that is gone.
            "kubernetes_service_account_v1" if after.is_null() => {
                self.record(Impact::Outage, format!("service account {name} was deleted"));
            }
            _ => {}
        }
    }

    /// A `NodePool` has a node in each subnet. Karpenter drains a node that has drifted or whose `NodePool` is deleted.
    fn change_karpenter_pools(&mut self, before: &Value, after: &Value) {
        let [old, new] = [before, after].map(|release| self.karpenter_launches(release));
        for pool in old.keys().chain(new.keys().filter(|pool| !old.contains_key(*pool))) {
            if old.get(pool).map(|it| &it.revision) == new.get(pool).map(|it| &it.revision) {
                continue;
            }
            let drifted = self.nodes_of(pool);
            if let Some(launch) = new.get(pool) {
                // Karpenter starts a node wherever the pods need one.
                for subnet in &launch.subnets {
                    let name = self.new_id(pool);
                    self.start(&name, pool, &Launch { subnets: vec![subnet.clone()], ..launch.clone() });
                }
            }
            self.drain_all(&drifted);
            for node in drifted {
                self.terminate(&node);
            }
        }
    }

    pub(super) fn karpenter_pools(&self) -> Vec<String> {
        let release = self.find("helm_release", "name", "karpenter-pools").unwrap_or(&Value::Null);
        self.karpenter_launches(release).into_keys().collect()
    }

    fn karpenter_launches(&self, release: &Value) -> BTreeMap<String, Launch> {
        let mut values = Value::Null;
        for layer in items(&release["values"]) {
            merge_patch(&mut values, &serde_json::from_str(&text(layer)).unwrap());
        }
        let mut launches = BTreeMap::new();
        for pool in values["objects"].as_object().into_iter().flatten().map(|(_, object)| object) {
            if pool["kind"] != "NodePool" {
                continue;
            }
            let (name, template) = (text(&pool["metadata"]["name"]), &pool["spec"]["template"]);
            let class = &values["objects"][format!("class-{name}")]["spec"];
            let ids = |terms: &str| items(&class[terms]).iter().map(|term| text(&term["id"])).collect();
            let taint =
                |it: &Value| format!("{}={}:{}", text(&it["key"]), text(&it["value"]), text(&it["effect"]));
            let mut launch = Launch {
                revision: format!("{template} {class}"),
                subnets: ids("subnetSelectorTerms"),
                security_groups: ids("securityGroupSelectorTerms"),
                identity: format!(
                    "arn:aws:iam::{}:instance-profile/{}",
                    super::ACCOUNT,
                    text(&class["instanceProfile"])
                ),
                version: self.cluster_version(),
                labels: serde_json::from_value(template["metadata"]["labels"].clone()).unwrap(),
                taints: items(&template["spec"]["taints"]).iter().map(taint).collect(),
                ..Launch::default()
            };
            launch.labels.insert("karpenter.sh/nodepool".to_owned(), name.clone());
            launches.insert(name, launch);
        }
        launches
    }
}
