//! Replacing a self-managed pool's outdated nodes.
//!
//! A new node is Ready before an old one is touched, so a change that keeps nodes from joining costs no
//! capacity. All progress is in AWS and Kubernetes, so the next run carries on after any interruption.

use super::nodes::{self, least_useful};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::engine::aws::{Instance, ScalingGroup, Size};
use crate::engine::kubernetes::Kubernetes;
use crate::run::aws::drain::node_of;
use crate::run::eks::{Session, health};
use crate::run::wait;

pub(super) fn outdated(group: &ScalingGroup) -> impl Iterator<Item = &Instance> {
    group.instances.iter().filter(|instance| instance.outdated && !instance.leaving)
}

pub fn roll(session: &mut Session) -> Result<()> {
    for group in session.target.aws.scaling_groups(&session.target.cluster.name)? {
        if session.target.own_groups.contains(&group.name) && outdated(&group).next().is_some() {
            session.console.phase(&format!("Rolling {}", group.name));
            let kubernetes = health::wait_for_api(session)?;
            while replace_one(session, &kubernetes, &group.name)? {}
        }
    }
    Ok(())
}

/// Returns whether there was a node to replace.
fn replace_one(session: &mut Session, kubernetes: &Kubernetes, name: &str) -> Result<bool> {
    let (aws, cluster) = (session.target.aws.clone(), &session.target.cluster.name);
    let group = nodes::group(&aws, cluster, name)?;
    let Some(old) = least_useful(outdated(&group), &kubernetes.nodes()?) else { return Ok(false) };
    let size = group.size;
    aws.resize_scaling_group(
        name,
        Size { min: size.min, desired: size.desired + 1, max: size.max.max(size.desired + 1) },
    )?;

    let obstacle = wait(session.console, session.options.timeout, || {
        let (group, nodes) = (nodes::group(&aws, cluster, name)?, kubernetes.nodes()?);
        let is_ready = |instance: &&Instance| {
            instance.in_service && node_of(instance, &nodes).is_some_and(|node| node.ready)
        };
        let ready = group.instances.iter().filter(|instance| !instance.outdated).filter(is_ready).count();
        let wanted = (group.size.desired as usize).saturating_sub(outdated(&group).count()).max(1);
        Ok((ready < wanted).then(|| format!("{ready} of {wanted} new nodes of {name} are Ready")))
    })?;
    if let Some(obstacle) = obstacle {
        let cause = aws.last_scaling_failure(name)?.map(|failure| format!(": {failure}")).unwrap_or_default();
        let help = format!("the remaining old nodes were left running; {}", health::WHY_NODES_DO_NOT_JOIN);
        return Err(Diagnostic::error(Code::Unhealthy, format!("only {obstacle}{cause}"), help).into());
    }

    nodes::retire(session, kubernetes, old)?;
    let now = nodes::group(&aws, cluster, name)?.size;
    if now.max != size.max && now.desired <= size.max {
        aws.resize_scaling_group(name, Size { max: size.max, ..now })?;
    }
    Ok(true)
}
