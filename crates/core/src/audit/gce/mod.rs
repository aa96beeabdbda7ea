//! Reads a cluster that runs on Compute Engine instances.

mod cluster;
mod firewall;
pub mod fixes;
mod instances;

pub use cluster::GceCluster;
pub use firewall::Firewall;
pub use instances::FlowEnd;
