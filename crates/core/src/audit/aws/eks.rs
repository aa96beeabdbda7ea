//! An EKS cluster: its nodes, its network, and who may authenticate to it.

use indexmap::IndexMap;
use serde_json::Value;

use super::endpoints::{self, Endpoints};
use super::nodes::{MACHINE_TYPES, NodeGroup};
use super::topology::{FlowEnd, Topology};
use crate::audit::{
    Answer, CLUSTER, ClusterSummary, Document, Link, Need, Resource, SECURITY_GROUP, SUBNET, Target, Tracer,
    value,
};
use crate::catalog::versions::Minor;
use crate::cluster::{Cluster, Flow, Peer};
use crate::platform::eks::{self, requirements};
use crate::requirements::flow::{egress, to_api_server};

pub struct EksCluster<'d> {
    pub resource: &'d Resource,
    /// Empty if it is known only after apply.
    pub name: &'d str,
    pub spec: Option<&'d eks::Cluster>,
    pub node_groups: Vec<NodeGroup<'d>>,
    pub subnets: Link<'d>,
    pub topology: Topology<'d>,
    pub endpoints: Endpoints<'d>,
}

impl<'d> EksCluster<'d> {
    pub fn read(tracer: &Tracer<'d>, resource: &'d Resource, spec: Option<&'d Cluster>) -> Self {
        let name = resource.text("name").unwrap_or_default();
        let spec = match spec {
            Some(Cluster::Eks(spec)) if spec.name == name => Some(&**spec),
            _ => None,
        };
        let subnets = tracer.follow(resource, "vpc_config.0.subnet_ids", SUBNET);
        let topology = Topology::new(tracer, &subnets);
        let endpoints = Endpoints::read(tracer, &topology.vpcs);
        let mut cluster = Self {
            resource,
            name,
            spec,
            node_groups: Vec::new(),
            subnets: subnets.clone(),
            topology,
            endpoints,
        };
        if cluster.has_auto_mode() && resource.is_set("compute_config.0.node_pools") {
            cluster.node_groups.push(NodeGroup::auto_mode(tracer, resource, &subnets));
        }
        for group in cluster.children(tracer, &["aws_eks_node_group", "aws_eks_fargate_profile"]) {
            cluster.node_groups.push(NodeGroup::managed(tracer, group, resource));
        }
        for group in tracer.document.all_of(&MACHINE_TYPES) {
            let group = NodeGroup::self_managed(tracer, group);
            if group.belongs_to(tracer, resource) {
                cluster.node_groups.push(group);
            }
        }
        cluster.read_topology(tracer, &subnets);
        cluster
    }

    fn read_topology(&mut self, tracer: &Tracer<'d>, subnets: &Link<'d>) {
        let cluster_group = Link::to_resource(self.resource);
        let mut control_plane =
            tracer.follow(self.resource, "vpc_config.0.security_group_ids", SECURITY_GROUP);
        control_plane.add(cluster_group.clone());

        let mut nodes = self.distinct_nodes(tracer);
        // The nodes' security group needs its rules even before Karpenter has launched a node into it.
        if nodes.is_empty()
            && self.spec.is_some()
            && let Some(group) = tracer.document.root_resource("aws_security_group.nodes")
        {
            nodes.push(FlowEnd::new("nodes", Link::to_resource(group), subnets));
        }

        // With private DNS, a service's name leads to its endpoint even if there is a route to the internet.
        let used: Vec<&str> =
            self.node_groups.iter().flat_map(|group| self.services(tracer, group)).collect();
        let mut endpoints = Vec::new();
        for endpoint in self.endpoints.all.iter().filter(|endpoint| endpoint.tables.is_none()) {
            let is_used =
                self.spec.is_some() || endpoint.service.is_none_or(|service| used.contains(&service));
            if is_used && endpoint.has_private_dns != Answer::No {
                endpoints.push(endpoint.end(tracer));
            }
        }
        endpoints.dedup_by(|left, right| left.groups == right.groups);

        let label = Peer::EksGroup.to_string();
        let eks_group = match self.node_groups.iter().find(|group| group.is_auto_mode()) {
            Some(auto_mode) => self.end(tracer, &label, &[auto_mode]),
            None => FlowEnd::new(&label, cluster_group, subnets),
        };
        self.topology.members.extend([
            (Peer::ControlPlane, vec![FlowEnd::new("control plane", control_plane, subnets)]),
            (Peer::EksGroup, vec![eks_group]),
            (Peer::Endpoints, endpoints),
            (Peer::Nodes, nodes),
        ]);
    }

    /// One entry for each set of node groups that the network treats alike.
    fn distinct_nodes(&self, tracer: &Tracer<'d>) -> Vec<FlowEnd<'d>> {
        let mut alike: IndexMap<_, Vec<&NodeGroup>> = IndexMap::new();
        // A spec has separate flows for Fargate and Auto Mode.
        let is_pool =
            |group: &&NodeGroup| self.spec.is_none() || !(group.is_fargate() || group.is_auto_mode());
        for group in self.node_groups.iter().filter(is_pool) {
            alike
                .entry((&group.security_groups, &group.subnets, group.has_public_ip()))
                .or_default()
                .push(group);
        }
        let mut ends = Vec::new();
        for groups in alike.values() {
            let first = if groups[0].is_auto_mode() { "Auto Mode" } else { &groups[0].resource.address };
            let label = match groups.len() {
                _ if alike.len() == 1 => "nodes".to_owned(),
                1 => first.to_owned(),
                count => format!("{first} and {} more", count - 1),
            };
            ends.push(self.end(tracer, &label, groups));
        }
        ends
    }

    fn end(&self, tracer: &Tracer<'d>, label: &str, groups: &[&NodeGroup<'d>]) -> FlowEnd<'d> {
        let mut services: Vec<_> = groups.iter().flat_map(|group| self.services(tracer, group)).collect();
        services.sort_unstable();
        services.dedup();
        FlowEnd { services, ..NodeGroup::end(tracer, label, groups) }
    }

    /// The AWS services that a node calls before it is Ready.
    fn services(&self, tracer: &Tracer<'d>, group: &NodeGroup) -> Vec<&'static str> {
        let mut services = endpoints::FOR_IMAGES.to_vec();
        if group.is_fargate() || group.is_auto_mode() {
            return services;
        }
        services.push("ec2");
        // Without the endpoint as an argument, the script asks EKS for it.
        if let Some(script) = group.user_data(tracer).filter(|_| group.is_self_managed())
            && script.contains("/etc/eks/bootstrap.sh")
            && !script.contains("--apiserver-endpoint")
        {
            services.push("eks");
        }
        if let Some(cni) = self.addon(tracer, "vpc-cni") {
            if cni.has_block("pod_identity_association") {
                services.push("eks-auth");
            } else if tracer.is_set(cni, "service_account_role_arn") {
                services.push("sts");
            }
        }
        services
    }

    pub fn addon(&self, tracer: &Tracer<'d>, name: &str) -> Option<&'d Resource> {
        self.children(tracer, &["aws_eks_addon"])
            .into_iter()
            .find(|addon| addon.text("addon_name") == Some(name))
    }

    pub fn has_auto_mode(&self) -> bool {
        *self.resource.get("compute_config.0.enabled") == true
    }

    pub fn has_ipv6_pods(&self) -> bool {
        self.resource.text("kubernetes_network_config.0.ip_family") == Some("ipv6")
    }

    pub fn summary(&self) -> ClusterSummary {
        let nodes = self.node_groups.iter().map(|group| group.resource.address.clone()).collect();
        let (name, address) = (self.name.to_owned(), self.resource.address.clone());
        ClusterSummary { platform: "eks", name, address, nodes }
    }

    /// Without a spec: the flows of every cluster, and those of the add-ons that the document shows.
    pub fn needs(&self, document: &Document) -> Vec<Need> {
        let mut flows = if let Some(spec) = self.spec {
            [requirements::flows(spec), spec.firewall.clone()].concat()
        } else {
            let names = |kind, path| document.all(kind).filter_map(move |resource| resource.text(path));
            let addons = names("aws_eks_addon", "addon_name").map(|name| (name, true));
            let others = names("helm_release", "chart")
                .chain(names("aws_eks_pod_identity_association", "service_account"));
            requirements::flows_with(addons.chain(others.map(|name| (name, false))))
        };
        flows.push(requirements::to_endpoints());
        if self.spec.is_some() && self.node_groups.iter().any(NodeGroup::is_auto_mode) {
            let own =
                [to_api_server(443), egress("Auto Mode's nodes pull images"), requirements::to_endpoints()];
            flows.extend(own.map(|flow| Flow { from: Peer::EksGroup, ..flow }));
        }
        Need::all(flows)
    }

    /// The resources of these types whose `cluster_name` may be this cluster.
    pub fn children(&self, tracer: &Tracer<'d>, kinds: &'d [&str]) -> Vec<&'d Resource> {
        let cluster = Target::Resource(self.resource);
        let is_child = |child: &&'d Resource| {
            tracer.follow(child, "cluster_name", CLUSTER).contains(&cluster) != Answer::No
        };
        tracer.document.all_of(kinds).filter(is_child).collect()
    }

    pub fn version(&self) -> Option<Minor> {
        self.resource.text("version")?.parse().ok()
    }

    pub fn authentication_mode(&self) -> &str {
        self.resource.text("access_config.0.authentication_mode").unwrap_or("CONFIG_MAP")
    }
}

pub fn aws_auth_config_maps(document: &Document) -> Vec<&Resource> {
    const TYPES: [&str; 3] =
        ["kubernetes_config_map", "kubernetes_config_map_v1", "kubernetes_config_map_v1_data"];
    document.all_of(&TYPES).filter(|map| map.text("metadata.0.name") == Some("aws-auth")).collect()
}

/// The entries under a key of aws-auth that grant a Kubernetes group. `None` if known only after apply.
pub fn aws_auth_entries(config_map: &Resource, key: &str, group: &str) -> Option<Vec<Value>> {
    let path = format!("data.{key}");
    if config_map.is_unknown(&path) {
        return None;
    }
    // The authenticator reads the first document, and maps nobody if that is not a list.
    let Some(Ok(documents)) = config_map.text(&path).map(value::yaml_documents) else {
        return Some(Vec::new());
    };
    let grants_group = |entry: &&Value| value::items(&entry["groups"]).iter().any(|own| own == group);
    Some(documents.iter().take(1).flat_map(value::items).filter(grants_group).cloned().collect())
}
