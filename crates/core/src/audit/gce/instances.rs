//! Finds the cluster's instances. Nothing marks them, so their names and network tags have to tell.

use indexmap::IndexMap;
use ipnet::IpNet;

use crate::audit::{Answer, Link, NETWORK, Resource, SERVICE_ACCOUNT, SUBNETWORK, Target, Tracer, hints};
use crate::cluster::Peer;

const TYPES: [&str; 3] = [
    "google_compute_instance",
    "google_compute_instance_template",
    "google_compute_region_instance_template",
];

/// Instances that the firewall treats alike.
pub struct Instances<'d> {
    /// The first of them.
    pub resource: &'d Resource,
    pub role: Peer,
    pub label: &'d str,
    /// An instance template counts as two.
    pub count: usize,
    pub network: Link<'d>,
    /// That of the subnetwork, if the document shows it.
    pub cidr: Option<IpNet>,
    pub tags: Vec<&'d str>,
    pub service_account: Link<'d>,
    pub has_egress: Answer,
}

/// The source or the destination of a flow.
pub enum FlowEnd<'a> {
    Instances(&'a Instances<'a>),
    /// A label, and CIDRs.
    External(String, Vec<IpNet>),
}

impl FlowEnd<'_> {
    pub fn label(&self) -> &str {
        match self {
            Self::Instances(instances) => instances.label,
            Self::External(label, _) => label,
        }
    }
}

pub fn read<'d>(tracer: &Tracer<'d>) -> Vec<Instances<'d>> {
    let mut alike: IndexMap<_, Instances> = IndexMap::new();
    for instances in tracer.document.all_of(&TYPES).filter_map(|resource| read_one(tracer, resource)) {
        let Instances { role, network, cidr, tags, service_account, has_egress, .. } = &instances;
        let key = (role.clone(), network.clone(), *cidr, tags.clone(), service_account.clone(), *has_egress);
        alike.entry(key).and_modify(|first| first.count += instances.count).or_insert(instances);
    }
    let labels: Vec<&str> = alike.values().map(|instances| instances.label).collect();
    for instances in alike.values_mut() {
        if labels.iter().filter(|label| **label == instances.label).count() > 1 {
            instances.label = &instances.resource.address;
        }
    }
    alike.into_values().collect()
}

fn read_one<'d>(tracer: &Tracer<'d>, resource: &'d Resource) -> Option<Instances<'d>> {
    let tags = resource.texts("tags");
    let names =
        [vec![resource.name.as_str()], tags.clone(), resource.texts("name"), resource.texts("name_prefix")];
    let role = hints::role_by_names(names.concat())?;
    let label = match role {
        Peer::ControlPlane => "control plane",
        Peer::JumpHost => "jump host",
        _ => "workers",
    };
    // The provider computes those of these attributes that are left out.
    let follow_if_set = |path: &str, kind| {
        let is_set = resource.text(path).is_some() || tracer.config.sets(resource, path);
        if is_set { tracer.follow(resource, path, kind) } else { Link::default() }
    };
    let subnets = follow_if_set("network_interface.0.subnetwork", SUBNETWORK);
    let mut network = follow_if_set("network_interface.0.network", NETWORK);
    if network.is_empty() {
        network = subnets.flat_map(|subnet| tracer.follow(subnet, "network", NETWORK));
    }
    let has_egress = resource.has_block("network_interface.0.access_config")
        || tracer.document.has("google_compute_router_nat");
    let may_have_route = network.first_certain().and_then(Target::managed).is_none()
        || tracer.document.has("google_compute_route");
    let subnet = subnets.first_certain().and_then(Target::resource);
    Some(Instances {
        resource,
        role,
        label,
        count: if resource.kind == "google_compute_instance" { 1 } else { 2 },
        cidr: subnet.and_then(|subnet| subnet.text("ip_cidr_range")?.parse().ok()),
        network,
        tags,
        service_account: follow_if_set("service_account.0.email", SERVICE_ACCOUNT),
        has_egress: Answer::from(has_egress).or_unknown_if(may_have_route),
    })
}
