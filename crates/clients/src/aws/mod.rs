//! The few AWS calls that Terraform cannot make for terrakeel.

mod autoscaling;
mod client;
mod cloudformation;
mod concurrent;
mod credentials;
mod delegation;
mod eks;
mod entries;
mod failure;
mod http;
mod insights;
mod inspection;
mod inventory;
mod lookup;
mod query;
mod sessions;
mod token;
mod vpc;

pub use autoscaling::{AutoScaling, Instance, ScalingGroup};
pub use client::{AwsClient, Size};
pub use cloudformation::{CloudFormation, Stack, StackResource};
pub use credentials::Identity;
pub use delegation::Delegation;
pub use eks::{AddonVersions, Eks, LiveAddon, LiveCluster, NodeGroup};
pub use entries::{AccessEntries, AccessEntry};
pub use insights::{Insight, Insights, Readiness};
pub use inspection::{Inspection, ServiceAccount};
pub use inventory::{Contents, EksInventory};
pub use lookup::{Caller, Lookups};
pub use sessions::{Tunnels, no_jump_host};
pub use token::{Token, Tokens};
pub use vpc::{GroupRule, Interface, VpcContents, VpcGroup, Vpcs};

pub trait Aws:
    AccessEntries
    + AutoScaling
    + CloudFormation
    + Concurrent
    + Eks
    + EksInventory
    + Insights
    + Inspection
    + Lookups
    + Tokens
    + Tunnels
    + Vpcs
{
}

impl<
    T: AccessEntries
        + AutoScaling
        + CloudFormation
        + Concurrent
        + Eks
        + EksInventory
        + Insights
        + Inspection
        + Lookups
        + Tokens
        + Tunnels
        + Vpcs,
> Aws for T
{
}

/// It keeps its result in a variable that it has borrowed.
pub type Lookup<'a> = &'a mut (dyn FnMut(&dyn Aws) + Send);

pub trait Concurrent {
    /// Returns once all have run. `meanwhile` runs on this thread, so it may use any client.
    fn side_by_side(&self, lookups: &mut [Lookup], meanwhile: &mut dyn FnMut());
}

impl Concurrent for AwsClient {
    fn side_by_side(&self, lookups: &mut [Lookup], meanwhile: &mut dyn FnMut()) {
        std::thread::scope(|scope| {
            for lookup in lookups {
                scope.spawn(move || lookup(self));
            }
            meanwhile();
        });
    }
}
