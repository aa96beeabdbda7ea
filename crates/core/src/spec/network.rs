//! `network`, `api` and `firewall`.

use serde_json::{Value as Json, json};

pub use super::reference::{ListExpression, References};

use super::read::{Read, Reader, choice};
use super::section::section;
use super::{List, Node, OrList, Reference};

section! {
    Network {
        /// A new VPC's CIDR, from /16 to /24. Default: 10.0.0.0/16; on gce, 10.240.0.0/16.
        #[on(Eks, Kops, Gce)]
        cidr: String,
        /// A new VPC's zones, by name (`us-east-1a`, `us-east1-b`) or on AWS by ID (`use1-az1`). EKS also takes Local Zones, by name. Default: three zones.
        #[on(Eks, Kops, Gce)]
        zones: List<String>,
        /// A new VPC's NAT gateways. With `none` it has only public subnets. Default: `single`.
        #[on(Eks, Kops)]
        nat: Nat,
        /// The ID of an existing VPC, to use instead of creating one. Default, if `subnets` have IDs: their VPC.
        #[on(Eks, Kops)]
        vpc: Reference,
        /// The existing VPC's subnets, or a new VPC's if you choose their CIDRs. EKS needs two zones.
        #[on(Eks, Kops)]
        subnets: List<Subnet>,
        /// The IDs of an existing VPC's private subnets, instead of `subnets`: a list, or one `{terraform: EXPRESSION}` for all.
        #[on(Eks)]
        private_subnets: References,
        /// The IDs of its public subnets, in the same way.
        #[on(Eks)]
        public_subnets: References,
        /// `vpc` gives a new VPC and its subnets IPv6 CIDRs. `pods` also gives pods and Services IPv6 addresses, and cannot change later.
        #[on(Eks)]
        ipv6: Ipv6,
        /// Whether instances in a new VPC get IP-based or resource-based hostnames. Default: `ip`.
        #[on(Eks)]
        hostnames: Hostnames,
        /// Whether the VPC has no internet access. Subnets are then private, and AWS is reached through VPC endpoints. Default: false.
        #[on(Eks)]
        isolated: bool,
        /// AWS services, such as `logs`, that get a VPC endpoint in addition to those that `isolated` needs; `false` if the VPC has its own.
        #[on(Eks)]
        endpoints: OrList<bool, String>,
        /// The CIDR of Kubernetes Services, from /12 to /24. It cannot change later. Default: EKS chooses; on kops, 100.64.0.0/13; with kubeadm, 10.96.0.0/12.
        service_cidr: String,
        /// The CIDR of pods, which cannot change later. On EKS it is a second CIDR of a new VPC, and by default pods use the nodes' subnets. Elsewhere each node gets a /24 of it. Default: 10.244.0.0/16; on kops, 100.96.0.0/11.
        pod_cidr: String,
        /// The IDs of an existing VPC's subnets for pods, one in each zone that has nodes: a list, or one `{terraform: EXPRESSION}` for all. Default: the nodes' subnets.
        #[on(Eks)]
        pod_subnets: References,
        /// Whether nodes get addresses for pods 16 at a time, so that each can run up to 110 pods, or 250 with 30 vCPUs. Default: false.
        #[on(Eks)]
        prefix_delegation: bool,
        /// The CNI plugin, which cannot change later. With kubeadm: `calico` (the default), `cilium`, `bridge`, or `none` to install your own. On kops: `cilium` (the default), `calico`, `amazon-vpc` or `kubenet`.
        #[on(Kops, Hosts, Gce)]
        cni: Cni,
        /// Settings for Calico.
        #[on(Hosts, Gce)]
        calico: Calico,
    }
}

choice!(Ipv6 { Vpc = "vpc", Pods = "pods" });
choice!(Hostnames { Ip = "ip", Resource = "resource" });
choice!(Cni {
    Calico = "calico",
    Bridge = "bridge",
    None = "none",
    Cilium = "cilium",
    AmazonVpc = "amazon-vpc",
    Kubenet = "kubenet",
});

section! {
    Calico {
        /// How traffic between nodes is encapsulated. It cannot change later. Default: `vxlan`.
        encapsulation: Encapsulation,
        /// The pods' MTU. Default: the smallest node MTU, minus the encapsulation overhead.
        mtu: u32,
    }
}

choice!(Encapsulation { Vxlan = "vxlan", Ipip = "ipip" });

choice!(Nat { None = "none", Single = "single", PerZone = "perZone" });

section! {
    Subnet {
        /// An existing subnet's ID. Required unless `cidr` is given.
        id: Reference,
        /// Its CIDR in a new VPC, or the CIDR to look it up by in an existing one.
        #[on(Eks)]
        cidr: String,
        /// Its zone, by name or ID. Required, except for an existing subnet on EKS.
        zone: String,
        /// `public` if it routes to an internet gateway, `private` if it uses NAT or VPC endpoints. Required.
        r#type: Tier,
    }
}

choice!(Tier { Public = "public", Private = "private" });

section! {
    Api {
        /// Whether the API has a public endpoint. Default: true.
        #[on(Eks, Kops)]
        public: bool,
        /// Whether the API has a private endpoint inside the VPC. Default: true.
        #[on(Eks)]
        private: bool,
        /// Whether to add a small instance that Session Manager connects to. terrakeel and kubectl then reach the private endpoint through it, with no VPN. Default: false.
        #[on(Eks)]
        tunnel: bool,
        /// The CIDRs that may connect. One of them, or the whole list, may be `{terraform: EXPRESSION}`. Default: any address for a public API, or the VPC for a private one.
        #[on(Eks, Kops, Gce)]
        allow: References,
        /// An unused address in the subnet of the control plane nodes. One healthy control plane node answers on it.
        #[on(Hosts)]
        virtual_ip: String,
        /// Your own TCP load balancer for port 6443 of the control plane nodes, as `HOST` or `HOST:PORT`.
        #[on(Hosts)]
        load_balancer: String,
        /// The address or name for the kubeconfig, if you reach the API at a different address than the nodes do. Default, with a single control plane node: its `address`.
        #[on(Hosts)]
        public_address: String,
        /// Additional DNS names and addresses for the API server's certificate.
        #[on(Kops, Hosts, Gce)]
        names: List<String>,
    }
}

section! {
    Rule {
        /// Why the rule exists. Required.
        description: String,
        /// A CIDR, `vpc`, `nodes` or `controlPlane`; on AWS also a security group or prefix list ID. Required.
        from: Reference,
        /// `nodes` or `controlPlane`; on kops also `api`, the API's load balancer. On EKS, a rule from `nodes` may name what `from` may, which limits their egress. Required.
        to: Destination,
        /// Default: `tcp`.
        protocol: Protocol,
        /// Ports, and port ranges such as `30000-32767`. Required for TCP and UDP.
        ports: List<String>,
    }
}

/// A reference, with the words that editors offer for it.
#[derive(Debug, Clone)]
pub struct Destination(pub Reference);

impl Read for Destination {
    fn read(node: &Node, reader: &mut Reader) -> Option<Self> {
        Reference::read(node, reader).map(Self)
    }

    fn schema() -> Json {
        json!({ "anyOf": [{ "enum": ["controlPlane", "nodes", "api"] }, Reference::schema()] })
    }
}

choice!(Protocol { Tcp = "tcp", Udp = "udp", Icmp = "icmp", All = "all" });
