//! What EKS and kops clusters have in common.

use super::{IamNaming, Network};
use crate::catalog::regions;
use crate::cluster::{Common, Flow, Tags};
use crate::requirements::{PodRole, Role, Trust};
use crate::spec::Reference;

/// The data source that knows the account's id, in the root modules that need it.
pub const ACCOUNT: &str = "data.aws_caller_identity.current";
/// The tag that names the cluster on all of its resources. IAM conditions rely on it.
pub const CLUSTER_TAG: &str = "terrakeel/cluster";
/// The limit for roles. Instance profiles are named like their roles.
pub const MAX_IAM_NAME: usize = 64;

#[derive(Debug, Clone)]
pub struct Base {
    pub common: Common,
    /// Whether the output is called by the user's own root modules, and never applied by terrakeel.
    pub is_module: bool,
    pub region: String,
    pub tags: Tags,
    pub account: Option<String>,
    pub assume_role: Option<String>,
    pub iam: IamNaming,
    pub permissions_boundary: Option<Reference>,
    pub network: Network,
    /// The user's own rules. Those that the cluster needs are in the platform's `requirements`.
    pub firewall: Vec<Flow>,
}

deref_to!(Base, common: Common);

impl Base {
    pub fn partition(&self) -> &'static str {
        regions::partition(&self.region)
    }

    /// The name of a role or an instance profile. IAM is global, and two regions may have clusters of the same name.
    pub fn iam_name(&self, resource_name: &str) -> String {
        self.iam
            .name(&format!("{}-{}-{}", self.name, resource_name.replace('_', "-"), self.region), MAX_IAM_NAME)
    }

    pub fn role_name(&self, role: &Role) -> String {
        match role.trust {
            Trust::Pods(PodRole { name: Some(name), .. }) => self.iam.name(name, MAX_IAM_NAME),
            _ => self.iam_name(role.resource_name),
        }
    }

    /// The tags of every resource that Terraform creates.
    pub fn all_tags(&self) -> Tags {
        let mut tags = self.tags.clone();
        tags.insert(CLUSTER_TAG.to_owned(), self.name.clone());
        tags
    }

    /// The tag by which AWS's controllers recognise what belongs to the cluster.
    pub fn ownership_tag(&self) -> String {
        format!("kubernetes.io/cluster/{}", self.name)
    }
}

/// Each tag with which something in the cluster marks what it creates: Kubernetes and EKS, the load balancer
/// controller, the VPC CNI, and Auto Mode.
pub fn creator_tags(cluster: &str) -> [(String, &str); 4] {
    [
        (format!("kubernetes.io/cluster/{cluster}"), "owned"),
        ("elbv2.k8s.aws/cluster".to_owned(), cluster),
        ("cluster.k8s.amazonaws.com/name".to_owned(), cluster),
        ("eks:eks-cluster-name".to_owned(), cluster),
    ]
}
