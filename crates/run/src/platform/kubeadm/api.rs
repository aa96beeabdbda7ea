//! Reaching the Kubernetes API as an admin, if need be through SSH.

use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use jiff::Timestamp;
use terrakeel_clients::ansible::Report;
use terrakeel_clients::kubeconfig::Kubeconfig;
use terrakeel_clients::kubernetes::{Kubernetes, Probe};
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::platform::kubeadm::{CONTROL_PLANE, Cluster, Host, Machines};
use terrakeel_core::render::Root;

use super::context::{Context, Outcome};
use super::{certificates, metallb};
use crate::platform::gce;
use crate::runner::Verdict;
use crate::stages::in_cluster;
use crate::stages::workloads::restore_step;

const API_RESTART: Duration = Duration::from_mins(1);

/// The error says why the API does not accept this run as an admin.
pub type Serving = std::result::Result<Api, String>;

pub struct Api {
    pub kubernetes: Rc<dyn Kubernetes>,
    /// If it leads through a tunnel, it works only while `kubernetes` exists.
    pub kubeconfig: Kubeconfig,
    /// Where users reach the API.
    pub endpoint: String,
}

impl Api {
    /// The API may still turn out to be unreachable.
    pub fn reach(cx: &mut Context) -> Result<Self> {
        // Where the API should be reachable, a tunnel would hide that the user's own kubeconfig does not work.
        match &cx.platform.cluster.machines {
            Machines::Hosts(hosts) if hosts.ssh.jump_host.is_none() => Self::direct(cx),
            _ => Self::direct_or_through_ssh(cx),
        }
    }

    /// Another run may be restarting the API server that the probe has just heard from.
    pub fn serving_after(cx: &mut Context, probe: &Report) -> Result<Serving> {
        if probe.has_api { Self::serving_soon(cx) } else { Self::serving(cx) }
    }

    /// Waits for as long as an API server takes to restart.
    pub fn serving_soon(cx: &mut Context) -> Result<Serving> {
        let deadline = Instant::now() + API_RESTART.min(cx.options.timeout);
        loop {
            let api = Self::serving(cx)?;
            if api.is_ok() || Instant::now() >= deadline {
                return Ok(api);
            }
            cx.console.waiting("the Kubernetes API");
            std::thread::sleep(Duration::from_secs(2));
        }
    }

    pub fn serving(cx: &mut Context) -> Result<Serving> {
        let api = match Self::direct_or_through_ssh(cx) {
            Ok(api) => api,
            Err(errors) if errors.iter().any(|error| error.code == Code::Interrupted) => return Err(errors),
            Err(errors) => {
                let causes: Vec<&str> = errors.iter().map(|error| error.message.as_str()).collect();
                return Ok(Err(causes.join("; ")));
            }
        };
        Ok(match api.kubernetes.probe()? {
            Probe::Admin => Ok(api),
            Probe::Unreachable(cause) => Err(format!("the API at {} does not answer: {cause}", api.endpoint)),
            Probe::NotAdmin | Probe::Unauthorized => {
                Err(format!("the API at {} does not accept the admin's kubeconfig", api.endpoint))
            }
        })
    }

    fn direct(cx: &mut Context) -> Result<Self> {
        let kubeconfig = admin_kubeconfig(cx)?;
        Ok(Self {
            kubernetes: cx.clients.kubernetes(&kubeconfig)?,
            endpoint: kubeconfig.server.clone(),
            kubeconfig,
        })
    }

    fn direct_or_through_ssh(cx: &mut Context) -> Result<Self> {
        let answers =
            |kubernetes: &dyn Kubernetes| Result::Ok(!matches!(kubernetes.probe()?, Probe::Unreachable(_)));
        let direct = Self::direct(cx)?;
        if answers(&*direct.kubernetes)? {
            return Ok(direct);
        }
        gce::ssh::require(cx)?;
        for destination in ssh_destinations(&cx.platform.cluster) {
            if let Ok((kubernetes, kubeconfig)) =
                cx.clients.ssh().tunnel(&cx.output.root(Root::Ansible), &destination, &direct.kubeconfig)
                && answers(&*kubernetes)?
            {
                let message =
                    format!("{} cannot be reached from here, so terrakeel goes through SSH", direct.endpoint);
                let help = "kubectl needs a route to it, an entry in `api.allow` if there is one, or a tunnel of its own";
                cx.console.warn(Diagnostic::warning(Code::KubernetesFailed, message, help));
                return Ok(Self { kubernetes, kubeconfig, ..direct });
            }
        }
        Ok(direct)
    }
}

/// With `--update`, moves the add-ons to the charts that this terrakeel has built in.
pub fn update_charts(cx: &mut Context) -> Result<()> {
    if !cx.options.update {
        return Ok(());
    }
    cx.output.lock.pins.unpin_versions();
    cx.render()
}

/// The `kubernetes/` root module, whose providers reach the API in the same way.
pub fn plan_in_cluster(cx: &mut Context) -> Result<Outcome> {
    if !cx.output.ca_certificate().exists() {
        return Ok(Outcome::Deferred("its cluster is created by ansible/"));
    }
    let api = Api::reach(cx)?;
    let existing = in_cluster::existing_namespaces(&*api.kubernetes, cx.platform.cluster.namespaces())?;
    let mut plan = in_cluster::plan(cx, &api.kubeconfig, existing)?;
    plan.verdicts
        .extend(plan.terraform.as_ref().map(|planned| Verdict::Losses(metallb::losses(&planned.plan))));
    let restore = restore_step(cx, Rc::clone(&api.kubernetes), plan.terraform.as_deref())?;
    plan.steps.splice(..0, restore);
    plan.keep_alive.push(Box::new(api));
    Ok(Outcome::Ready(plan))
}

/// The one in the output directory, which is fetched from a control plane node if it is missing or out of date.
pub(super) fn admin_kubeconfig(cx: &mut Context) -> Result<Kubeconfig> {
    let (path, ca) = (cx.output.kubeconfig(), cx.output.ca_certificate());
    if !ca.exists() {
        let message = format!("{} has no cluster: there is no ansible/ca.crt", cx.output.path.display());
        let help = "create it with `terrakeel up`; if it exists, restore that file from version control";
        return Err(Diagnostic::error(Code::ClusterNotFound, message, help).into());
    }
    // A teammate may have renewed the certificates, or created the cluster again.
    if let Ok(kubeconfig) = Kubeconfig::read(&path)
        && trusts(&kubeconfig, &ca)
        && certificates::expiry_of_user(&kubeconfig).is_none_or(|end| end > Timestamp::now())
    {
        return Ok(kubeconfig);
    }
    cx.console.phase("Fetching the kubeconfig");
    gce::ssh::require(cx)?;
    cx.ansible()?.fetch_kubeconfig()?;
    Kubeconfig::read(&path)
}

fn trusts(kubeconfig: &Kubeconfig, ca: &Path) -> bool {
    match (BASE64_STANDARD.decode(&kubeconfig.certificate_authority), fs_err::read_to_string(ca)) {
        (Ok(own), Ok(wanted)) => {
            String::from_utf8_lossy(&own).split_whitespace().eq(wanted.split_whitespace())
        }
        _ => false,
    }
}

/// The arguments of `ssh` for each control plane node.
fn ssh_destinations(cluster: &Cluster) -> Vec<Vec<String>> {
    let arguments = |host: &Host| {
        let user = host.login.user.iter().map(|user| format!("-l{user}"));
        user.chain(host.login.port.map(|port| format!("-p{port}"))).chain([host.address.clone()]).collect()
    };
    match &cluster.machines {
        Machines::Gce(_) => cluster.control_plane.nodes.iter().map(|name| vec![name.clone()]).collect(),
        Machines::Hosts(hosts) => {
            hosts.all.iter().filter(|host| host.group == CONTROL_PLANE).map(arguments).collect()
        }
    }
}
