//! What any cluster on AWS is made of: provider, state, network, security groups and roles.

mod existing_network;
pub(super) mod firewall;
pub(super) mod iam;
pub(super) mod ipv6;
pub(super) mod network;
pub(super) mod providers;
pub(super) mod state;
