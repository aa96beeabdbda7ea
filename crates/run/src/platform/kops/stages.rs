//! What `up` and `down` do on kops, in order.

use terrakeel_core::diagnostic::Result;
use terrakeel_core::render::Root::{Infra, Kops, Kubernetes, State};

use super::context::{Context, KopsOnAws, Outcome};
use super::guards::{changes, ownership};
use super::{api, destroy, health, in_cluster, infra, pins, plan};
use crate::platform::aws::holders::Run;
use crate::platform::aws::{lost_pins, orphans};
use crate::runner::{Stage, StagePlan};
use crate::stages::{self, bucket, migrate, own_backend};

pub fn up() -> Vec<Stage<KopsOnAws>> {
    vec![
        Stage::check(None, api::refuse_unusable_access),
        Stage::plan(None, migrate::plan).when(migrate::includes_own_state),
        Stage::plan(State, plan_state_bucket).when(bucket::is_created_here),
        Stage::on_apply(State, bucket::move_own_state).when(bucket::is_created_here),
        Stage::plan(None, migrate::plan),
        Stage::plan(State, plan_state_store).when(|cx| !bucket::is_created_here(cx)),
        Stage::on_apply(Infra, migrate::record_backend),
        Stage::check(Infra, own_backend::verify),
        Stage::check(Infra, ownership::read_state_store),
        Stage::check(Infra, lost_pins::recover).unless_saved_plan(),
        Stage::on_apply(Infra, api::take_lease),
        Stage::check(Infra, pins::recover).unless_saved_plan(),
        Stage::check(Infra, changes::verify_template),
        Stage::check(Infra, pins::fill).unless_saved_plan(),
        Stage::on_apply(Infra, pins::record_creator).unless_saved_plan(),
        Stage::check(Infra, pins::verify_version),
        Stage::plan(Infra, infra::plan),
        Stage::plan(Kops, plan::plan),
        Stage::postponed_steps(),
        Stage::plan(Kubernetes, stages::in_cluster::defer_until_outputs_exist),
        Stage::on_apply(Kubernetes, |cx| api::wait(cx).map(drop)),
        Stage::plan(Kubernetes, in_cluster::plan),
        Stage::on_apply(Kubernetes, stages::in_cluster::remove_if_empty),
        Stage::verify(health::verify),
    ]
}

/// Another state store is refused before `state/` forgets the old one, if the state of `infra/` can be read by then.
fn plan_state_bucket(cx: &mut Context) -> Result<Outcome> {
    let outcome = bucket::plan(cx, ownership::verify_nothing_runs)?;
    let has_backend = matches!(outcome, Outcome::Ready(StagePlan { defers_next: None, .. }));
    if has_backend && cx.output.lock.applied.is_some() && !migrate::is_due(cx)? {
        ownership::refuse_other_store(cx)?;
    }
    Ok(outcome)
}

fn plan_state_store(cx: &mut Context) -> Result<Outcome> {
    ownership::refuse_other_store(cx)?;
    bucket::plan_store(cx)
}

/// `state/` stays.
pub fn down() -> Vec<Stage<KopsOnAws>> {
    vec![
        Stage::check(None, migrate::refuse_if_due),
        Stage::plan(None, destroy::verify_state),
        Stage::check(Kops, changes::verify_etcd_in_template),
        Stage::plan(Kops, destroy::delete_cluster),
        Stage::plan(None, stages::in_cluster::clear_state),
        Stage::plan(Infra, |cx| orphans::destroy_infra(cx, cx.platform.aws.clone(), Run::DownWithKops)),
    ]
}

#[cfg(test)]
mod tests {
    use terrakeel_core::cluster::Cluster;

    use crate::testing::cluster;

    #[test]
    fn iam_sign_in_is_refused_where_it_cannot_work() {
        let is_refused = |region: &str, admin_role: bool| {
            let spec = format!(
                "name: shop\nplatform: kops\nregion: {region}\nkubernetes: 1.36.4\nkops: {{adminRole: {admin_role}}}"
            );
            let Cluster::Kops(cluster) = cluster(&spec) else { unreachable!() };
            cluster.unusable_access().is_some()
        };
        assert!(is_refused("cn-north-1", true) && is_refused("eusc-de-east-1", true));
        assert!(!is_refused("cn-north-1", false) && !is_refused("us-gov-west-1", true));
    }
}
