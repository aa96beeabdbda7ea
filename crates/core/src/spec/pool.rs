//! `pools`.

use super::read::choice;
use super::section::section;
use super::{
    CheckedSettings, Form, Host, Karpenter, LaunchTemplate, List, Named, OrList, Permission, Raw, Reference,
    Repair, ScalingGroup, Settings, Statement, Tier,
};

section! {
    Pool {
        /// The pool's hosts, by node name. Required.
        #[on(Hosts)]
        hosts: Named<Form<String, Host>>,
        /// `true` (the default) for an EKS managed node group, or `false` for a self-managed Auto Scaling group.
        #[on(Eks)]
        managed: bool,
        /// `true` lets Karpenter launch nodes as pods need them. The pool then has no size.
        #[on(Eks)]
        karpenter: Form<bool, Karpenter>,
        /// EC2 instance types of one architecture, in order of preference, or one Compute Engine type. Default: m6i.large, or m7i.large in eu-south-2 and ap-southeast-4; e2-standard-2.
        #[on(Eks, Kops, Gce)]
        machine_types: List<String>,
        /// A number of nodes or, on AWS, a minimum and maximum. Default: 2.
        #[on(Eks, Kops, Gce)]
        size: Form<u32, Size>,
        /// `true` for Spot Instances. Pools on kops, and self-managed pools on EKS, also take settings.
        #[on(Eks, Kops, Gce)]
        spot: Form<bool, Spot>,
        /// The operating system. Default: `al2023`.
        #[on(Eks)]
        os: Os,
        /// Your own image: the ID of an AMI built from `os`, or `projects/P/global/images/[family/]NAME`. Default: the EKS-optimized AMI; on kops, Ubuntu 24.04; on gce, Debian 13.
        #[on(Eks, Kops, Gce)]
        image: Reference,
        /// A release of the EKS-optimized AMI, such as `1.36.0-20261201`. Managed pools only. Default: the one pinned in `terrakeel.lock`.
        #[on(Eks)]
        release: String,
        /// The encrypted disk for container images and pods.
        #[on(Eks, Kops, Gce)]
        disk: Disk,
        /// Additional encrypted volumes, by device name such as `/dev/xvdf`. They are not formatted, and are deleted with their node.
        #[on(Eks)]
        volumes: Named<EbsVolume>,
        /// `true` gives each node all the Elastic Fabric Adapters that its type has. The pool must be in one zone. Default: false.
        #[on(Eks)]
        efa: bool,
        /// `true` for a new cluster placement group, or the name of an existing group. Default: true with `efa`, except with reserved capacity or Karpenter.
        #[on(Eks)]
        placement_group: Reference,
        /// The ID of an On-Demand Capacity Reservation that all of the nodes use.
        #[on(Eks)]
        capacity_reservation: Reference,
        /// The ID of a Capacity Block that all of the nodes use. EC2 terminates them when it ends.
        #[on(Eks)]
        capacity_block: Reference,
        /// `public`, `private`, or a list from `network.subnets` by ID or CIDR. Default: `private` if the VPC has private subnets.
        #[on(Eks, Kops)]
        subnets: OrList<Tier, Reference>,
        /// A subset of the network's zones or, on gce, of the region's. Default: all except Local Zones.
        #[on(Eks, Kops, Gce)]
        zones: List<String>,
        /// Kubernetes labels of the nodes.
        labels: Named<String>,
        /// Kubernetes taints of the nodes.
        taints: List<Taint>,
        /// AWS tags of the instances and their disks.
        #[on(Eks, Kops)]
        tags: Named<String>,
        /// ARNs of existing target groups that the instances join.
        #[on(Eks, Kops)]
        target_groups: List<Reference>,
        /// IDs of up to four additional security groups.
        #[on(Eks, Kops)]
        security_groups: List<Reference>,
        /// ARNs of additional IAM policies for the nodes' role.
        #[on(Eks, Kops)]
        policies: List<Reference>,
        /// Additional IAM policy statements for the nodes' role.
        #[on(Eks, Kops)]
        statements: List<Statement>,
        /// Predefined permission sets for the nodes' role. Pods can use them with `metadataHopLimit: 2`.
        #[on(Eks)]
        permissions: List<Permission>,
        /// The ARN of your own IAM role for the nodes.
        #[on(Eks)]
        role: Reference,
        /// The ARN of your own instance profile. On EKS, for self-managed pools only.
        #[on(Eks, Kops)]
        instance_profile: Reference,
        /// The name of an existing key pair, or an OpenSSH public key. Port 22 stays closed until `firewall` opens it.
        #[on(Eks, Kops)]
        ssh_key: Reference,
        /// The path of a public key to use instead, starting with `/` or `~/`. Every plan reads it.
        #[on(Eks)]
        ssh_key_file: String,
        /// Fields of the kubelet's configuration file, such as `maxPods`. On kops, they go under `kops.kubelet`.
        #[on(Eks, Hosts, Gce)]
        kubelet: CheckedSettings,
        /// Shell commands that run as root at first boot, before the kubelet starts. Not on Bottlerocket.
        #[on(Eks, Kops)]
        startup: List<String>,
        /// Additional operating system configuration: a `NodeConfig`'s `spec` on AL2023, or `settings` on Bottlerocket.
        #[on(Eks)]
        os_config: Settings,
        /// A cloud-init document for the first boot. It needs an `image` that has cloud-init, as Ubuntu's do.
        #[on(Gce)]
        cloud_init: String,
        /// Whether EC2 reports metrics every minute, which is billed. Default: false.
        #[on(Eks, Kops)]
        detailed_monitoring: bool,
        /// 2 lets pods reach instance metadata, and so use the nodes' role. Default: 1.
        #[on(Eks, Kops)]
        metadata_hop_limit: u32,
        /// `optional` also allows version 1 of the instance metadata service. Default: `required`.
        #[on(Eks)]
        metadata_tokens: Tokens,
        /// How many nodes EKS replaces at once: a number, or a percentage such as `25%`. Managed pools only. Default: 1.
        #[on(Eks)]
        max_unavailable: String,
        /// `true` lets EKS replace unhealthy nodes. Managed pools only. Default: false.
        #[on(Eks)]
        repair: Form<bool, Repair>,
        /// The pool's Auto Scaling group.
        #[on(Eks)]
        scaling_group: ScalingGroup,
        /// Your own launch template, which then defines everything about the instances except `machineTypes`.
        #[on(Eks)]
        launch_template: LaunchTemplate,
        /// Additional fields for the `spec` of the pool's kops instance group.
        #[on(Kops)]
        kops: Raw,
    }
}

choice!(Tokens { Required = "required", Optional = "optional" });
choice!(Os { Al2023 = "al2023", Bottlerocket = "bottlerocket" });

section! {
    Size {
        /// The minimum number of nodes. Required.
        #[on(Eks, Kops)]
        min: u32,
        /// The number of nodes; with cluster-autoscaler, only the initial number. Default: start with `min`.
        #[on(Eks)]
        desired: u32,
        /// The maximum number of nodes. Required.
        #[on(Eks, Kops)]
        max: u32,
    }
}

section! {
    Spot {
        /// Default: `price-capacity-optimized`.
        #[on(Eks, Kops)]
        strategy: SpotStrategy,
        /// How many nodes are always On-Demand. Default: 0.
        #[on(Eks, Kops)]
        on_demand_base: u32,
        /// The percentage of the remaining nodes that is On-Demand. Default: 0.
        #[on(Eks, Kops)]
        on_demand_percent: u32,
        /// The maximum price, in dollars an hour. Default: the On-Demand price.
        #[on(Eks, Kops)]
        max_price: String,
        /// The number of Spot capacity pools across which `lowest-price` spreads the nodes. Default: 2.
        #[on(Eks)]
        pools: u32,
    }
}

choice!(SpotStrategy {
    PriceCapacityOptimized = "price-capacity-optimized",
    CapacityOptimized = "capacity-optimized",
    CapacityOptimizedPrioritized = "capacity-optimized-prioritized",
    LowestPrice = "lowest-price",
});

section! {
    Disk {
        /// In GiB. Default: 40; on gce, 50.
        size: u32,
        /// Default: `gp3`.
        #[on(Eks, Kops)]
        r#type: DiskType,
        /// Required for io1 and io2; optional for gp3.
        #[on(Eks, Kops)]
        iops: u32,
        /// In MiB/s. gp3 only.
        #[on(Eks, Kops)]
        throughput: u32,
        /// The ARN, ID or `alias/NAME` of a KMS key that EC2 Auto Scaling may use. Default: the account's key for EBS.
        #[on(Eks)]
        key: Reference,
    }
}

section! {
    EbsVolume {
        /// In GiB. Required.
        size: u32,
        /// Default: `gp3`.
        r#type: DiskType,
        /// Required for io1 and io2; optional for gp3.
        iops: u32,
        /// In MiB/s. gp3 only.
        throughput: u32,
    }
}

choice!(DiskType { Gp2 = "gp2", Gp3 = "gp3", Io1 = "io1", Io2 = "io2" });

section! {
    Taint {
        /// Required.
        key: String,
        /// Default: empty.
        value: String,
        /// Required.
        effect: Effect,
    }
}

choice!(Effect { NoSchedule = "NoSchedule", PreferNoSchedule = "PreferNoSchedule", NoExecute = "NoExecute" });
