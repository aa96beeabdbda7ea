//! Stages that several platforms list.

pub mod bucket;
pub mod in_cluster;
pub mod migrate;
pub mod own_backend;
pub mod workloads;

use terrakeel_core::hcl::{Block, code};

/// Makes Terraform forget a resource without deleting it.
fn removed_block(address: &str) -> Block {
    Block::new("removed").set("from", code(address)).nest(Block::new("lifecycle").set("destroy", false))
}
