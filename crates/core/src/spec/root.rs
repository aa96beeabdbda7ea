//! The top level of a spec, and `audit`.

use super::read::choice;
use super::section::section;
use super::{
    Access, Addon, Api, Aws, Backups, ControlPlane, Eks, FargateProfile, File, Form, Gce, Helm, Kops,
    Kubeadm, List, Mirrors, Named, Network, Platform, Pool, Proxy, Rule, ServiceAccount, Ssh, State,
    Terraform,
};

section! {
    Spec {
        /// The version of this format. Required.
        api_version: ApiVersion,
        /// A spec to start from, relative to this file. Maps merge, lists are replaced or edited with `add` and `remove`, and `null` removes a key. `name` is never inherited.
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
        /// How the output fits in with your own Terraform.
        terraform: Terraform,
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
        /// Namespaces, by name. Each is created if it does not exist, and is never deleted because it leaves this map.
        namespaces: Named<Namespace>,
        /// Files of plain Kubernetes YAML, relative to the spec that names them. They are applied after the releases.
        manifests: List<File>,
        /// Settings for the audit that `plan` and `up` run on their own plans.
        audit: Audit,
    }
}

choice!(ApiVersion { V1 = "terrakeel/v1" });

section! {
    Namespace {
        /// Its labels, which it gets before any release is installed in it. Other labels are left as they are.
        labels: Named<String>,
    }
}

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
