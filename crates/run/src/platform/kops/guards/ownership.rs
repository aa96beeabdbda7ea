//! kops finds a cluster by its name alone, and would change or delete anyone's.

use terrakeel_clients::kops::Manifests;
use terrakeel_clients::terraform::State;
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::platform::aws::Arn;
use terrakeel_core::platform::kops::render::{MANIFESTS, OWNER, OWNER_ANNOTATION, STORE};
use terrakeel_core::render::Root;

use crate::platform::aws::account;
use crate::platform::kops::context::Context;

/// Reads what the state store holds, which must be this output directory's cluster or nothing.
pub fn read_state_store(cx: &mut Context) -> Result<()> {
    let infra = cx.state(Root::Infra)?;
    account::verify_state(cx.cluster, &cx.platform.caller, &infra)?;
    refuse_other_store(cx)?;
    cx.platform.stored = stored(cx, &infra)?;
    Ok(())
}

/// Refuses a spec that names another state store than the running cluster's, unless the cluster was copied there.
pub fn refuse_other_store(cx: &Context) -> Result<()> {
    let (name, wanted) = (&cx.platform.cluster.name, cx.platform.store());
    let applied = cx.state_if_any(Root::Infra)?.and_then(|infra| applied_store(&infra, name));
    let Some(applied) = applied.filter(|applied| *applied != wanted) else { return Ok(()) };
    if !cx.platform.has_machines()? {
        return Ok(());
    }
    match cx.kops()?.stored() {
        Ok(Some(_)) => return Ok(()),
        Err(errors) if errors.iter().any(|it| it.code != Code::KopsFailed) => return Err(errors),
        // kops fails if the bucket does not exist.
        Ok(None) | Err(_) => {}
    }
    let message = format!("the state store of {name} is {applied}, and cannot change to {wanted}");
    let help =
        "restore `kops.stateStore` and `state` in the spec: the cluster's machines boot from that store";
    Err(Diagnostic::error(Code::ImpossibleChange, message, help).into())
}

/// `None` if the last apply left no valid manifests. `verify_nothing_runs` then still refuses another store.
fn applied_store(infra: &State, name: &str) -> Option<String> {
    let manifests = Manifests::parse(infra.output(MANIFESTS).as_str()?).ok()?;
    Some(manifests.cluster["spec"]["configBase"].as_str()?.strip_suffix(&format!("/{name}"))?.to_owned())
}

fn stored(cx: &Context, infra: &State) -> Result<Option<Manifests>> {
    let stored = match cx.kops()?.stored() {
        Err(errors)
            if errors.iter().all(|it| it.code == Code::KopsFailed) && is_store_yet_to_be_created(cx)? =>
        {
            None
        }
        found => found?,
    };
    let Some(stored) = stored else { return verify_nothing_runs(cx, infra).map(|()| None) };
    verify_place(&stored, &cx.platform.cluster.region, &cx.platform.caller.account)?;
    let owner = &stored.cluster["metadata"]["annotations"][OWNER_ANNOTATION];
    if owner.is_string() && infra.resources().any(|it| it.address == OWNER && it.attributes["id"] == *owner) {
        return Ok(Some(stored));
    }
    let message = format!(
        "{} has a cluster {}, and this output directory did not create it",
        cx.platform.store(),
        cx.platform.cluster.name
    );
    let help = "for a new cluster, choose another `name`; for this one, restore its Terraform state, or `state` in the spec";
    Err(Diagnostic::error(Code::UnmanagedCluster, message, help).into())
}

/// A bucket can be read from any region or account, and kops acts in the region of the stored subnets.
fn verify_place(stored: &Manifests, region: &str, account: &str) -> Result<()> {
    let name = Manifests::name_of(&stored.cluster);
    let subnets = stored.cluster["spec"]["subnets"].as_array().into_iter().flatten();
    let zones: Vec<&str> = subnets.filter_map(|subnet| subnet["zone"].as_str()).collect();
    let is_in_region = |zone: &&str| {
        zone.strip_prefix(region).is_some_and(|rest| !rest.starts_with(|it: char| it.is_ascii_digit()))
    };
    if zones.is_empty() || !zones.iter().all(is_in_region) {
        let message = format!(
            "kops's state store has {name} in zones [{}], and the spec's region is {region}",
            zones.join(", ")
        );
        let help = "restore `region`; for a new cluster, choose another `name` or `kops.stateStore`";
        return Err(Diagnostic::error(Code::StateMismatch, message, help).into());
    }
    let profiles =
        stored.groups.iter().filter_map(|group| Arn::parse(group["spec"]["iam"]["profile"].as_str()?));
    let accounts: Vec<&str> = profiles.map(|arn| arn.account).collect();
    if let Some(other) = accounts.first().filter(|_| !accounts.contains(&account)) {
        let message = format!(
            "kops's state store has {name} in account {other}, and these credentials are for {account}"
        );
        let help = format!(
            "use credentials for {other}; for a new cluster, choose another `name` or `kops.stateStore`"
        );
        return Err(Diagnostic::error(Code::WrongAccount, message, help).into());
    }
    Ok(())
}

/// For a name that the state store does not have. kops would take over whatever has its tags.
pub fn verify_nothing_runs(cx: &Context, _: &State) -> Result<()> {
    let cluster = &cx.platform.cluster;
    let Some(group) = cx.platform.aws.scaling_groups(&cluster.name)?.pop() else { return Ok(()) };
    let message = format!(
        "a cluster {} runs in {} (see Auto Scaling group {}), and this output directory's state store does not have it",
        cluster.name, cluster.region, group.name
    );
    let help = "for a new cluster, choose another `name`; for this one, restore `kops.stateStore` and `state` in the spec";
    Err(Diagnostic::error(Code::UnmanagedCluster, message, help).into())
}

fn is_store_yet_to_be_created(cx: &Context) -> Result<bool> {
    if !cx.platform.cluster.store.create {
        return Ok(false);
    }
    Ok(cx
        .state_if_any(Root::State)?
        .is_none_or(|state| state.resources().all(|resource| resource.address != STORE)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::codes;

    #[test]
    fn a_stored_cluster_in_another_region_or_account_is_refused() {
        let group = json!({"spec": {"iam": {"profile": "arn:aws:iam::123456789012:instance-profile/nodes"}}});
        let stored = Manifests {
            cluster: json!({"spec": {"subnets": [{"zone": "ap-northeast-1a"}]}}),
            groups: vec![group],
        };
        let refusal = |region, account| verify_place(&stored, region, account).err().map(|it| codes(&it));
        assert_eq!(refusal("ap-northeast-1", "123456789012"), None);
        assert_eq!(refusal("ap-northeast-2", "123456789012"), Some(vec![Code::StateMismatch]));
        assert_eq!(refusal("ap-northeast-1", "210987654321"), Some(vec![Code::WrongAccount]));
    }
}
