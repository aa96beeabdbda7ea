//! The commands that every platform has, and the one place that chooses the platform for them.

use std::rc::Rc;

use terrakeel_clients::aws::Identity;
use terrakeel_clients::kubeconfig::Kubeconfig;
use terrakeel_clients::kubernetes::Kubernetes;
use terrakeel_core::cluster::Cluster;
use terrakeel_core::diagnostic::{Diagnostics, Result};

use crate::platform::aws::plugin::Plugin;
use crate::platform::kubeadm::kubeconfig::Person;
use crate::platform::{eks, gce, hosts, kops, kubeadm};
use crate::request::Request;
use crate::runner::{self, Context, Platform, SavedPlan, Verified};
use crate::secrets;
use crate::status::workloads::Expected;
use crate::status::{Health, drift, smoke, unmanaged};

/// Calls a function of the runner with the platform's context and one of its lists of stages.
macro_rules! on_platform {
    ($request:ident, $run:path, $stages:ident $(, $argument:expr)?) => {
        match $request.cluster {
            Cluster::Eks(cluster) => $run(eks::start($request, cluster)?, &eks::$stages() $(, $argument)?),
            Cluster::Kops(cluster) => $run(kops::start($request, cluster)?, &kops::$stages() $(, $argument)?),
            Cluster::Kubeadm(cluster) => {
                let stages = if cluster.gce().is_some() { gce::$stages() } else { hosts::$stages() };
                $run(kubeadm::start($request, cluster)?, &stages $(, $argument)?)
            }
        }
    };
}

pub fn plan(request: Request) -> Result<SavedPlan> {
    secrets::require(request.cluster)?;
    on_platform!(request, runner::plan, up)
}

/// The cluster is not verified if a saved plan left a root pending.
pub fn up(request: Request, saved: Option<SavedPlan>) -> Result<Option<Verified>> {
    secrets::require(request.cluster)?;
    on_platform!(request, runner::up, up, saved)
}

/// Returns what outlives the cluster.
pub fn down(request: Request) -> Result<Vec<String>> {
    on_platform!(request, runner::down, down)
}

/// `smoke_image` asks for the smoke test too. This neither renders nor starts Terraform.
pub fn status(request: Request, identity: &Identity, smoke_image: Option<&str>) -> Result<Health> {
    match request.cluster {
        Cluster::Eks(cluster) => {
            let cx = eks::connect(request, cluster, identity)?;
            let health = eks::health::status(&cx.platform)?;
            complete(&cx, health, cx.cluster, &cx.platform.kubernetes()?, smoke_image)
        }
        Cluster::Kops(cluster) => {
            let cx = kops::connect(request, cluster, identity)?;
            let (kubernetes, endpoint) = kops::kubeconfig::sign_in(&cx, identity)?;
            let health = kops::health::status(&cx, &*kubernetes, &endpoint)?;
            complete(&cx, health, cx.cluster, &kubernetes, smoke_image)
        }
        Cluster::Kubeadm(cluster) => {
            let mut cx = kubeadm::connect(request, cluster);
            let api = kubeadm::Api::reach(&mut cx)?;
            cx.console.warn(kubeadm::certificates::warnings(&api.kubeconfig));
            let mut health = kubeadm::health::observe(&api, cluster)?;
            let admins =
                unmanaged::bound_admins(&*api.kubernetes, &Expected::releases_of(cx.cluster).releases);
            unmanaged::report(&mut health, vec![admins], gce::unmanaged::open_ports(&cx));
            let named = kubeadm::health::with_node_names(&*api.kubernetes, cluster)?;
            health.warnings.append(kubeadm::backups::warnings(&*api.kubernetes, &named)?);
            complete(&cx, health, &Cluster::Kubeadm(Box::new(named)), &api.kubernetes, smoke_image)
        }
    }
}

/// Adds what is the same on every platform. `expected` has the names that the nodes go by.
fn complete<P: Platform>(
    cx: &Context<P>,
    mut health: Health,
    expected: &Cluster,
    kubernetes: &Rc<dyn Kubernetes>,
    smoke_image: Option<&str>,
) -> Result<Health> {
    drift::warn(&mut health, expected);
    health.warnings.append(Diagnostics::from_iter(drift::outdated_output(cx.cluster, &cx.output)));
    if let Some(image) = smoke_image
        && !health.unverified.has_errors()
    {
        health.smoke = smoke::run(&**kubernetes, image, cx.options.timeout, &cx.console)?;
    }
    Ok(health)
}

/// `person` is only for kubeadm.
pub fn kubeconfig(
    request: Request,
    identity: &Identity,
    plugin: Plugin,
    person: Option<&Person>,
) -> Result<Kubeconfig> {
    match request.cluster {
        Cluster::Eks(cluster) => eks::kubeconfig::look_up(
            request.clients,
            &cluster.name,
            cluster.account.as_deref(),
            identity,
            plugin,
        ),
        Cluster::Kops(cluster) => {
            kops::kubeconfig::for_user(&kops::connect(request, cluster, identity)?, identity, plugin)
        }
        Cluster::Kubeadm(cluster) => {
            kubeadm::kubeconfig::for_user(&mut kubeadm::connect(request, cluster), person)
        }
    }
}
