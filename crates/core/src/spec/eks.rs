//! Sections that exist only on EKS: `eks`, `fargate`, and some under `pools`.

use super::read::choice;
use super::section::section;
use super::{Form, Identity, List, Named, Reference, Settings, Statement};

section! {
    Eks {
        /// How IAM identities are mapped. It can only move from `configMap` to `both` to `accessEntries`, the default.
        authentication: Authentication,
        /// Whether the cluster's creator becomes an admin. It applies only at creation. Default: true if `access` has no admin.
        creator_admin: bool,
        /// How pods get their IAM roles. `irsa` also creates an IAM OIDC provider for the cluster. Default: `podIdentity`.
        identity: Identity,
        /// The control plane's logs.
        logs: Logs,
        /// `true` creates a KMS key for Secrets, and `key` names your own. Neither can be undone. Default: an AWS owned key.
        secrets_encryption: Form<bool, Encryption>,
        /// Whether EKS refuses to delete the cluster. Default: false.
        deletion_protection: bool,
        /// When standard support ends, `extended` (the default) costs six times as much, and `standard` forces an upgrade.
        support: Support,
        /// The ARN of your own cluster IAM role.
        role: Reference,
        /// ARNs of additional IAM policies for the cluster role.
        policies: List<Reference>,
        /// Your own security group for the control plane. terrakeel adds only the rules for `api.allow` and hybrid nodes.
        security_group: Reference,
        /// Your own security group for all nodes. terrakeel adds only the cluster tag and the rules for hybrid nodes.
        node_security_group: Reference,
        /// Written by `adopt`. terrakeel then does not manage the aws-auth ConfigMap, and `vpc-cni` may be `false`. Default: false.
        adopted: bool,
        /// The `network.subnets` for the control plane, by ID or CIDR. Their zones cannot change later. Default: the private subnets of each zone.
        subnets: List<Reference>,
        /// `true` lets EKS manage nodes, volumes and load balancers. Default: false.
        auto_mode: Form<bool, AutoMode>,
        /// Whether AWS may move traffic away from an impaired zone. Default: false.
        zonal_shift: bool,
        /// The provisioned control plane tier, which is billed. Default: `standard`.
        tier: Capacity,
        /// An OIDC provider whose users can sign in. Grant them permissions with your own RBAC bindings.
        identity_provider: IdentityProvider,
        /// Lets hosts outside AWS join as nodes.
        hybrid_nodes: HybridNodes,
        /// Controllers that AWS runs for the cluster, by name.
        capabilities: Named<Capability>,
    }
}

choice!(Authentication { ConfigMap = "configMap", Both = "both", AccessEntries = "accessEntries" });
choice!(Support { Standard = "standard", Extended = "extended" });

section! {
    Logs {
        /// The log types to send to CloudWatch, or `[]` for none. Default: api, audit and authenticator.
        types: List<LogType>,
        /// How many days CloudWatch keeps the logs. Default: 90.
        retention_days: u32,
    }
}

choice!(LogType {
    Api = "api",
    Audit = "audit",
    Authenticator = "authenticator",
    ControllerManager = "controllerManager",
    Scheduler = "scheduler",
});

section! {
    Encryption {
        /// The ARN of your KMS key.
        key: Reference,
    }
}

section! {
    AutoMode {
        /// The built-in node pools to enable, or `[]` if you create your own. Default: both.
        pools: List<BuiltInPool>,
        /// The ARN of your own IAM role for their nodes. It cannot change later.
        role: Reference,
    }
}

choice!(BuiltInPool { GeneralPurpose = "general-purpose", System = "system" });
choice!(Capacity { Standard = "standard", Xl = "xl", Xl2 = "2xl", Xl4 = "4xl", Xl8 = "8xl" });

section! {
    IdentityProvider {
        /// Required.
        name: String,
        /// The issuer's `https://` URL. Required.
        issuer: String,
        /// The audience of its tokens. Required.
        client_id: String,
        /// Default: `sub`.
        username_claim: String,
        /// Default: the issuer's URL and `#`, unless the claim is `email`.
        username_prefix: String,
        /// Default: none, so that users have no groups.
        groups_claim: String,
        /// Default: none.
        groups_prefix: String,
        /// Claims that a token must have, and their values.
        required_claims: Named<String>,
    }
}

section! {
    HybridNodes {
        /// The private CIDRs of the hybrid nodes. Required.
        node_ranges: List<String>,
        /// The CIDRs of their pods, if the control plane calls webhooks there.
        pod_ranges: List<String>,
        /// The ARN of your own IAM role for the nodes. Default: a new role for Systems Manager hybrid activations.
        role: Reference,
    }
}

section! {
    Capability {
        /// A cluster can have one capability of each type. Required.
        r#type: CapabilityType,
        /// ARNs of IAM policies for its role.
        policies: List<Reference>,
        /// IAM policy statements for its role.
        statements: List<Statement>,
        /// The ARN of your own IAM role for it.
        role: Reference,
        /// Names of cluster-wide EKS access policies, in addition to those that EKS grants it.
        access_policies: List<String>,
        /// Its AWS tags.
        tags: Named<String>,
        /// Required for `argocd`.
        argocd: ArgoCd,
    }
}

choice!(CapabilityType { Ack = "ack", Kro = "kro", ArgoCd = "argocd" });

section! {
    ArgoCd {
        /// The namespace of Argo CD's objects. Default: `argocd`.
        namespace: String,
        /// The ARN of the IAM Identity Center instance that people sign in to. Required.
        identity_center: String,
        /// That instance's region. Default: the cluster's.
        identity_center_region: String,
        /// IDs of VPC endpoints. If set, Argo CD is reachable only through them.
        endpoints: List<Reference>,
        /// Administrators, as `user/ID` or `group/ID` with Identity Center IDs.
        admins: List<String>,
        /// Users and groups that may change applications.
        editors: List<String>,
        /// Users and groups with read-only access.
        viewers: List<String>,
    }
}

section! {
    FargateProfile {
        /// Up to five selectors. A pod that matches one runs on Fargate. Required.
        selectors: List<Selector>,
        /// Private subnets from `network.subnets`, by ID or CIDR. Default: all.
        subnets: List<Reference>,
        /// The ARN of your own pod execution role.
        role: Reference,
        /// The profile's AWS tags.
        tags: Named<String>,
    }
}

section! {
    Selector {
        /// It may contain `*` and `?`. Required.
        namespace: String,
        /// Up to five labels, all of which the pod must have. They may contain `*` and `?`.
        labels: Named<String>,
    }
}

section! {
    Karpenter {
        /// Fields of the `NodePool`'s `spec`, such as `limits`. They override terrakeel's.
        node_pool: Settings,
        /// Fields of the `EC2NodeClass`'s `spec`. They override terrakeel's.
        node_class: Settings,
    }
}

section! {
    Repair {
        /// Repairs stop while more nodes than this are unhealthy: a number, or a percentage such as `20%`.
        max_unhealthy: String,
        /// How many nodes are repaired at once: a number or a percentage.
        max_parallel: String,
        /// Overrides the repair action for specific node conditions.
        rules: List<RepairRule>,
    }
}

section! {
    RepairRule {
        /// A condition that the node monitoring agent reports. Required.
        condition: String,
        /// The condition's reason. Required.
        reason: String,
        /// How many minutes to wait before the action. Required.
        after_minutes: u32,
        /// Required.
        action: RepairAction,
    }
}

choice!(RepairAction { Replace = "replace", Reboot = "reboot", None = "none" });

section! {
    LaunchTemplate {
        /// The launch template's ID. Required.
        id: Reference,
        /// Its version number. Changing it replaces the nodes. Required.
        version: String,
        /// Whether the template specifies an AMI, so that EKS does not choose one. Managed pools only. Default: false.
        has_image: bool,
    }
}

section! {
    ScalingGroup {
        /// The group's name, which cannot change later. Self-managed pools only. Default: derived from the cluster and pool names.
        name: String,
        /// Tags of the group itself, such as hints for cluster-autoscaler.
        tags: Named<String>,
        /// Auto Scaling processes to suspend. Self-managed pools only. Default: `AZRebalance`, which terminates nodes without draining them.
        suspend: List<String>,
        /// Metrics to send to CloudWatch, such as `GroupDesiredCapacity`. Self-managed pools only.
        metrics: List<String>,
    }
}
