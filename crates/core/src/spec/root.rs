//! The top level of a spec, and its cluster-wide sections.

use super::read::choice;
use super::section::section;
use super::{
    Addon, Api, AutoMode, Backups, Capability, Capacity, ControlPlane, FargateProfile, Form, Helm,
    HybridNodes, Identity, IdentityProvider, Kops, Kubeadm, List, Mirrors, Named, Network, Platform, Pool,
    Proxy, Reference, Rule, ServiceAccount, Ssh,
};

section! {
    Spec {
        /// The version of this format. Required.
        api_version: ApiVersion,
        /// A spec to start from, relative to this file. Maps merge, lists are replaced, and `null` removes a key. `name` is never inherited.
        extends: String,
        /// The cluster's name, which is also the name of the output directory. Required.
        name: String,
        /// The platform that runs the cluster. Required.
        platform: Platform,
        /// The cloud region. On AWS it also determines the partition. Required.
        #[on(Eks, Kops, Gce)]
        region: String,
        /// The Kubernetes version: a minor version on EKS, such as 1.36, and an exact one elsewhere, such as 1.36.4. Required.
        kubernetes: String,
        /// Tags for every AWS resource, or labels for every Google Cloud resource that supports them.
        #[on(Eks, Kops, Gce)]
        tags: Named<String>,
        /// The AWS account.
        #[on(Eks, Kops)]
        aws: Aws,
        /// The Google Cloud project. Required.
        #[on(Gce)]
        gce: Gce,
        /// Where Terraform keeps its state. Default: a local file in each root module.
        #[on(Eks, Kops, Gce)]
        state: State,
        /// The VPC, and the addresses of pods and Services. Default in a cloud: a new VPC in three zones, with NAT.
        network: Network,
        /// Where the Kubernetes API is, and who can reach it.
        api: Api,
        /// Firewall rules in addition to those that the cluster needs.
        #[on(Eks, Kops, Gce)]
        firewall: List<Rule>,
        /// The EKS control plane.
        #[on(Eks)]
        eks: Eks,
        /// Settings for kops.
        #[on(Kops)]
        kops: Kops,
        /// How Ansible connects to the hosts.
        #[on(Hosts, Gce)]
        ssh: Ssh,
        /// The nodes that run the API server and etcd.
        #[on(Kops, Hosts, Gce)]
        control_plane: ControlPlane,
        /// Additional settings for containerd and the Kubernetes components.
        #[on(Hosts, Gce)]
        kubeadm: Kubeadm,
        /// Where the nodes download packages and images from. Default: upstream.
        #[on(Hosts, Gce)]
        mirrors: Mirrors,
        /// The HTTP proxy through which the nodes download packages and images.
        #[on(Hosts, Gce)]
        proxy: Proxy,
        /// Encrypted backups on a timer. Default: none.
        #[on(Hosts, Gce)]
        backups: Backups,
        /// Groups of nodes, by name. Default: one pool called `default`; none with Fargate or Auto Mode; none on hosts, where the control plane nodes then run pods.
        pools: Named<Pool>,
        /// Fargate profiles, by name, which select the pods that run on Fargate.
        #[on(Eks)]
        fargate: Named<FargateProfile>,
        /// Who may use the cluster.
        access: List<Access>,
        /// Add-ons, by name: `{}` for the defaults, or `false` to disable one that is installed by default.
        addons: Named<Form<bool, Addon>>,
        /// IAM roles for your own service accounts.
        #[on(Eks)]
        service_accounts: List<ServiceAccount>,
        /// Helm releases.
        helm: Helm,
        /// Settings for the audit that `plan` and `up` run on their own plans.
        audit: Audit,
    }
}

choice!(ApiVersion { V1 = "terrakeel/v1" });

section! {
    Aws {
        /// The 12-digit account ID. Credentials for any other account are refused. Default: the account of the first `up`.
        account: String,
        /// The ARN of the permissions boundary for every role that terrakeel creates.
        permissions_boundary: Reference,
    }
}

section! {
    Gce {
        /// The project ID. Required.
        project: String,
        /// How Ansible reaches the instances: through a jump host (the default), Identity-Aware Proxy, or a public address on each.
        ssh: SshRoute,
    }
}

choice!(SshRoute { Bastion = "bastion", Iap = "iap", Direct = "direct" });

section! {
    State {
        /// The S3 or Cloud Storage bucket. Keys start with the cluster's name, so clusters can share it.
        bucket: String,
        /// The bucket's region. Default: the cluster's.
        region: String,
        /// Whether to create the bucket and, on AWS, its access log bucket and the lock table. `down` does not delete them. Default: false.
        create: bool,
        /// A DynamoDB table for state locking. Default: S3's native locking.
        #[on(Eks, Kops)]
        lock_table: String,
    }
}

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

section! {
    Audit {
        /// Findings that you accept.
        waive: List<Waiver>,
    }
}

section! {
    Waiver {
        /// The finding's code, such as `flow-blocked`. Required.
        code: String,
        /// The Terraform address of the resource or module that the finding is about. Default: any.
        address: String,
        /// Why the finding is acceptable. Required.
        reason: String,
    }
}
