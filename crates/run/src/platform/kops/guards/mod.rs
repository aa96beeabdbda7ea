//! What must never happen to a kops cluster, or to the resources around it.

pub mod changes;
pub mod deletion;
pub mod manifests;
pub mod ownership;
pub mod scale_in;
