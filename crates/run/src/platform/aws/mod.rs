//! What EKS and kops share.

pub mod account;
pub mod drain;
pub mod holders;
pub mod lost_pins;
pub mod orphans;
pub mod plugin;
pub mod renamed;
pub mod rules;
pub mod unmanaged;
