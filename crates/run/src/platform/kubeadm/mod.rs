//! What `hosts` and `gce` share: a cluster that the playbooks form with kubeadm.

mod api;
pub mod backups;
pub mod certificates;
mod context;
pub mod health;
pub mod kubeconfig;
pub mod lease;
mod metallb;
pub mod playbooks;
pub mod volumes;

pub use api::{Api, plan_in_cluster, update_charts};
pub use context::{Context, Kubeadm, Locked, Outcome, Step, connect, start};
