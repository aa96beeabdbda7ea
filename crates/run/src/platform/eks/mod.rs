//! Amazon EKS.

mod addons;
pub mod adoption;
mod api;
mod aws_auth;
mod context;
mod destroy;
mod guards;
pub mod health;
mod in_cluster;
mod infra;
mod interrupted;
mod karpenter;
pub mod kubeconfig;
mod log_groups;
mod pins;
mod pools;
mod retagging;
mod rollback;
mod stages;
mod unmanaged;
mod upgrade;
mod version_step;
mod webhooks;

pub use context::{Locked, connect, not_found, start};
pub use pins::fill_for_modules;
pub use stages::{down, up};
