//! What `up` and `down` do on EKS, in order.

use terrakeel_core::render::Root::{Infra, Kubernetes, State};

use super::context::Eks;
use super::guards::{admin, ownership};
use super::{addons, adoption, api, destroy, health, in_cluster, infra, interrupted, karpenter, pins};
use crate::platform::aws::holders::Run;
use crate::platform::aws::{lost_pins, orphans};
use crate::runner::Stage;
use crate::stages::{self, bucket, migrate, own_backend};

pub fn up() -> Vec<Stage<Eks>> {
    vec![
        Stage::on_apply(None, admin::refuse_lockout_at_creation),
        Stage::plan(None, migrate::plan).when(migrate::includes_own_state),
        Stage::plan(State, |cx| bucket::plan(cx, adoption::verify_ownership)),
        Stage::on_apply(State, bucket::move_own_state),
        Stage::plan(None, migrate::plan),
        Stage::on_apply(Infra, migrate::record_backend),
        Stage::check(Infra, own_backend::verify),
        Stage::check(Infra, |cx| ownership::verify_state(cx, adoption::verify_ownership)),
        Stage::check(Infra, lost_pins::recover).unless_saved_plan(),
        Stage::on_apply(Infra, interrupted::keep_cluster),
        Stage::on_apply(Infra, api::take_lease),
        Stage::on_apply(Infra, interrupted::wait_for_eks),
        Stage::on_apply(Infra, |cx| addons::untaint(cx, Infra)),
        Stage::check(Infra, pins::fill).unless_saved_plan(),
        Stage::plan(Infra, infra::plan),
        Stage::on_apply(Infra, adoption::finish),
        Stage::plan(Kubernetes, stages::in_cluster::defer_until_outputs_exist),
        Stage::on_apply(Kubernetes, in_cluster::prepare),
        Stage::plan(Kubernetes, in_cluster::plan),
        Stage::on_apply(Kubernetes, stages::in_cluster::remove_if_empty),
        Stage::postponed_steps(),
        Stage::verify(health::verify),
    ]
}

/// `state/` stays.
pub fn down() -> Vec<Stage<Eks>> {
    vec![
        Stage::check(None, migrate::refuse_if_due),
        Stage::plan(None, destroy::verify_state),
        Stage::on_apply(None, destroy::take_lease).when(destroy::uses_api),
        Stage::plan(Infra, destroy::retain_volumes).when(destroy::uses_api),
        Stage::plan(Infra, destroy::delete_load_balancers).when(destroy::uses_api),
        Stage::plan(Infra, karpenter::delete_nodes).when(destroy::uses_api),
        Stage::plan(Kubernetes, destroy::destroy_in_cluster).when(destroy::uses_api),
        Stage::plan(Infra, |cx| orphans::destroy_infra(cx, cx.platform.aws.clone(), Run::Down)),
        Stage::plan(None, stages::in_cluster::clear_state),
    ]
}
