//! `addons` and `serviceAccounts`.

use super::read::{choice, section};
use super::{List, Raw, Reference, Settings};

section! {
    Addon {
        /// An exact add-on or chart version. Default: the one pinned in the lock.
        #[on(Eks)]
        version: String,
        /// The EKS add-on's configuration or the chart's values, laid over terrakeel's.
        #[on(Eks)]
        values: Settings,
        /// More fields for the add-on's block in the Cluster manifest, as kops names them.
        #[on(Kops)]
        kops: Raw,
        /// The Helm repository, `https://` or `oci://`. Helm add-ons only.
        #[on(Eks)]
        repository: String,
        /// How it gets its IAM role. Default: `eks.identity`.
        #[on(Eks)]
        identity: Identity,
        /// The ARN of your own role for it.
        #[on(Eks)]
        role: Reference,
        /// ARNs of more policies for its role.
        #[on(Eks)]
        policies: List<Reference>,
        /// `NAMESPACE/NAME` of the service account that gets the role. Only for add-ons that terrakeel has no table for.
        #[on(Eks)]
        service_account: String,
        /// TCP ports that the API server calls it on. Default, where terrakeel has no table: the usual webhook ports.
        #[on(Eks)]
        ports: List<String>,
        /// Ids of the Route 53 zones that it may change. external-dns only. Default: all.
        #[on(Eks)]
        hosted_zones: List<Reference>,
        /// How long CloudWatch keeps container logs. cloudwatch only. Default: 90.
        #[on(Eks)]
        retention_days: u32,
    }
}

choice!(Identity { PodIdentity = "podIdentity", Irsa = "irsa" });

section! {
    ServiceAccount {
        /// Required.
        name: String,
        /// Required.
        namespace: String,
        /// ARNs of policies for its role.
        policies: List<Reference>,
        /// Permissions for its role.
        statements: List<Statement>,
        /// The ARN of your own role for it.
        role: Reference,
        /// How it gets the role. Default: `eks.identity`.
        identity: Identity,
        /// Whether to make the service account and its namespace. Default: only with IRSA, which needs an annotation.
        create: bool,
    }
}

section! {
    Statement {
        /// Why the permission is needed. Required.
        description: String,
        /// IAM actions, such as `s3:GetObject`. Required.
        actions: List<String>,
        /// ARNs, or `"*"`. Required.
        resources: List<Reference>,
    }
}
