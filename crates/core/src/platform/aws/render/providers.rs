//! The AWS provider.

use crate::hcl::{Block, Object, list};
use crate::platform::aws::Base;
use crate::render::Root;
use crate::render::terraform::{self, Provider};

pub fn terraform(cluster: &Base, root: Root, providers: &[Provider]) -> Block {
    terraform::block(cluster.state.bucket.as_ref(), &cluster.name, root, providers)
}

pub fn aws(cluster: &Base, region: &str) -> Block {
    Block::named("provider", "aws")
        .set("region", region)
        .set_some("allowed_account_ids", cluster.account.as_ref().map(|account| list([account])))
        .nest_all(cluster.assume_role.as_ref().map(|role| Block::new("assume_role").set("role_arn", role)))
        .nest(Block::new("default_tags").set("tags", cluster.all_tags().iter().collect::<Object>()))
}

/// The data source that `ACCOUNT` refers to.
pub fn caller_identity() -> Block {
    Block::data("aws_caller_identity", "current")
}
