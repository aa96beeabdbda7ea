//! What each component needs from the network and from IAM, and why.
//!
//! Firewall rules and policies are rendered from these tables and from nothing else.

mod flows;
pub mod gce;
mod iam;
pub mod kops;
mod load_balancer_controller;
mod roles;

pub use flows::flows;
pub use iam::{Grant, Role, Trust};
pub use roles::roles;
