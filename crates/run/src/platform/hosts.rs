//! What `up` and `down` do on the user's own hosts, in order.

use terrakeel_core::render::Root::{Ansible, Kubernetes};

use super::kubeadm::{self, Kubeadm, health, playbooks};
use crate::runner::Stage;
use crate::stages::in_cluster;

pub fn up() -> Vec<Stage<Kubeadm>> {
    vec![
        Stage::plan(Ansible, playbooks::plan_up),
        Stage::check(Kubernetes, kubeadm::update_charts).unless_saved_plan(),
        Stage::plan(Kubernetes, in_cluster::defer_until_outputs_exist),
        Stage::plan(Kubernetes, kubeadm::plan_in_cluster),
        Stage::on_apply(Kubernetes, in_cluster::remove_if_empty),
        Stage::verify(health::verify),
    ]
}

pub fn down() -> Vec<Stage<Kubeadm>> {
    vec![Stage::plan(Ansible, playbooks::plan_down), Stage::plan(None, in_cluster::clear_state)]
}
