//! Reads AWS resources: clusters, their networks and their IAM policies.

pub mod acls;
pub mod api_endpoint;
mod ec2;
pub mod eks;
pub mod endpoints;
pub mod fixes;
mod kops;
pub mod modules;
mod nodes;
mod policies;
mod routes;
mod security_groups;
mod topology;

pub use acls::Acls;
pub use ec2::{Ec2Cluster, Machines};
pub use eks::EksCluster;
pub use kops::KopsCluster;
pub use nodes::NodeGroup;
pub use policies::{Policies, Policy};
pub use routes::Routes;
pub use security_groups::SecurityGroups;
pub use topology::{FlowEnd, Topology, cidr_block, cluster_tag};
