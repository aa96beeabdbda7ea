//! `platform: eks`.

mod access;
mod addon_defaults;
mod addons;
mod adopted;
mod check;
mod compute;
mod control_plane;
mod engines;
mod karpenter;
mod launch;
mod names;
mod network;
mod permissions;
mod pins;
mod pods;
mod pools;
mod subnets;
mod whole_output;

use std::path::PathBuf;

use crate::support::{ANY_SPEC as DEFAULTS, Rendered, completed, yaml_files};

const EXISTING_VPC: &str = "\
network:
  vpc: vpc-01
  subnets: [{id: subnet-01, zone: eu-west-1a, type: public}, {id: subnet-02, zone: eu-west-1b, type: public}]
";

const CLUSTER: &str = "infra/aws_eks_cluster.main";

fn spec(text: &str) -> String {
    completed(text, DEFAULTS)
}

#[track_caller]
fn render(text: &str) -> Rendered {
    Rendered::of(&spec(text))
}

/// Specs that between them use every field.
fn full_specs() -> Vec<PathBuf> {
    yaml_files("tests/cli/eks/specs", "")
}
