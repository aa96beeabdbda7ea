//! `kops`.

use serde_json::{Value as Json, json};

use super::read::{Read, Reader, entries_of};
use super::section::section;
use super::settings::reject_expressions;
use super::{Node, Reference, References};

section! {
    Kops {
        /// Where kops keeps the cluster's manifests, CA key and etcd backups: `s3://BUCKET[/PREFIX]`. It cannot change later. Default: a new bucket.
        state_store: String,
        /// Whether to create that bucket. `down` does not delete it. Default: true only if `stateStore` is omitted.
        create_state_store: bool,
        /// A Route 53 zone for `api.NAME`. It cannot be added or removed later. Default: no DNS.
        dns: Dns,
        /// Whether to create an IAM role with cluster admin access, which users of the account can be allowed to assume. Default: false.
        admin_role: bool,
        /// `true` accepts that the cluster's creator is its only admin. Remove it once the spec names an admin.
        creator_admin: bool,
        /// Your own security groups. terrakeel does not manage their rules or tags.
        security_groups: SecurityGroups,
        /// A small instance in a public subnet, through which SSH reaches all nodes. It needs `controlPlane.sshKey`.
        jump_host: JumpHost,
        /// Additional fields for the `spec` of the kops Cluster manifest.
        cluster: Raw,
    }
}

section! {
    Dns {
        /// The name or ID of the hosted zone that contains the cluster's name. Required.
        zone: Reference,
        /// Whether it is a private zone, which must be associated with the VPC. Default: false.
        private: bool,
    }
}

section! {
    SecurityGroups {
        /// For the API's load balancer.
        api: Reference,
        /// For the control plane nodes.
        control_plane: Reference,
        /// For all pools.
        nodes: Reference,
    }
}

section! {
    JumpHost {
        /// The CIDRs that may connect with SSH. Required.
        allow: References,
    }
}

/// Fields of a kops manifest, kept as YAML until the resolver looks up their types.
#[derive(Debug, Clone)]
pub struct Raw(pub Node);

impl Read for Raw {
    const MAY_BE_EMPTY: bool = true;

    fn read(node: &Node, reader: &mut Reader) -> Option<Self> {
        entries_of(node, reader)?;
        reject_expressions(node, &mut reader.found);
        Some(Self(node.clone()))
    }

    fn schema() -> Json {
        json!({ "type": "object" })
    }
}
