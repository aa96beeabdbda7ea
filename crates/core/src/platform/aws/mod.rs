//! What EKS and kops share.

pub(crate) mod addresses;
pub(crate) mod cost;
pub mod deployer;
pub(crate) mod limits;
pub(crate) mod render;
mod resolve;

pub use resolve::*;
