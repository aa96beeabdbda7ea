//! What the fake clients share: the infrastructure that exists, and a record of every call.

use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value;
use terrakeel_clients::WriteAccess;
use terrakeel_clients::aws::{AccessEntry, Insight, Instance, NodeGroup, ScalingGroup, Size, VpcContents};
use terrakeel_clients::google::Firewall;
use terrakeel_clients::kops::{self, Manifests};
use terrakeel_clients::kubeconfig::{Kubeconfig, User};
use terrakeel_clients::kubernetes::{Owner, Volume};
use terrakeel_clients::terraform::Change;
use terrakeel_core::cluster::POOL_LABEL;
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};

use super::cloud::Cloud;
use super::workloads::Apps;

#[derive(Clone)]
pub struct Call {
    /// The client and its method, such as `aws.cluster`.
    pub method: &'static str,
    pub argument: String,
    pub is_write: bool,
}

#[derive(Default)]
pub struct RootModule {
    /// Attributes by address.
    pub state: BTreeMap<String, Value>,
    pub tainted: Vec<String>,
    pub outputs: BTreeMap<String, Value>,
    /// What a plan shows until it has been applied.
    pub pending: Vec<Change>,
}

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub struct World {
    pub calls: Vec<Call>,
    /// The index in `calls` of the call that fails.
    pub failing_call: Option<usize>,
    /// A method that fails whenever it is called.
    pub failing_method: Option<&'static str>,
    /// By directory name.
    pub roots: BTreeMap<String, RootModule>,
    pub cloud: Cloud,

    /// The Kubernetes version, if the cluster exists.
    pub version: Option<String>,
    /// When it got that version, if that was by an upgrade.
    pub upgraded_at: Option<jiff::Timestamp>,
    /// That of the instances that are not outdated, if it is not the control plane's.
    pub ami_version: Option<&'static str>,
    pub insights: Vec<Insight>,
    /// Whether Terraform prints its plans in a format that the audit does not know.
    pub has_newer_terraform: bool,
    pub is_api_down: bool,
    pub is_lease_lost: bool,
    /// Every instance is a Ready node.
    pub groups: Vec<ScalingGroup>,
    pub instances_launched: usize,
    pub node_groups: Vec<NodeGroup>,
    /// Nodes of an older version, which go once they are drained.
    pub outdated_fargate_nodes: Vec<String>,
    /// Ready nodes that are in no Auto Scaling group.
    pub hosts: Vec<String>,
    /// The nodes that run a pod with no controller.
    pub bare_pods: Vec<String>,
    pub persistent_volumes: Vec<serde_json::Value>,
    /// Whole objects, by their collection, in place of those that the other fields give.
    pub lists: BTreeMap<&'static str, Vec<serde_json::Value>>,
    pub upgrade_batches: Vec<Vec<&'static str>>,
    pub uncordoned_nodes: Vec<&'static str>,
    /// The nodes that run a pod whose disruption budget allows no eviction.
    pub blocked_nodes: Vec<String>,
    pub load_balancers: Vec<Owner>,
    pub volumes: Vec<Volume>,
    /// The paths of other Kubernetes objects.
    pub objects: Vec<String>,

    pub apps: Apps,
    pub vpc: VpcContents,
    /// The ARNs of what the cluster's controllers have created.
    pub tagged: Vec<String>,
    /// Admins that Terraform knows nothing of.
    pub added_admins: Vec<AccessEntry>,
    pub added_firewalls: Vec<Firewall>,

    pub kops_store: Option<Manifests>,
    /// What kops would change in the cloud.
    pub kops_changes: Vec<kops::Change>,
    /// The instance groups that kops would roll.
    pub kops_outdated: Vec<String>,

    /// What the playbooks would do.
    pub playbook_steps: Vec<String>,
    pub is_upgrade: bool,
    pub has_ssh_key: bool,
}

impl World {
    pub fn root(&mut self, name: &str) -> &mut RootModule {
        self.roots.entry(name.to_owned()).or_default()
    }

    pub fn add_group(&mut self, name: &str, nodes: u32) {
        let size = Size { min: 0, desired: 0, max: nodes };
        self.groups.push(ScalingGroup { name: name.to_owned(), size, instances: Vec::new() });
        self.resize(name, Size { desired: nodes, ..size });
    }

    pub fn add_node_group(&mut self, name: &str, pool: &str, nodes: u32) {
        self.add_group(name, nodes);
        self.resize(name, Size { min: nodes, desired: nodes, max: nodes });
        self.node_groups.push(NodeGroup {
            name: name.to_owned(),
            status: "ACTIVE".to_owned(),
            labels: [(POOL_LABEL.to_owned(), pool.to_owned())].into(),
            scaling_group: Some(name.to_owned()),
            ..NodeGroup::default()
        });
    }

    pub fn resize(&mut self, name: &str, size: Size) {
        let group = self.groups.iter_mut().find(|group| group.name == name).unwrap();
        group.size = size;
        group.instances.truncate(size.desired as usize);
        while group.instances.len() < size.desired as usize {
            self.instances_launched += 1;
            let id = format!("i-{}", self.instances_launched);
            group.instances.push(Instance { id, in_service: true, ..Instance::default() });
        }
    }
}

/// Implements `Clients`, and the trait of every client that needs no argument of its own.
#[derive(Clone)]
pub struct Fake(pub Rc<RefCell<World>>);

impl Fake {
    pub fn read(&self, method: &'static str) -> Result<RefMut<'_, World>> {
        self.record(Call { method, argument: String::new(), is_write: false })
    }

    pub fn write(&self, _: &WriteAccess, method: &'static str, argument: &str) -> Result<RefMut<'_, World>> {
        self.record(Call { method, argument: argument.to_owned(), is_write: true })
    }

    fn record(&self, call: Call) -> Result<RefMut<'_, World>> {
        let (mut world, method) = (self.0.borrow_mut(), call.method);
        let fails = world.failing_call == Some(world.calls.len()) || world.failing_method == Some(method);
        if world.calls.last().is_some_and(|last| last.is_write) {
            world.settle();
        }
        world.calls.push(call);
        // Callers tell failures apart by the codes that the real clients give them.
        let code = match method.split('.').next() {
            Some("aws") => Code::AwsFailed,
            Some("ansible") => Code::AnsibleFailed,
            Some("google") => Code::GoogleFailed,
            Some("kops") => Code::KopsFailed,
            Some("kubernetes" | "lease") => Code::KubernetesFailed,
            Some("terraform") => Code::EngineFailed,
            _ => Code::ToolMissing,
        };
        if fails || (world.is_api_down && code == Code::KubernetesFailed && method != "kubernetes.probe") {
            return Err(Diagnostic::error(code, format!("{method} failed"), "try again").into());
        }
        Ok(world)
    }
}

pub const CA_CERTIFICATE: &str = "ca";

pub fn admin_kubeconfig() -> Kubeconfig {
    Kubeconfig {
        name: "shop".to_owned(),
        server: "https://api.example".to_owned(),
        certificate_authority: "Y2E=".to_owned(),
        server_name: None,
        proxy: None,
        user: User::Certificate { certificate: "YWRtaW4=".to_owned(), key: "a2V5".to_owned() },
    }
}
