//! The commands that every platform has, and the one place that chooses the platform for them.

use std::rc::Rc;

use terrakeel_clients::aws::{Identity, no_jump_host};
use terrakeel_clients::kubeconfig::Kubeconfig;
use terrakeel_clients::kubernetes::Kubernetes;
use terrakeel_core::cluster::Cluster;
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};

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
    refuse_modules(request.cluster)?;
    secrets::require(request.cluster)?;
    on_platform!(request, runner::plan, up)
}

/// The cluster is not verified if a saved plan left a root pending.
pub fn up(request: Request, saved: Option<SavedPlan>) -> Result<Option<Verified>> {
    refuse_modules(request.cluster)?;
    secrets::require(request.cluster)?;
    on_platform!(request, runner::up, up, saved)
}

/// Returns what outlives the cluster.
pub fn down(request: Request) -> Result<Vec<String>> {
    refuse_modules(request.cluster)?;
    on_platform!(request, runner::down, down)
}

fn refuse_modules(cluster: &Cluster) -> Result<()> {
    if !cluster.is_module() {
        return Ok(());
    }
    let message = "with `terraform.module`, your own root modules have the state, so terrakeel plans, applies and deletes nothing";
    let help = "run `terrakeel render --pin`, plan and apply in your root modules, and give each plan to `terrakeel audit`";
    Err(Diagnostic::error(Code::ModuleOutput, message, help).into())
}

/// Renders modules with the pins that only AWS can fill. For root modules, `plan` and `up` do that.
pub fn pin(request: Request) -> Result<()> {
    let Cluster::Eks(cluster) = request.cluster else { return Ok(()) };
    eks::fill_for_modules(&mut eks::connect(request, cluster, &Identity::of(cluster))?)
}

/// `smoke_image` asks for the smoke test too. This neither renders nor starts Terraform.
pub fn status(request: Request, identity: &Identity, smoke_image: Option<&str>) -> Result<Health> {
    match request.cluster {
        Cluster::Eks(cluster) => {
            let cx = eks::connect(request, cluster, identity)?;
            let mut health = eks::health::status(&cx.platform)?;
            if let Some(failure) = cx.platform.tunnel_failure() {
                health.unverified = failure;
            }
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

/// Opens a tunnel that lasts until terrakeel exits, and returns its URL.
pub fn tunnel(request: Request, identity: &Identity, port: Option<u16>) -> Result<String> {
    let cluster = match request.cluster {
        Cluster::Eks(cluster) if cluster.api.tunnel => cluster,
        _ => {
            let help = "on EKS, set `api.tunnel: true` and run `terrakeel up`";
            return Err(Diagnostic::error(Code::TunnelFailed, "this cluster has no tunnel", help).into());
        }
    };
    let eks = eks::connect(request, cluster, identity)?.platform;
    let tunnel =
        eks.aws.tunnel(&cluster.name, &eks.running()?.endpoint, port.unwrap_or(cluster.tunnel_port()))?;
    let tunnel = tunnel.ok_or_else(|| no_jump_host(&cluster.name))?;
    tunnel.prepare()?;
    Ok(tunnel.url)
}

/// `person` is only for kubeadm.
pub fn kubeconfig(
    request: Request,
    identity: &Identity,
    plugin: Plugin,
    person: Option<&Person>,
) -> Result<Kubeconfig> {
    match request.cluster {
        Cluster::Eks(cluster) => {
            let account = cluster.account.as_deref();
            let direct = eks::kubeconfig::look_up(request.clients, &cluster.name, account, identity, plugin)?;
            Ok(Kubeconfig { proxy: cluster.tunnel_url(), ..direct })
        }
        Cluster::Kops(cluster) => {
            kops::kubeconfig::for_user(&kops::connect(request, cluster, identity)?, identity, plugin)
        }
        Cluster::Kubeadm(cluster) => {
            kubeadm::kubeconfig::for_user(&mut kubeadm::connect(request, cluster), person)
        }
    }
}
