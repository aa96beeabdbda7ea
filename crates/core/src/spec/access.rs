//! `access`.

use super::read::choice;
use super::section::section;
use super::{List, Reference};

section! {
    Access {
        /// The ARN of an IAM role or user, including its path. Required.
        #[on(Eks, Kops)]
        principal: Reference,
        /// A user, as a client certificate or the OIDC provider names it, with that provider's prefix. Required unless `group` is given.
        #[on(Hosts, Gce)]
        user: String,
        /// A group, named in the same way.
        #[on(Hosts, Gce)]
        group: String,
        /// What the principal may do. Required unless `groups`, `username`, `policies` or `nodes` is set.
        role: Level,
        /// Limits `role` to these namespaces, which are created if they do not exist. With access entries, a name may end in `*`.
        namespaces: List<String>,
        /// The username in audit logs and RBAC. Default: the caller's ARN.
        #[on(Eks, Kops)]
        username: String,
        /// Kubernetes groups, for your own RBAC bindings.
        #[on(Eks, Kops)]
        groups: List<String>,
        /// Names of additional EKS access policies, such as `AmazonEKSAdminViewPolicy`. `namespaces` limits them too.
        #[on(Eks)]
        policies: List<String>,
        /// `true` lets Linux nodes that terrakeel does not manage join with this role. No other field may then be set.
        #[on(Eks)]
        nodes: bool,
    }
}

choice!(Level { Admin = "admin", Edit = "edit", View = "view" });
