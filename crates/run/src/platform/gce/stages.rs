//! What `up` and `down` do on Compute Engine, in order.

use terrakeel_core::render::Root::{Ansible, Infra, State};

use super::{destroy, infra, ownership, pins, ssh};
use crate::platform::hosts;
use crate::platform::kubeadm::Kubeadm;
use crate::runner::Stage;
use crate::stages::{bucket, in_cluster, migrate, own_backend};

/// Once the machines exist, they are hosts like any others.
pub fn up() -> Vec<Stage<Kubeadm>> {
    machines().into_iter().chain(hosts::up()).collect()
}

pub fn machines() -> Vec<Stage<Kubeadm>> {
    vec![
        Stage::plan(None, migrate::plan).when(migrate::includes_own_state),
        Stage::plan(State, |cx| bucket::plan(cx, ownership::verify)),
        Stage::on_apply(State, bucket::move_own_state),
        Stage::plan(None, migrate::plan),
        Stage::on_apply(Infra, migrate::record_backend),
        Stage::check(Infra, own_backend::verify),
        Stage::check(Infra, |cx| ownership::verify(cx, &*cx.state(Infra)?)),
        Stage::check(Infra, pins::follow_instances).unless_saved_plan(),
        Stage::plan(Infra, infra::plan),
        Stage::on_apply(Ansible, |cx| ssh::create_key(cx, false)),
        Stage::plan(Ansible, ssh::prepare),
    ]
}

/// `state/` stays.
pub fn down() -> Vec<Stage<Kubeadm>> {
    vec![
        Stage::check(None, migrate::refuse_if_due),
        Stage::plan(None, destroy::verify_state),
        Stage::plan(Infra, destroy::destroy_infra),
        Stage::plan(None, in_cluster::clear_state),
    ]
}
