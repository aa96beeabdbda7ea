//! What a run knows of a kubeadm cluster.

use std::rc::Rc;

use serde_json::{Value, json};
use terrakeel_clients::ansible::Ansible;
use terrakeel_clients::files::Temporary;
use terrakeel_clients::kubernetes::NewNodes;
use terrakeel_core::diagnostic::Result;
use terrakeel_core::platform::kubeadm::Cluster;
use terrakeel_core::render::Root;
use terrakeel_core::render::in_cluster::{KUBECONFIG_VARIABLE, PROVIDERS_KUBECONFIG};
use terrakeel_core::spec::SshRoute;

use crate::capacity::Capacity;
use crate::impact::node_count;
use crate::request::Request;
use crate::runner::{self, Platform};

pub type Context<'a> = runner::Context<'a, Kubeadm>;
pub type Locked<'a> = runner::Locked<'a, Kubeadm>;
pub type Outcome = runner::Outcome<Kubeadm>;
pub type Step = runner::Step<Kubeadm>;

pub struct Kubeadm {
    pub cluster: Rc<Cluster>,
    /// The unreachable hosts that the user said to do without.
    pub skipped: Vec<String>,
    /// On gce, whether a VPC of the cluster's name exists, whoever created it.
    pub has_network: bool,
    /// On gce, whether SSH must wait: a new machine takes a while to boot, and a new role to count.
    pub has_new_machines: bool,
    /// On gce, the workers that this run removes. They are no longer in the spec.
    pub removed_workers: Vec<String>,
    /// On gce, Ansible's private key. It is on disk only for as long as the run.
    pub ssh_key: Option<Temporary>,
    /// What the command gives every playbook.
    variables: Value,
}

/// For reading only, which with a kubeconfig at hand needs no tool.
pub fn connect<'a>(request: Request<'a>, cluster: &Cluster) -> Context<'a> {
    let platform = Kubeadm {
        cluster: Rc::new(cluster.clone()),
        skipped: Vec::new(),
        has_network: false,
        has_new_machines: false,
        removed_workers: Vec::new(),
        ssh_key: None,
        variables: json!({}),
    };
    Context::new(request, platform)
}

/// Checks tools and credentials, so that none is found missing half-way.
pub fn start<'a>(request: Request<'a>, cluster: &Cluster) -> Result<Context<'a>> {
    let mut cx = connect(request, cluster);
    cx.clients.ssh().find()?;
    cx.ansible()?;
    if cx.cluster.uses_terraform(&cx.output.lock.pins) {
        cx.program()?;
    }
    if let Some(gce) = cluster.gce() {
        cx.console.phase("Checking credentials and tools");
        if gce.ssh == SshRoute::Iap {
            cx.clients.ssh().find_gcloud()?;
        }
        cx.platform.has_network = cx.clients.google(&gce.project)?.has_network(&cluster.name)?;
    }
    Ok(cx)
}

impl Context<'_> {
    pub fn ansible(&self) -> Result<Rc<dyn Ansible>> {
        self.ansible_for(false)
    }

    /// Its probe reports the pods that would be lost, and leaves it to the caller to refuse.
    pub fn ansible_for_probe(&self) -> Result<Rc<dyn Ansible>> {
        self.ansible_for(true)
    }

    fn ansible_for(&self, is_preview: bool) -> Result<Rc<dyn Ansible>> {
        let seconds = self.options.timeout.as_secs();
        let mut variables = self.platform.variables.clone();
        variables["wait_seconds"] = seconds.into();
        variables["skip_unreachable"] = self.options.skip_unreachable.into();
        variables["allow_destroy"] = self.allowed().iter().map(|name| as_text(name)).collect();
        variables["is_preview"] = is_preview.into();
        if self.platform.has_new_machines {
            variables["ssh_wait_seconds"] = seconds.into();
        }
        self.clients.ansible(&self.output.root(Root::Ansible), &self.log, variables)
    }
}

impl Kubeadm {
    /// Gives every later playbook an extra variable.
    pub fn set_variable(&mut self, name: &str, text: &str) {
        self.set_value(name, as_text(text));
    }

    /// Each text in `value` must have gone through `as_text`.
    pub fn set_value(&mut self, name: &str, value: Value) {
        self.variables[name] = value;
    }
}

/// Marked, so that Ansible does not take the text for a template.
pub fn as_text(text: &str) -> Value {
    json!({ "__ansible_unsafe": text })
}

impl Platform for Kubeadm {
    fn keeps_disks(&self) -> bool {
        self.cluster.gce().is_none()
    }

    fn capacity(&self) -> Vec<Capacity> {
        let mut pools = Vec::new();
        for pool in &self.cluster.pools {
            let count = node_count(pool.nodes.iter());
            let mut fleets = self.cluster.gce().into_iter().flat_map(|gce| &gce.pools);
            let fleet = fleets.find(|fleet| fleet.name == pool.name);
            let nodes = NewNodes {
                count,
                labels: Some(pool.labels.clone()),
                has_assigned_labels: false,
                taints: pool.taints.clone().unwrap_or_default(),
                machine_types: fleet.iter().map(|fleet| fleet.machine_type.0.clone()).collect(),
                zones: fleet.map(|fleet| fleet.zones.clone()).unwrap_or_default(),
            };
            pools.push(Capacity { pool: pool.name.clone(), nodes, min: count, scales_itself: false });
        }
        pools
    }

    fn account(&self) -> Option<&str> {
        Some(&self.cluster.gce()?.project)
    }

    fn variables(&self) -> Vec<(&'static str, Value)> {
        vec![(KUBECONFIG_VARIABLE, PROVIDERS_KUBECONFIG.into())]
    }
}
