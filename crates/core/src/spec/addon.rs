//! `addons` and `serviceAccounts`.

use super::read::choice;
use super::section::section;
use super::{ChartValues, List, Named, OrList, Raw, Reference};

section! {
    Addon {
        /// An exact add-on or chart version. Default: the one pinned in `terrakeel.lock`.
        #[on(Eks, Hosts, Gce)]
        version: String,
        /// The EKS add-on's configuration or the chart's values, which override terrakeel's. A chart value may be `{terraform: EXPRESSION}`.
        #[on(Eks, Hosts, Gce)]
        values: ChartValues,
        /// The addresses that Services of type LoadBalancer get, each a CIDR or `FIRST-LAST`. Required for metallb, and only for it.
        #[on(Hosts)]
        addresses: List<String>,
        /// Additional fields for the add-on's block in the kops Cluster manifest.
        #[on(Kops)]
        kops: Raw,
        /// The Helm repository, `https://` or `oci://`. Helm add-ons only.
        #[on(Eks, Hosts, Gce)]
        repository: String,
        /// How the add-on gets its IAM role. Default: `eks.identity`.
        #[on(Eks)]
        identity: Identity,
        /// The ARN of your own IAM role for the add-on.
        #[on(Eks)]
        role: Reference,
        /// Whether the add-on uses the node role instead of its own, as eksctl's add-ons do by default. Default: false.
        #[on(Eks)]
        use_node_role: bool,
        /// ARNs of additional IAM policies for the add-on's role.
        #[on(Eks)]
        policies: List<Reference>,
        /// Additional IAM policy statements for the add-on's role.
        #[on(Eks)]
        statements: List<Statement>,
        /// Additional predefined permission sets for the add-on's role.
        #[on(Eks)]
        permissions: List<Permission>,
        /// `NAMESPACE/NAME` of the service account that gets the role. Only for add-ons that are not in terrakeel's catalog.
        #[on(Eks)]
        service_account: String,
        /// TCP ports on which the API server calls the add-on. Default, for add-ons that are not in the catalog: the usual webhook ports.
        #[on(Eks)]
        ports: List<String>,
        /// IDs of the Route 53 zones that the add-on may change. Default: all for external-dns, and none for cert-manager.
        #[on(Eks)]
        hosted_zones: List<Reference>,
        /// Names or ARNs of the secrets and parameters that it may read, in which `*` matches anything. external-secrets only. Default: `CLUSTER/*`.
        #[on(Eks)]
        secrets: List<Reference>,
        /// The name of your S3 bucket for the backups, which go under the cluster's name. Required for velero, and only for it.
        #[on(Eks)]
        bucket: Reference,
        /// How many days CloudWatch keeps container logs. cloudwatch only. Default: 90.
        #[on(Eks)]
        retention_days: u32,
        /// ARNs of additional IAM policies for the role of Karpenter's nodes. karpenter only.
        #[on(Eks)]
        node_policies: List<Reference>,
        /// What an update does to a setting that was changed in the cluster. EKS add-ons only. Default: `overwrite`.
        #[on(Eks)]
        on_conflict: OnConflict,
        /// The add-on's AWS tags. EKS add-ons only.
        #[on(Eks)]
        tags: Named<String>,
    }
}

choice!(OnConflict { Overwrite = "overwrite", Preserve = "preserve", Fail = "fail" });

choice!(Permission {
    LoadBalancerController = "aws-load-balancer-controller",
    CertManager = "cert-manager",
    CloudWatch = "cloudwatch",
    ClusterAutoscaler = "cluster-autoscaler",
    EbsCsi = "ebs-csi",
    EcrPush = "ecr-push",
    EfsCsi = "efs-csi",
    ExternalDns = "external-dns",
    FsxCsi = "fsx-csi",
    Ssm = "ssm",
    VpcCni = "vpc-cni",
    XRay = "xray",
});

choice!(Identity { PodIdentity = "podIdentity", Irsa = "irsa" });

section! {
    ServiceAccount {
        /// Required.
        name: String,
        /// Required.
        namespace: String,
        /// ARNs of IAM policies for its role.
        policies: List<Reference>,
        /// IAM policy statements for its role.
        statements: List<Statement>,
        /// Predefined permission sets for its role.
        permissions: List<Permission>,
        /// The ARN of your own IAM role for it.
        role: Reference,
        /// The name of the role that terrakeel creates. Default: derived from the names of the cluster and the service account.
        role_name: String,
        /// The ARN of that role's permissions boundary. Default: `aws.permissionsBoundary`.
        permissions_boundary: Reference,
        /// AWS tags of that role.
        tags: Named<String>,
        /// The ARN of a second role, usually in another account, that pods assume through that role. Pod Identity only.
        target_role: Reference,
        /// Whether its sessions are tagged with the pod's details. Pod Identity only. Default: true.
        session_tags: bool,
        /// How it gets the role. Default: `eks.identity`, or `irsa` on Fargate.
        identity: Identity,
        /// Whether to create the service account and its namespace. Default: true only with IRSA, which needs an annotation.
        create: bool,
        /// Labels of the service account, if terrakeel creates it.
        labels: Named<String>,
        /// Annotations of the service account, if terrakeel creates it.
        annotations: Named<String>,
    }
}

section! {
    Statement {
        /// Why the permission is needed. Required.
        description: String,
        /// Default: `allow`.
        effect: Verdict,
        /// IAM actions, such as `s3:GetObject`. Required unless `exceptActions` is given.
        actions: List<String>,
        /// Matches every action except these (`NotAction`).
        except_actions: List<String>,
        /// ARNs, or `"*"`. Required unless `exceptResources` is given.
        resources: List<Reference>,
        /// Matches every resource except these (`NotResource`).
        except_resources: List<Reference>,
        /// IAM conditions, by operator (such as `StringEquals`) and then by key.
        conditions: Named<Named<OrList<String, String>>>,
    }
}

choice!(Verdict { Allow = "allow", Deny = "deny" });
