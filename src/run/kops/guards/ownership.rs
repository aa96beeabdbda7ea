//! kops finds a cluster by its name alone, and would change or delete anyone's.

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::engine::kops::Manifests;
use crate::engine::terraform::State;
use crate::render::Root;
use crate::render::kops::{OWNER, OWNER_ANNOTATION, STORE};
use crate::run::kops::Session;

/// What the state store holds, which must be this folder's cluster or nothing.
pub fn stored(session: &Session, infra: &State) -> Result<Option<Manifests>> {
    let kops = session.kops()?;
    let stored = match kops.stored() {
        Err(_) if is_store_yet_to_be_made(session)? => None,
        found => found?,
    };
    let Some(stored) = stored else { return verify_nothing_runs(session).map(|()| None) };
    let owner = &stored.cluster["metadata"]["annotations"][OWNER_ANNOTATION];
    if owner.is_string() && infra.resources().any(|it| it.address == OWNER && it.attributes["id"] == *owner) {
        return Ok(Some(stored));
    }
    let message = format!(
        "{} has a cluster {}, and this folder did not create it",
        kops.store(),
        session.target.cluster.name
    );
    let help = "for a new cluster, choose another `name`; for this one, restore its Terraform state, or `state` in the spec";
    Err(Diagnostic::error(Code::UnmanagedCluster, message, help).into())
}

/// For a name that the state store does not have. kops would take over whatever has its tags.
pub fn verify_nothing_runs(session: &Session) -> Result<()> {
    let cluster = session.target.cluster;
    let Some(group) = session.target.aws.scaling_groups(&cluster.name)?.pop() else { return Ok(()) };
    let message = format!(
        "a cluster {} runs in {} (see Auto Scaling group {}), and this folder's state store does not have it",
        cluster.name, cluster.region, group.name
    );
    let help = "for a new cluster, choose another `name`; for this one, restore `kops.stateStore` and `state` in the spec";
    Err(Diagnostic::error(Code::UnmanagedCluster, message, help).into())
}

fn is_store_yet_to_be_made(session: &Session) -> Result<bool> {
    if !session.target.cluster.store.create {
        return Ok(false);
    }
    let state = session.terraform(Root::State)?.open()?.unwrap_or_default();
    Ok(!state.resources().any(|resource| resource.address == STORE))
}
