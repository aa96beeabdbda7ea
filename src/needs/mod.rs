//! What each component needs from the network and from IAM, and why.
//!
//! Firewall rules and policies are rendered from these tables and from nothing else.

mod endpoints;
mod flows;
pub mod gce;
mod iam;
mod karpenter;
pub mod kops;
mod load_balancer_controller;
mod permissions;
mod roles;

pub use endpoints::{GATEWAYS, endpoints};
pub use flows::flows;
pub use iam::{Grant, Role, Trust};
pub use roles::{AUTO_MODE_NODES, FARGATE, HYBRID_NODES, KARPENTER_NODES, roles};
