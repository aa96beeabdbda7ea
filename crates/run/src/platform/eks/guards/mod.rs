//! What must never happen to an EKS cluster. Guards judge the plan and not the spec, so they also hold for hand edits.

pub mod admin;
pub mod aws_auth;
pub mod impossible;
pub mod insights;
pub mod network;
pub mod ownership;
pub mod upgrade;
pub mod versions;
