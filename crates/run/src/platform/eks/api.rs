//! Reaching the Kubernetes API as an admin, and taking the Lease there.

use std::rc::Rc;
use std::time::Duration;

use terrakeel_clients::kubernetes::{Kubernetes, Probe};
use terrakeel_clients::terraform::State;
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::render::Root;

use super::context::{Eks, Locked};
use crate::resources::{EksCluster, stored};

/// A new access entry takes seconds to count, and a new endpoint a few minutes to resolve.
const TIMEOUT: Duration = Duration::from_mins(5);

/// Comes before the plan, which nobody else may then outdate.
pub fn take_lease(cx: &mut Locked) -> Result<()> {
    if !cx.platform.is_serving() {
        return Ok(());
    }
    let kubernetes = cx.platform.kubernetes()?;
    match kubernetes.probe()? {
        Probe::Admin => cx.take_lease(&*kubernetes),
        _ if has_no_admin_yet(&*cx.state(Root::Infra)?)? => Ok(()),
        probe => {
            let Diagnostic { message, help, .. } = no_access(&cx.platform, &probe);
            cx.continue_without_lease(&format!("{message} ({help})"))
        }
    }
}

/// Whether a first `up` stopped between the cluster and its access entries. Nobody can hold the Lease then.
pub fn has_no_admin_yet(infra: &State) -> Result<bool> {
    let admits_creator = |cluster: &EksCluster| {
        let access = &cluster.access_config;
        access.bootstrap_cluster_creator_admin_permissions
            || access.authentication_mode.contains("CONFIG_MAP")
    };
    Ok(!infra.is_empty()
        && !stored(infra)?.iter().any(admits_creator)
        && !infra.resources().any(|resource| resource.kind == "aws_eks_access_policy_association"))
}

/// Returns once the API accepts the caller as an admin. A run that has no Lease yet then takes it.
pub fn wait(cx: &mut Locked) -> Result<Rc<dyn Kubernetes>> {
    let kubernetes = cx.platform.kubernetes()?;
    let mut probe = Probe::Admin;
    cx.console.wait(cx.options.timeout.min(TIMEOUT), || {
        probe = kubernetes.probe()?;
        Ok((probe != Probe::Admin).then(|| "the Kubernetes API".to_owned()))
    })?;
    if probe != Probe::Admin {
        return Err(no_access(&cx.platform, &probe).into());
    }
    cx.take_lease(&*kubernetes)?;
    Ok(kubernetes)
}

pub fn no_access(eks: &Eks, probe: &Probe) -> Diagnostic {
    let Probe::Unreachable(cause) = probe else {
        let message = format!("the Kubernetes API does not accept {} as an admin", eks.caller.arn);
        let help = "use the credentials of an admin under `access`, or of the creator";
        return Diagnostic::error(Code::CallerLockedOut, message, help);
    };
    if let Some(failure) = eks.tunnel_failure().into_iter().flatten().next() {
        return failure;
    }
    let help = match &eks.live {
        Some(live) if live.public_access => {
            format!(
                "it admits {}; add this machine's public address to `api.allow`",
                live.public_cidrs.join(", ")
            )
        }
        _ if eks.cluster.api.tunnel => "check that the jump host is running; if it is gone, `up` creates it".to_owned(),
        _ => "it is private: set `api.tunnel`, or run this from inside the VPC, or from a connected CIDR that is in `api.allow`"
            .to_owned(),
    };
    Diagnostic::error(Code::KubernetesFailed, format!("the Kubernetes API cannot be reached: {cause}"), help)
}
