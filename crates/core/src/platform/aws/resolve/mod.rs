//! What every cluster on AWS has, whatever runs it.

pub(crate) mod access;
pub(crate) mod arn;
pub(crate) mod basics;
mod cluster;
pub(crate) mod instances;
pub(crate) mod machines;
mod naming;
mod network;
pub(crate) mod placement;
mod principal;
mod slots;
pub(crate) mod statement;
mod subnets;
mod zone;

use crate::cluster::{Check, Common};
use crate::spec::{Located, Spec};
pub use access::{MASTERS, Member};
pub use arn::{Arn, same_principal};
pub use cluster::{ACCOUNT, Base, CLUSTER_TAG, MAX_IAM_NAME, creator_tags};
pub use instances::{Instances, NodeIdentity};
pub use machines::{Disk, Size, Spot, SshKey};
pub use naming::{IamNaming, MAX_NAME_PREFIX};
pub use network::{Network, Vpc};
pub(crate) use principal::Mapper;
pub(crate) use statement::{ON_OWN_ROLE, statements};
pub use subnets::Subnet;
pub use zone::Zone;

pub(crate) fn resolve(spec: &Located<Spec>, check: &mut Check) -> Base {
    let region = check.required(&spec.region, &spec.span, "region: eu-west-1");
    let region = region.and_then(|region| basics::region_name(region, check)).unwrap_or_default();
    let aws = spec.aws.or_default();
    let account = basics::account(&aws, &region, check);
    (check.region, check.account) = (region.clone(), account.clone());
    let network = network::resolve(spec, check);
    let is_module = spec.terraform.value().is_some_and(|terraform| terraform.module.or(false));
    if is_module {
        check.ineffective(&spec.state, "with `terraform.module`, where the caller has the backend", "");
    }
    Base {
        is_module,
        common: Common::resolve(basics::state(&spec.state, &aws, &region, check), spec, check),
        tags: basics::tags(&spec.tags, check),
        account,
        assume_role: aws.assume_role.value().cloned(),
        iam: IamNaming::resolve(&aws, check),
        permissions_boundary: check.optional(&aws.permissions_boundary, arn::POLICY),

        firewall: network::rules(&spec.firewall, &network, check),

        region,
        network,
    }
}
