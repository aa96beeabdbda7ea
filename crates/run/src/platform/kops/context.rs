//! What a run knows of a kops cluster.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value;
use terrakeel_clients::Program;
use terrakeel_clients::aws::{Aws, Caller, Identity, Instance};
use terrakeel_clients::kops::{Kops, Location, Manifests};
use terrakeel_clients::kubeconfig::Kubeconfig;
use terrakeel_clients::terraform::Plan;
use terrakeel_core::cluster::Taint;
use terrakeel_core::diagnostic::{Diagnostics, Result};
use terrakeel_core::platform::kops::Cluster;
use terrakeel_core::platform::kops::Group;
use terrakeel_core::render::in_cluster::{KUBECONFIG_VARIABLE, PROVIDERS_KUBECONFIG};
use terrakeel_core::spec::Effect;

use crate::capacity::Capacity;
use crate::platform::aws::account::verify_caller;
use crate::platform::aws::holders;
use crate::request::Request;
use crate::runner::{self, Platform};

pub type Context<'a> = runner::Context<'a, KopsOnAws>;
pub type Locked<'a> = runner::Locked<'a, KopsOnAws>;
pub type Outcome = runner::Outcome<KopsOnAws>;
pub type Step = runner::Step<KopsOnAws>;

pub struct KopsOnAws {
    pub cluster: Rc<Cluster>,
    pub aws: Rc<dyn Aws>,
    pub caller: Caller,
    /// What the state store holds, once that is known to be this output directory's cluster.
    pub stored: Option<Manifests>,
    /// The text of the manifests, once `infra/` has filled them in.
    pub manifests: Option<String>,
    /// Whether kops has found the cluster healthy since it last changed it.
    pub is_validated: bool,
    pub before_update: BeforeUpdate,
    /// It is exported on first use, and again after it has been cleared.
    pub admin: RefCell<Option<Kubeconfig>>,
    kops: OnceCell<Rc<dyn Kops>>,
}

/// What the cluster was like just before its manifests were last stored. It is empty if the API did not serve.
#[derive(Default)]
pub struct BeforeUpdate {
    /// The add-ons that are about to mark the nodes, each with the record of its installed version.
    pub addon_records: Vec<(&'static str, Value)>,
    /// The instances that were out of service, by Auto Scaling group.
    pub broken: BTreeMap<String, Vec<Instance>>,
    /// kops-controller's settings, if they are about to change.
    pub controller_settings: Option<Value>,
}

/// Checks the credentials and the account. With the API's address in the lock file, reading needs no tool.
pub fn connect<'a>(request: Request<'a>, cluster: &Cluster, identity: &Identity) -> Result<Context<'a>> {
    let aws = request.clients.aws(identity)?;
    let caller = aws.caller()?;
    verify_caller(&caller, cluster, &request.output)?;
    let platform = KopsOnAws {
        cluster: Rc::new(cluster.clone()),
        aws,
        caller,
        stored: None,
        manifests: None,
        is_validated: false,
        before_update: BeforeUpdate::default(),
        admin: RefCell::default(),
        kops: OnceCell::new(),
    };
    Ok(Context::new(request, platform))
}

/// Also checks the tools, so that none is found missing half-way.
pub fn start<'a>(request: Request<'a>, cluster: &Cluster) -> Result<Context<'a>> {
    request.console.phase("Checking credentials and tools");
    let cx = connect(request, cluster, &Identity::of(cluster))?;
    let (Program { name, version, .. }, kops) = (cx.program()?, cx.kops()?);
    cx.console.note(&format!("{name} {version} and kops {}, as {}", kops.version(), cx.platform.caller.arn));
    Ok(cx)
}

impl Context<'_> {
    pub fn kops(&self) -> Result<Rc<dyn Kops>> {
        let KopsOnAws { cluster, kops, .. } = &self.platform;
        let kops = if let Some(kops) = kops.get() {
            kops
        } else {
            let (name, region, store) = (cluster.name.clone(), cluster.region.clone(), self.platform.store());
            let location = Location { name, region, store, role: cluster.assume_role.clone() };
            let found = self.clients.kops(cluster.kubernetes.minor, location, &self.log)?;
            kops.get_or_init(|| found)
        };
        Ok(kops.with_image_digests(self.output.lock.pins.kops.as_ref().is_some_and(|pin| pin.image_digests)))
    }

    /// With a short-lived certificate. It takes kops, and the right to read the state store.
    pub fn admin_kubeconfig(&self) -> Result<Kubeconfig> {
        if let Some(admin) = &*self.platform.admin.borrow() {
            return Ok(admin.clone());
        }
        let admin = self.kops()?.admin_kubeconfig()?;
        self.platform.admin.replace(Some(admin.clone()));
        Ok(admin)
    }
}

impl KopsOnAws {
    /// The URL of the state store.
    pub fn store(&self) -> String {
        self.cluster.store.url(&self.caller.account)
    }

    /// Whether kops has created any Auto Scaling group yet.
    pub fn has_machines(&self) -> Result<bool> {
        Ok(!self.aws.scaling_groups(&self.cluster.name)?.is_empty())
    }
}

impl Platform for KopsOnAws {
    fn capacity(&self) -> Vec<Capacity> {
        let with_role = |group: &Group, role: &str| {
            let mut labels = group.labels.clone();
            labels.insert(format!("node-role.kubernetes.io/{role}"), String::new());
            Capacity::on_aws(&group.name, &labels, &group.instances)
        };
        let mut control_plane = with_role(&self.cluster.control_plane, "control-plane");
        (control_plane.min, control_plane.nodes.count) =
            (self.cluster.control_plane_count, self.cluster.control_plane_count);
        let key = "node-role.kubernetes.io/control-plane".to_owned();
        control_plane.nodes.taints.push(Taint { key, value: String::new(), effect: Effect::NoSchedule });
        self.cluster.pools.iter().map(|pool| with_role(pool, "node")).chain([control_plane]).collect()
    }

    fn account(&self) -> Option<&str> {
        Some(&self.caller.account)
    }

    fn explain_failure(&self, plan: &Plan, errors: &mut Diagnostics) {
        holders::explain_failure(Rc::clone(&self.aws), &self.cluster.name, &plan.changes, errors);
    }

    fn variables(&self) -> Vec<(&'static str, Value)> {
        vec![(KUBECONFIG_VARIABLE, PROVIDERS_KUBECONFIG.into())]
    }
}
