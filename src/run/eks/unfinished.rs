//! What EKS went on to make after the run that asked for it had ended.

use super::Session;
use crate::cluster::POOL_LABEL;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::engine::aws::{LiveCluster, NodeGroup};
use crate::engine::terraform::{self, State, StateResource};
use crate::render::Root;
use crate::render::eks::CLUSTER;
use crate::run::wait;

const CREATING: &str = "CREATING";
const MANAGED: &str = "aws_eks_node_group";

/// The engine taints a cluster that it did not see to the end, and would replace it. Returns the state as it then is.
pub fn keep_cluster(session: &mut Session, infra: &terraform::Root, state: State) -> Result<State> {
    // One that the user tainted was complete, and so has an endpoint.
    let was_cut_off = |it: &StateResource| {
        it.address == CLUSTER && it.is_tainted && it.attributes["endpoint"].as_str().is_none_or(str::is_empty)
    };
    if session.target.live.is_none() || !state.resources().any(was_cut_off) {
        return Ok(state);
    }
    if session.is_preview() {
        let message = "an earlier run was cut off while EKS made the cluster, so this plan would replace it";
        let help = format!(
            "`up` keeps it; for a plan that does, run `{} -chdir={} untaint {CLUSTER}` once it is active",
            session.engine()?.name,
            session.folder.root(Root::Infra).display()
        );
        session.console.warn(Diagnostic::warning(Code::ProtectedResource, message, help).into());
        return Ok(state);
    }
    let (aws, name) = (&session.target.aws, &session.target.cluster.name);
    let mut live = None;
    let obstacle = wait(session.console, session.options.timeout, || {
        live = aws.cluster(name)?;
        Ok(live
            .as_ref()
            .filter(|live| live.status == CREATING)
            .map(|_| "the cluster that an earlier run began".to_owned()))
    })?;
    if let Some(obstacle) = obstacle {
        let help = "EKS finishes it by itself: run the command again, or allow more time with `--timeout`";
        return Err(Diagnostic::error(Code::Busy, format!("{obstacle} is not ready"), help).into());
    }
    session.target.live = live;
    if !session.target.live.as_ref().is_some_and(LiveCluster::is_serving) {
        return Ok(state);
    }
    infra.untaint(CLUSTER)?;
    session.console.note("Keeping the cluster that an earlier run began");
    infra.state()
}

/// A managed group's name ends in a number, so nothing would keep the engine from making a second one.
/// Returns the address and id of each that its pool can have, and warns of the others.
pub fn unrecorded_groups(session: &mut Session, state: &State) -> Result<Vec<(String, String)>> {
    let cluster = session.target.cluster;
    let recorded = || state.resources().filter(|resource| resource.kind == MANAGED);
    let is_unrecorded = |group: &NodeGroup| {
        group.labels.contains_key(POOL_LABEL)
            && group.status != "DELETING"
            && !recorded().any(|it| it.attributes["id"] == format!("{}:{}", cluster.name, group.name))
    };
    let mut claims: Vec<(String, String)> = Vec::new();
    for group in session.target.aws.node_groups(&cluster.name)?.into_iter().filter(is_unrecorded) {
        let pool = cluster
            .pools
            .iter()
            .find(|pool| pool.managed && Some(&pool.name) == group.labels.get(POOL_LABEL));
        let address =
            pool.filter(|_| group.status != "CREATE_FAILED").map(|pool| format!("{MANAGED}.{}", pool.stem));
        let is_free = |address: &String| {
            !recorded().any(|it| it.address == *address) && !claims.iter().any(|(taken, _)| taken == address)
        };
        if let Some(address) = address.filter(is_free) {
            claims.push((address, format!("{}:{}", cluster.name, group.name)));
            continue;
        }
        let message =
            format!("node group {} is not in the state, so it is never changed or deleted", group.name);
        let help = format!(
            "if a killed run left it, run `aws eks delete-nodegroup --cluster-name {} --nodegroup-name {}`",
            cluster.name, group.name
        );
        session.console.warn(Diagnostic::warning(Code::StrayNode, message, help).into());
    }
    Ok(claims)
}
