//! The settings of a pool's instances that are the same on EKS and kops.

use super::statement::statements;
use super::{Disk, Network, Size, Spot, Subnet, arn, basics, machines, placement};
use crate::catalog::machines::Hardware;
use crate::cluster::{Check, Tags, Taint, labels, refuse};
use crate::platform::aws::ON_OWN_ROLE;
use crate::requirements::Grant;
use crate::spec::{self, Reference, Tier};

#[derive(Debug, Clone)]
pub struct Instances {
    pub machine_types: Vec<String>,
    pub hardware: Hardware,
    pub size: Size,
    pub spot: Option<Spot>,
    pub image: Option<Reference>,
    pub disk: Disk,
    pub tier: Tier,
    pub subnets: Vec<Subnet>,
    pub taints: Vec<Taint>,
    pub tags: Tags,
    pub target_groups: Vec<Reference>,
    pub security_groups: Vec<Reference>,
    pub identity: NodeIdentity,
    pub detailed_monitoring: bool,
    pub metadata_hop_limit: u32,
}

/// The IAM role of the instances.
#[derive(Debug, Clone)]
pub enum NodeIdentity {
    New { policies: Vec<Reference>, statements: Vec<Grant> },
    Role(Reference),
    InstanceProfile(Reference),
}

/// `managed` says whether the pool is one of EKS's node groups.
pub fn resolve(
    spec: &spec::Pool,
    network: &Network,
    managed: bool,
    size: Size,
    min_disk_gib: u32,
    check: &mut Check,
) -> Instances {
    let (machine_types, hardware) = machines::types(spec, managed, check);
    let (tier, subnets) = placement::subnets(spec, network, check);
    Instances {
        machine_types,
        hardware,
        size,
        spot: machines::spot(spec, managed, size, check),
        image: check.optional(&spec.image, arn::IMAGE),
        disk: machines::disk(&spec.disk.or_default(), min_disk_gib, check),
        tier,
        subnets,
        taints: labels::taints(&spec.taints, check),
        tags: basics::tags(&spec.tags, check),
        target_groups: check.references(&spec.target_groups, arn::TARGET_GROUP),
        security_groups: check.references(&spec.security_groups, arn::SECURITY_GROUP),
        identity: identity(spec, managed, check),
        detailed_monitoring: spec.detailed_monitoring.or(false),
        metadata_hop_limit: check.within(&spec.metadata_hop_limit, 1..=64).unwrap_or(1),
    }
}

fn identity(spec: &spec::Pool, managed: bool, check: &mut Check) -> NodeIdentity {
    if managed {
        let circumstance = "on a managed pool, where EKS creates the profile";
        check.ineffective(&spec.instance_profile, circumstance, "name its `role`");
    } else if spec.instance_profile.is_written() {
        check.ineffective(&spec.role, "beside `instanceProfile`, which has its role", "");
    }
    if spec.role.is_written() || spec.instance_profile.is_written() {
        refuse!(check, spec, (ON_OWN_ROLE, "remove the role"), policies, statements, permissions);
    }
    // A role can have up to twenty policies with a raised quota, and the cluster needs two.
    check.at_most(&spec.policies, 18);
    let policies = check.references(&spec.policies, arn::POLICY);
    let statements = statements(&spec.statements, check);
    let role = check.optional(&spec.role, arn::ROLE).map(NodeIdentity::Role);
    let profile =
        check.optional(&spec.instance_profile, arn::INSTANCE_PROFILE).map(NodeIdentity::InstanceProfile);
    profile.or(role).unwrap_or(NodeIdentity::New { policies, statements })
}
