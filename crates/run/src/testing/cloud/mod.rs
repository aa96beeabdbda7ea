//! A cloud with a running cluster, which records what each write does to the workloads.
//!
//! It follows what AWS, Google, Helm and kops document, and knows nothing of how terrakeel rates a change.

mod dependencies;
mod eks;
mod google;
mod helm;
mod kops;
mod lookups;
mod nodes;
mod objects;
mod resources;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde_json::Value;
use terrakeel_core::cluster::names;

pub use self::lookups::{CALLER, addon_version, parameter, zone_by_number};
use self::nodes::{Launch, Machine, Pod};
use super::planner::SavedPlan;
use super::world::World;
use crate::impact::Impact;

pub const ACCOUNT: &str = "123456789012";
/// The value of every secret.
pub const SECRET: &str = r#"{"password": "hunter2"}"#;

#[derive(Clone, Default)]
pub struct Cloud {
    /// Otherwise the fakes only play back what a test has declared.
    pub is_simulated: bool,
    /// What has happened to the workloads since `World::deploy`.
    pub events: Vec<(Impact, String)>,
    /// What the buckets hold, by bucket and key.
    pub objects: BTreeMap<String, String>,
    pub plans: Vec<Rc<SavedPlan>>,
    /// The data of that ConfigMap.
    pub aws_auth: Option<BTreeMap<String, String>>,

    /// By id.
    resources: BTreeMap<String, Resource>,
    ids: usize,
    /// What each Auto Scaling group would launch now.
    launches: BTreeMap<String, Launch>,
    /// By the name of the node.
    machines: BTreeMap<String, Machine>,
    pods: Vec<Pod>,
    relied_on: dependencies::Relied,
    /// What `kops update` last applied, by the kind and the name of each task.
    kops_tasks: BTreeMap<(&'static str, String), Value>,
}

#[derive(Clone)]
struct Resource {
    kind: String,
    /// The name in Terraform that it was created under.
    name: String,
    attributes: Value,
}

impl Cloud {
    pub fn simulated() -> Self {
        Self { is_simulated: true, ..Self::default() }
    }

    /// A digest of the address, and a serial number between tildes that `snapshot` leaves out.
    pub fn new_id(&mut self, address: &str) -> String {
        self.ids += 1;
        format!("id-{}~{}~", &names::digest(address.as_bytes())[..8], self.ids)
    }

    pub fn get(&self, id: &Value) -> Option<&Value> {
        Some(&self.resources.get(id.as_str()?)?.attributes)
    }

    fn all<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.resources.values().filter(move |it| it.kind == kind).map(|it| &it.attributes)
    }

    fn find<'a>(&'a self, kind: &'a str, attribute: &str, value: &str) -> Option<&'a Value> {
        self.all(kind).find(|it| it[attribute] == value)
    }

    fn record(&mut self, impact: Impact, event: String) {
        self.events.push((impact, event));
    }

    /// One line for each attribute and each kind of node, without what differs between two creations of the same thing.
    pub fn snapshot(&self) -> BTreeSet<String> {
        let mut lines = BTreeSet::new();
        // Helm would have created a release's namespace, so it is there with or without Terraform's resource.
        let is_of_release = |namespace: &Resource| {
            let name = &namespace.attributes["metadata"][0]["name"];
            namespace.kind == "kubernetes_namespace_v1"
                && self
                    .resources
                    .values()
                    .any(|it| it.kind == "helm_release" && it.attributes["namespace"] == *name)
        };
        // A bucket that has held a state is never deleted.
        for Resource { kind, name, attributes } in
            self.resources.values().filter(|it| !it.kind.contains("_bucket") && !is_of_release(it))
        {
            flatten(&format!("{kind}.{name}"), attributes, &mut lines);
        }
        for ((kind, name), task) in &self.kops_tasks {
            flatten(&format!("{kind} {name}"), task, &mut lines);
        }
        lines.extend(self.machines.values().map(Machine::describe));
        lines.iter().map(|line| line.split('~').step_by(2).collect()).collect()
    }
}

impl World {
    /// Lets the cloud react to the last write.
    pub fn settle(&mut self) {
        if self.cloud.is_simulated {
            self.launch_and_terminate();
            self.record_sizes();
            self.cloud.check_nodes();
        }
    }

    /// Puts workloads on the cluster as it is now, and starts a new list of events.
    pub fn deploy(&mut self) {
        self.settle();
        self.cloud.schedule_workloads();
        self.cloud.rely_on_everything();
        self.cloud.events.clear();
    }

    /// The worst that has happened since `deploy`, once a run has ended.
    pub fn worst_event(&mut self) -> (Impact, String) {
        self.settle();
        self.cloud.check_service_accounts();
        let first_of_worst = self.cloud.events.iter().rev().max_by_key(|(impact, _)| *impact);
        first_of_worst.cloned().unwrap_or((Impact::None, "nothing".to_owned()))
    }
}

/// Leaves out a setting that is off or empty, and the number of a launch template's version.
fn flatten(path: &str, value: &Value, lines: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| flatten(path, item, lines)),
        Value::Object(entries) => {
            entries.iter().for_each(|(key, it)| flatten(&format!("{path}.{key}"), it, lines));
        }
        _ if path.contains("launch_template") && path.ends_with("version") => {}
        _ if value.is_null() || *value == false || *value == "" || *value == "{}" => {}
        _ => drop(lines.insert(format!("{path} = {value}"))),
    }
}

/// What the removal of an add-on does. One that only watches or scales the cluster takes just its own pods with it.
fn removal_of(addon: &str) -> Impact {
    let is_optional = ["autoscaler", "cloudwatch", "metrics-server", "termination-handler", "xray"];
    if is_optional.iter().any(|word| addon.contains(word)) { Impact::Restart } else { Impact::Outage }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// The items of a list, or a lone value as a list of one.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        lone => std::slice::from_ref(lone),
    }
}

fn texts(value: &Value) -> Vec<String> {
    items(value).iter().map(text).collect()
}

fn number(value: &Value) -> u32 {
    value.as_u64().unwrap().try_into().unwrap()
}
