//! The `kubernetes/` root module.

use std::rc::Rc;

use terrakeel_clients::kubernetes::Probe;
use terrakeel_core::diagnostic::Result;
use terrakeel_core::platform::eks::render::kubernetes::AWS_AUTH;
use terrakeel_core::render::Root;

use super::context::{Context, Locked, Outcome};
use super::{addons, api, aws_auth, guards, karpenter, retagging};
use crate::guards::drain;
use crate::runner::StagePlan;
use crate::stages::in_cluster::{existing_namespaces, keeping_namespaces};
use crate::stages::workloads::restore_step;

pub fn prepare(cx: &mut Locked) -> Result<()> {
    api::wait(cx)?;
    addons::untaint(cx, Root::Kubernetes)
}

pub fn plan(cx: &mut Context) -> Result<Outcome> {
    let kubernetes = cx.platform.kubernetes()?;
    match kubernetes.probe()? {
        // Reading is enough for a plan, and Terraform says so if even that is not allowed.
        Probe::Admin | Probe::NotAdmin => {}
        probe => return Err(api::no_access(&cx.platform, &probe).into()),
    }
    let state = cx.state(Root::Kubernetes)?;
    addons::warn_of_tainted(cx, Root::Kubernetes)?;

    let mut existing = existing_namespaces(&*kubernetes, cx.platform.cluster.namespaces())?;
    // EKS creates aws-auth with the first managed pool.
    if cx.platform.cluster.writes_aws_auth()
        && kubernetes.config_map(aws_auth::NAMESPACE, aws_auth::NAME)?.is_some()
    {
        existing.push((AWS_AUTH.to_owned(), format!("{}/{}", aws_auth::NAMESPACE, aws_auth::NAME)));
    }
    existing.extend(addons::unrecorded(cx, Root::Kubernetes, &state)?);
    let imports = cx.import(Root::Kubernetes, &state, existing)?;
    let planned = Rc::new(keeping_namespaces(cx, &imports, |cx| {
        if cx.output.lock.pins.intermediate_versions.is_empty() {
            cx.plan(Root::Kubernetes, Rc::clone(&state))
        } else {
            cx.plan_repeatedly(Root::Kubernetes, Rc::clone(&state))
        }
    })?);

    let (drained, mut effects) = karpenter::drained_nodes(&*kubernetes, &planned.plan)?;
    effects.extend(retagging::describe(&planned.plan)?);
    let mut verdicts = vec![guards::aws_auth::check(cx, &planned.plan)?];
    verdicts.extend(drain::check(&cx.platform, &*kubernetes, &drained, &drained));
    let mut steps = vec![planned.apply_step(effects)];
    steps.splice(..0, restore_step(cx, kubernetes, Some(&planned))?);
    Ok(Outcome::Ready(StagePlan {
        verdicts,
        keep_alive: vec![Box::new(imports)],
        ..StagePlan::new(planned, steps)
    }))
}
