//! The user's kubeconfig, which signs in through IAM wherever that works.

use std::path::PathBuf;
use std::rc::Rc;

use terrakeel_clients::aws::Identity;
use terrakeel_clients::kops::ADMIN_HOURS;
use terrakeel_clients::kubeconfig::Kubeconfig;
use terrakeel_clients::kubernetes::{Endpoint, Kubernetes, Probe};
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::platform::aws::same_principal;
use terrakeel_core::platform::kops::requirements::ADMIN;

use super::context::{Context, KopsOnAws};
use crate::platform::aws::plugin::Plugin;

/// Records the API's address in the lock file, and writes the output directory's kubeconfig.
pub fn write(cx: &mut Context) -> Result<PathBuf> {
    let (admin, path) = (cx.admin_kubeconfig()?, cx.output.kubeconfig());
    if let Some(applied) = &mut cx.output.lock.applied {
        applied.api = Some(admin.clone().into());
    }
    cx.render()?;
    if let Some(identity) = mapped_identity(cx, &Identity::of(&cx.platform.cluster)) {
        with_plugin(&cx.platform, admin.into(), &identity, Plugin::Terrakeel).write(&path)?;
    } else {
        note_certificate(cx);
        admin.write(&path)?;
    }
    Ok(path)
}

/// With IAM sign-in it holds no secret, and with the lock file at hand needs neither kops nor the state store.
pub fn for_user(cx: &Context, identity: &Identity, plugin: Plugin) -> Result<Kubeconfig> {
    let KopsOnAws { cluster, caller, .. } = &cx.platform;
    if !cluster.has_iam_sign_in() {
        if !is_that_of_kops(cx, identity) || matches!(plugin, Plugin::AwsCli) {
            let message = "in this region the kubeconfig holds a certificate, which kops issues with the environment's credentials";
            let help = "leave out `--role`, `--profile` and `--aws-cli`, and set AWS_PROFILE if you need to";
            return Err(Diagnostic::error(Code::Usage, message, help).into());
        }
        let admin = cx.admin_kubeconfig()?;
        note_certificate(cx);
        return Ok(Kubeconfig { name: context_name(&cx.platform), ..admin });
    }
    let (endpoint, mapped) = (endpoint(cx)?, mapped_identity(cx, identity));
    if mapped.is_none() && cluster.members.iter().all(|member| member.principal.literal().is_some()) {
        let message =
            format!("{} is not under `access`, so the cluster will refuse this kubeconfig", caller.arn);
        let help = "have an admin add it and run `terrakeel up`, or name a role that is listed with `--role`";
        cx.console.warn(Diagnostic::warning(Code::CallerLockedOut, message, help));
    }
    Ok(with_plugin(&cx.platform, endpoint, mapped.as_ref().unwrap_or(identity), plugin))
}

/// For `status`: through IAM or, failing that, through the state store. Also returns the API's address.
pub fn sign_in(cx: &Context, identity: &Identity) -> Result<(Rc<dyn Kubernetes>, String)> {
    let endpoint = endpoint(cx)?;
    let aws = match mapped_identity(cx, identity) {
        Some(in_admin_role) if in_admin_role.role != identity.role => cx.clients.aws(&in_admin_role)?,
        _ => Rc::clone(&cx.platform.aws),
    };
    let through_iam = aws.kubernetes(cx.cluster.name(), &endpoint)?;
    // If kops cannot help either, the health check reports why IAM failed.
    if is_that_of_kops(cx, identity)
        && matches!(through_iam.probe(), Ok(Probe::Unauthorized) | Err(_))
        && let Ok(admin) = cx.admin_kubeconfig()
    {
        return Ok((cx.clients.kubernetes(&admin)?, endpoint.server));
    }
    Ok((through_iam, endpoint.server))
}

/// kops acts as the spec says, and not as an identity that a flag asks for.
fn is_that_of_kops(cx: &Context, identity: &Identity) -> bool {
    identity.role == cx.platform.cluster.assume_role && identity.profile.is_none()
}

fn note_certificate(cx: &Context) {
    let cause = if cx.platform.cluster.has_iam_sign_in() {
        "You are not under `access`"
    } else {
        "IAM sign-in does not work in this region"
    };
    cx.console
        .note(&format!("{cause}, so the kubeconfig has an admin's certificate for {ADMIN_HOURS} hours"));
}

/// How the caller signs in: as they are, or in the admin role. `None` if the spec gives them no access.
fn mapped_identity(cx: &Context, identity: &Identity) -> Option<Identity> {
    let KopsOnAws { cluster, caller, .. } = &cx.platform;
    if !cluster.has_iam_sign_in() {
        return None;
    }
    let role = admin_role(&cx.platform);
    let members = cluster.members.iter().filter_map(|member| member.principal.literal());
    let mut listed = members.chain(cx.output.lock.pins.creator.as_deref()).chain(role.as_deref());
    if listed.any(|arn| same_principal(arn, &caller.arn)) {
        Some(identity.clone())
    } else if role.is_some() && identity.role.is_none() {
        Some(Identity { role, ..identity.clone() })
    } else {
        None
    }
}

/// The ARN of the role that `kops.adminRole` creates.
pub fn admin_role(KopsOnAws { cluster, caller, .. }: &KopsOnAws) -> Option<String> {
    let (path, name) = (cluster.iam.path.as_deref().unwrap_or("/"), cluster.iam_name(ADMIN));
    cluster
        .admin_role
        .then(|| format!("arn:{}:iam::{}:role{path}{name}", cluster.partition(), caller.account))
}

fn endpoint(cx: &Context) -> Result<Endpoint> {
    if let Some(recorded) = cx.output.lock.applied.as_ref().and_then(|applied| applied.api.clone()) {
        return Ok(recorded);
    }
    cx.admin_kubeconfig().map(Endpoint::from).map_err(|errors| {
        let cause = errors.iter().next().map_or("", |error| error.message.as_str());
        let message = format!("terrakeel.lock does not say where the cluster is, and kops cannot tell: {cause}");
        let help = "create the cluster with `terrakeel up`; if it exists, get that file from whoever did, since it must be committed";
        Diagnostic::error(Code::ClusterNotFound, message, help).into()
    })
}

fn with_plugin(platform: &KopsOnAws, endpoint: Endpoint, identity: &Identity, plugin: Plugin) -> Kubeconfig {
    endpoint.kubeconfig(
        context_name(platform),
        plugin.user(&platform.cluster.name, &platform.cluster.region, identity),
    )
}

/// kops calls its own entries by the bare name, and replaces them at will.
fn context_name(KopsOnAws { cluster, caller, .. }: &KopsOnAws) -> String {
    format!("{}@{}.{}", cluster.name, caller.account, cluster.region)
}
