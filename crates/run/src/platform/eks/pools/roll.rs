//! Replacing a self-managed pool's outdated nodes.
//!
//! A new node is Ready before an old one is touched, so a change that keeps nodes from joining costs no
//! capacity. All progress is in AWS and Kubernetes, so the next run continues after any interruption.

use terrakeel_clients::aws::{Instance, ScalingGroup, Size};
use terrakeel_clients::kubernetes::{Kubernetes, Node};
use terrakeel_core::catalog::versions::Minor;
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};

use super::nodes::{drain_and_terminate, next_to_terminate, scaling_group};
use crate::impact::{Description, PoolNodes};
use crate::platform::aws::drain::node_of;
use crate::platform::eks::context::{Locked, Step};
use crate::platform::eks::{api, health};

pub fn outdated(group: &ScalingGroup) -> impl Iterator<Item = &Instance> {
    group.instances.iter().filter(|instance| instance.outdated && !instance.is_terminating)
}

pub fn step(name: String, nodes: PoolNodes) -> Step {
    let text = format!("Replace the outdated nodes of {name} one by one, each drained first");
    Step::new([Description::draining(text, [nodes])], move |cx| {
        cx.console.phase(&format!("Rolling {name}"));
        let kubernetes = api::wait(cx)?;
        loop {
            let group = scaling_group(&cx.platform, &name)?;
            if outdated(&group).next().is_none() {
                return Ok(());
            }
            replace_one(cx, &*kubernetes, &name, group.size)?;
        }
    })
}

/// `size` is the group's size before.
fn replace_one(cx: &Locked, kubernetes: &dyn Kubernetes, name: &str, size: Size) -> Result<()> {
    let (eks, desired) = (&cx.platform, size.desired + 1);
    eks.aws.resize_scaling_group(
        &cx.write_access()?,
        name,
        Size { min: size.min, desired, max: size.max.max(desired) },
    )?;

    let progress = cx.wait(|| {
        let (group, nodes) = (scaling_group(eks, name)?, kubernetes.nodes()?);
        let is_ready = |instance: &&Instance| {
            instance.in_service && node_of(instance, &nodes).is_some_and(|node| node.ready)
        };
        let ready = group.instances.iter().filter(|instance| !instance.outdated).filter(is_ready).count();
        let wanted = (group.size.desired as usize).saturating_sub(outdated(&group).count()).max(1);
        Ok((ready < wanted).then(|| format!("{ready} of {wanted} new nodes of {name} are Ready")))
    })?;
    if let Some(progress) = progress {
        let message = match eks.aws.last_scaling_failure(name)? {
            Some(failure) => format!("only {progress}: {failure}"),
            None => format!("only {progress}"),
        };
        let help = format!("the remaining old nodes were left running; {}", health::WHY_NODES_DO_NOT_JOIN);
        return Err(Diagnostic::error(Code::Unhealthy, message, help).into());
    }

    let (group, nodes) = (scaling_group(eks, name)?, kubernetes.nodes()?);
    verify_versions(&group, &nodes, eks.version(), eks.cluster.kubernetes)?;

    // It is chosen only now, since Auto Scaling chose the new node's zone. The last old one may have gone by itself.
    let old = next_to_terminate(&group, |instance| instance.outdated, &nodes);
    let has_extra = group.size.desired > size.desired;
    if let Some(instance) = old.or_else(|| next_to_terminate(&group, |_| has_extra, &nodes)) {
        drain_and_terminate(cx, kubernetes, instance)?;
    }
    let now = scaling_group(eks, name)?.size;
    if now.max != size.max && now.desired <= size.max {
        eks.aws.resize_scaling_group(&cx.write_access()?, name, Size { max: size.max, ..now })?;
    }
    Ok(())
}

/// The version in a custom AMI shows only once a node has started from it.
fn verify_versions(
    group: &ScalingGroup,
    nodes: &[Node],
    control_plane: Option<Minor>,
    spec: Minor,
) -> Result<()> {
    let versions = |outdated: bool| {
        let instances =
            group.instances.iter().filter(move |it| it.outdated == outdated && !it.is_terminating);
        instances.filter_map(|it| node_of(it, nodes).filter(|node| node.ready)?.minor())
    };
    // An old node that is too new came from an image that was refused here.
    let old = versions(true).filter(|old| Some(*old) <= control_plane).min();
    let fault = versions(false).find_map(|new| match (control_plane, old) {
        (Some(limit), _) if new > limit => {
            Some(format!("{new}, which is newer than the control plane's {limit}"))
        }
        // In a rollback, the spec's version is below the old nodes'.
        (_, Some(old)) if new < old.min(spec) => Some(format!("{new}, and a pool cannot go back from {old}")),
        _ => None,
    });
    let Some(fault) = fault else { return Ok(()) };
    let help =
        "the old nodes were left running; name an image for the cluster's version, and run `terrakeel up`";
    Err(Diagnostic::error(
        Code::ImpossibleChange,
        format!("the new nodes of {} run {fault}", group.name),
        help,
    )
    .into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_node_is_no_older_than_the_old_ones_and_no_newer_than_the_control_plane() {
        let is_accepted = |old: &str, new: &str| {
            let instance =
                |id: &str| Instance { id: id.to_owned(), outdated: id == "old", ..Instance::default() };
            let node = |(id, version): (&str, &str)| Node {
                instance_id: Some(id.to_owned()),
                version: format!("v{version}.0-eks-0a"),
                ready: true,
                ..Node::default()
            };
            let (size, instances) =
                (Size { min: 1, desired: 2, max: 2 }, ["old", "new"].map(instance).to_vec());
            let group = ScalingGroup { name: "g".to_owned(), size, instances };
            verify_versions(&group, &[("old", old), ("new", new)].map(node), Some(Minor(36)), Minor(36))
                .is_ok()
        };
        assert!(is_accepted("1.35", "1.35") && is_accepted("1.34", "1.36") && is_accepted("1.37", "1.36"));
        assert!(!is_accepted("1.36", "1.35") && !is_accepted("1.36", "1.37"));
    }
}
