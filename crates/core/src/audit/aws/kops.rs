//! The resources that Terraform manages for a kops cluster. kops creates the instances, so only tags and
//! names show what each security group and instance profile is for.

use super::ec2::Machines;
use super::nodes;
use super::security_groups::SecurityGroups;
use super::topology::{CLUSTER_TAG_PREFIX, FlowEnd, Topology, cluster_tag};
use crate::audit::needs::{KOPS_PORT, KUBEADM_PORT};
use crate::audit::{
    Answer, ClusterSummary, Document, Hints, Link, Need, ROLE, Resource, Target, Tracer, hints,
};
use crate::cluster::{Cluster, Flow, Peer, Traffic};
use crate::platform::kops::{self, render, requirements};
use crate::spec::Cni;

pub struct KopsCluster<'d> {
    pub name: &'d str,
    pub spec: Option<&'d kops::Cluster>,
    pub topology: Topology<'d>,
    /// The IAM roles of the instance profiles, each for `Peer::ControlPlane` or `Peer::Nodes`.
    pub roles: Vec<(Peer, Link<'d>)>,
    /// The cluster's kops manifests. It is empty unless the document has them as a known output.
    pub manifests: &'d str,
}

impl<'d> KopsCluster<'d> {
    pub const NAME_TAG: &'static str = "KubernetesCluster";

    pub fn find(
        tracer: &Tracer<'d>,
        firewall: &SecurityGroups<'d>,
        machines: &Machines<'d>,
        spec: Option<&'d Cluster>,
    ) -> Option<Self> {
        let document = tracer.document;
        let spec = if let Some(Cluster::Kops(spec)) = spec { Some(&**spec) } else { None };
        // Machines that the document creates itself belong to a cluster of another kind.
        let is_candidate = |group: &&'d Resource| {
            purpose(group) == Some(Peer::ControlPlane) && !machines.use_group(&Target::Resource(group))
        };
        let candidates: Vec<&Resource> = document.all("aws_security_group").filter(is_candidate).collect();
        let (name, groups) = match spec {
            Some(spec) if document.root_resource(render::OWNER).is_some() => {
                (spec.name.as_str(), tagged_groups(document, &spec.name, true))
            }
            _ if let Some(name) = candidates.iter().find_map(|group| group.tag(Self::NAME_TAG)) => {
                (name, tagged_groups(document, name, spec.is_some()))
            }
            _ => candidates.iter().find_map(|group| untagged_groups(document, firewall, machines, group))?,
        };
        if document.all("aws_eks_cluster").any(|eks| eks.text("name") == Some(name)) {
            return None;
        }
        let mut roles = Vec::new();
        for profile in document.all("aws_iam_instance_profile") {
            if let Some(peer @ (Peer::ControlPlane | Peer::Nodes)) = purpose(profile) {
                roles.push((peer, tracer.follow(profile, "role", ROLE)));
            }
        }
        let manifests = document.outputs[render::MANIFESTS].as_str().unwrap_or_default();
        Some(Self { name, spec, topology: topology(tracer, name, &groups), roles, manifests })
    }

    pub fn summary(&self) -> ClusterSummary {
        let groups = |peer| self.topology.members(peer).iter().flat_map(|end| end.groups.certain());
        let addresses = |peer| groups(peer).map(|group| group.name().to_owned());
        let address = addresses(&Peer::ControlPlane).next().unwrap_or_default();
        let nodes = addresses(&Peer::Nodes).collect();
        ClusterSummary { platform: "kops", name: self.name.to_owned(), address, nodes }
    }

    /// Without a spec or manifests, nothing shows the cluster's DNS or its pod network.
    pub fn needs(&self, document: &Document) -> Vec<Need> {
        if let Some(spec) = self.spec {
            return Need::all([requirements::flows(spec), spec.firewall.clone()].concat());
        }
        let cni = if self.manifests.contains("\n    calico:") {
            Cni::Calico
        } else if self.manifests.contains("\n    amazonvpc:") {
            Cni::AmazonVpc
        } else {
            Cni::Cilium
        };
        let has_dns = self.manifests.contains("dnsZone:")
            || document.resources.iter().any(|resource| resource.kind.starts_with("aws_route53_"));
        let with_dns: Vec<String> =
            requirements::flows_with(cni, true).iter().map(Flow::resource_name).collect();
        let need = |flow: Flow| {
            let is_conditional =
                matches!(flow.traffic, Traffic::Udp(_)) || !with_dns.contains(&flow.resource_name());
            Need { is_guess: is_conditional && self.manifests.is_empty(), flow }
        };
        requirements::flows_with(cni, has_dns).into_iter().map(need).collect()
    }
}

/// What a security group or an instance profile is for, by the first word of its names that tells.
fn purpose(resource: &Resource) -> Option<Peer> {
    words(resource).iter().find_map(|word| match word.as_str() {
        "api" | "elb" | "nlb" | "lb" => Some(Peer::Api),
        // These are more often the roles of a cluster's controllers.
        "controller" | "controllers" => None,
        _ => hints::role(word),
    })
}

fn words(resource: &Resource) -> Vec<String> {
    [Some(resource.name.as_str()), resource.text("name")]
        .into_iter()
        .flatten()
        .flat_map(hints::words)
        .collect()
}

fn tagged_groups<'d>(document: &'d Document, name: &str, has_spec: bool) -> Vec<&'d Resource> {
    let is_member = |group: &&Resource| {
        let is_rendered =
            has_spec && ["api", "control_plane", "nodes", "jump_host"].contains(&group.name.as_str());
        is_rendered || group.tag(KopsCluster::NAME_TAG) == Some(name)
    };
    document.all("aws_security_group").filter(is_member).collect()
}

/// The name and the groups of a cluster that gets them through `securityGroupOverride`, which needs no tags.
fn untagged_groups<'d>(
    document: &'d Document,
    firewall: &SecurityGroups<'d>,
    machines: &Machines<'d>,
    control_plane: &'d Resource,
) -> Option<(&'d str, Vec<&'d Resource>)> {
    let is_member = |group: &&'d Resource| match purpose(group) {
        _ if group.module != control_plane.module || machines.use_group(&Target::Resource(group)) => false,
        // Another load balancer may serve anything.
        Some(Peer::Api) => words(group).iter().any(|word| word == "api"),
        other => other.is_some(),
    };
    let groups: Vec<&Resource> = document.all("aws_security_group").filter(is_member).collect();
    let has = |peer: Peer| groups.iter().any(|group| purpose(group).as_ref() == Some(&peer));
    let admits = |port| firewall.has_rule_for(&Link::to_resource(control_plane), Traffic::tcp(port));
    let hints = Hints::of_document(document);
    let is_other = document.has("aws_eks_cluster") || hints.has("eks") || admits(KUBEADM_PORT);
    let has_profile = document.all("aws_iam_instance_profile").any(|profile| purpose(profile).is_some());
    let is_like_kops = hints.show_kubernetes() || admits(KOPS_PORT) || has(Peer::Api) || has_profile;
    if !has(Peer::Nodes) || !(hints.has("kops") || (is_like_kops && !is_other)) {
        return None;
    }
    let tagged =
        nodes::tags(control_plane).into_iter().find_map(|(key, _)| key.strip_prefix(CLUSTER_TAG_PREFIX));
    let own = control_plane.text("name").unwrap_or("Kubernetes");
    let named = own.strip_prefix("masters.").or(own.strip_suffix("-masters")).unwrap_or(own);
    Some((tagged.unwrap_or(named), groups))
}

fn topology<'d>(tracer: &Tracer<'d>, name: &str, groups: &[&'d Resource]) -> Topology<'d> {
    let tag = cluster_tag(name);
    let all_subnets = tracer.document.within("", "aws_subnet");
    // Only the manifests say which of these subnets have instances.
    let subnets = Link::to_some_of(all_subnets.filter(|subnet| subnet.is_data || subnet.tag(&tag).is_some()));
    let mut topology = Topology::new(tracer, &subnets);
    for group in groups {
        let Some(peer) = purpose(group) else { continue };
        let mut end = FlowEnd::new(&peer.to_string(), Link::to_resource(group), &subnets);
        // kops gives instances in a public subnet a public IP, whatever the subnet's own setting.
        end.has_public_ip = Some(Answer::Yes);
        end.needs_route = matches!(peer, Peer::ControlPlane | Peer::Nodes);
        topology.members.entry(peer).or_default().push(end);
    }
    topology
}
