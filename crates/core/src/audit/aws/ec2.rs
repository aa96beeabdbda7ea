//! Clusters that people build on EC2 themselves, as with kubeadm, Typhoon, `KubeOne` or k3s. Nothing marks their
//! machines, so user data, names, tags and open ports have to tell.

use indexmap::IndexMap;

use super::eks::EksCluster;
use super::nodes::{self, MACHINE_TYPES, NodeGroup};
use super::security_groups::SecurityGroups;
use super::topology::{FlowEnd, Topology};
use crate::audit::needs::{Evidence, KUBEADM_PORT, Needs, TELLING_TRAFFIC};
use crate::audit::{Answer, ClusterSummary, Hints, Link, Target, Tracer, address, hints};
use crate::cluster::{Peer, Traffic};
use crate::platform::kubeadm::PodNetwork;

pub struct Ec2Cluster<'d> {
    name: String,
    /// The first one is of the control plane.
    pub machines: Vec<Machine<'d>>,
    /// Here, `Peer::Nodes` includes the control plane nodes.
    pub topology: Topology<'d>,
    pub needs: Needs,
}

pub struct Machine<'d> {
    pub group: NodeGroup<'d>,
    role: Role,
    /// Whether only its open ports gave it the role.
    is_role_guessed: bool,
    /// Whether its own names, tags, user data or ports suggest Kubernetes.
    shows_kubernetes: bool,
    vpcs: Link<'d>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    ControlPlane,
    Worker,
    Etcd,
    JumpHost,
    Unknown,
}

/// The instances and Auto Scaling groups that are not nodes of EKS.
pub struct Machines<'d> {
    all: Vec<Machine<'d>>,
}

impl<'d> Machines<'d> {
    pub fn read(tracer: &Tracer<'d>, groups: &SecurityGroups<'d>, eks: &[EksCluster<'d>]) -> Self {
        let of_eks: Link = eks
            .iter()
            .flat_map(|eks| &eks.node_groups)
            .map(|group| Link::to_resource(group.resource))
            .collect();
        let others = tracer
            .document
            .all_of(&MACHINE_TYPES)
            .filter(|one| of_eks.contains(&Target::Resource(one)) == Answer::No);
        Self {
            all: others
                .map(|one| Machine::read(tracer, groups, NodeGroup::self_managed(tracer, one)))
                .collect(),
        }
    }

    /// Whether a machine that kops did not describe may be in the security group.
    pub fn use_group(&self, group: &Target<'d>) -> bool {
        let mut own = self.all.iter().filter(|machine| !machine.is_of_kops());
        own.any(|machine| machine.group.security_groups.targets.contains_key(group))
    }

    /// Also returns what could not be told. If `is_alone`, the document has no cluster of another kind, so
    /// whatever it says of Kubernetes is about these machines.
    pub fn clusters(
        mut self,
        tracer: &Tracer<'d>,
        groups: &SecurityGroups<'d>,
        pod_network: Option<PodNetwork>,
        is_alone: bool,
    ) -> (Vec<Ec2Cluster<'d>>, Option<String>) {
        self.all.retain(|machine| machine.role != Role::JumpHost && !machine.is_of_kops());
        if self.all.is_empty() {
            return (Vec::new(), None);
        }
        let hints = Hints::of_document(tracer.document);
        self.settle_control_plane(groups, is_alone && hints.show_kubernetes());

        let (mut clusters, mut rest) = (Vec::new(), self.all);
        while let Some(index) = rest.iter().position(Machine::is_certain_control_plane) {
            let first = rest.remove(index);
            let (others, left): (Vec<_>, _) = rest.into_iter().partition(|machine| machine.joins(&first));
            let machines = [first].into_iter().chain(others).collect();
            clusters.push(Ec2Cluster::new(tracer, groups, machines, &hints, pod_network));
            rest = left;
        }
        let doubt =
            rest.iter().find(|machine| machine.role == Role::ControlPlane || machine.shows_kubernetes);
        (
            clusters,
            doubt
                .map(|one| format!("whether {} is part of a Kubernetes cluster", one.group.resource.address)),
        )
    }

    /// If no machine shows both its role and Kubernetes, the rest of the document may make up for one of them.
    fn settle_control_plane(&mut self, groups: &SecurityGroups<'d>, is_about_kubernetes: bool) {
        if self.all.iter().any(Machine::is_certain_control_plane) {
            return;
        }
        let has_named = self.all.iter().any(|machine| machine.role == Role::ControlPlane);
        let has_worker =
            self.all.iter().any(|machine| machine.role == Role::Worker && machine.shows_kubernetes);
        let has_unnamed =
            self.all.iter().any(|machine| machine.role == Role::Unknown && machine.shows_kubernetes);
        for machine in &mut self.all {
            let serves_api = groups.has_rule_for(&machine.group.security_groups, Traffic::tcp(KUBEADM_PORT));
            if machine.role == Role::ControlPlane {
                machine.shows_kubernetes = is_about_kubernetes || has_worker;
            } else if !has_named && serves_api && (machine.role == Role::Unknown || !has_unnamed) {
                machine.role = Role::ControlPlane;
                machine.is_role_guessed = true;
            }
        }
    }
}

impl<'d> Machine<'d> {
    fn read(tracer: &Tracer<'d>, groups: &SecurityGroups<'d>, group: NodeGroup<'d>) -> Self {
        let security_groups = group.security_groups.certain().filter_map(Target::resource);
        let hints = Hints::of(group.resources().chain(security_groups));
        let shows_kubernetes = hints.show_kubernetes()
            || (hints.has("eks") && hints.has("bootstrap"))
            || TELLING_TRAFFIC
                .into_iter()
                .any(|traffic| groups.has_rule_for(&group.security_groups, traffic));
        let role = role_by_user_data(&group.user_data(tracer).unwrap_or_default())
            .or_else(|| role_by_names(&group, &hints))
            .unwrap_or(Role::Unknown);
        Self { role, is_role_guessed: false, shows_kubernetes, vpcs: tracer.vpcs(&group.subnets), group }
    }

    fn is_certain_control_plane(&self) -> bool {
        self.role == Role::ControlPlane && self.shows_kubernetes
    }

    fn is_of_kops(&self) -> bool {
        self.group.has_tag("kops.k8s.io/instancegroup")
    }

    fn joins(&self, control_plane: &Self) -> bool {
        let names = (self.group.tagged_cluster(), control_plane.group.tagged_cluster());
        let is_elsewhere = matches!(names, (Some(own), Some(other)) if own != other)
            || (!self.vpcs.is_empty() && self.vpcs.intersects(&control_plane.vpcs) == Answer::No);
        let has_role = match self.role {
            Role::ControlPlane => self.shows_kubernetes,
            Role::Worker | Role::Etcd => true,
            Role::JumpHost | Role::Unknown => false,
        };
        has_role && !is_elsewhere
    }
}

/// `None` also for a script that serves both roles.
fn role_by_user_data(script: &str) -> Option<Role> {
    let has_any = |markers: &[&str]| markers.iter().any(|marker| script.contains(marker));
    let leads = has_any(&["kubeadm init", "--control-plane", "--cluster-init", "k3s server", "rke2-server"]);
    let follows = has_any(&["K3S_URL", "k3s agent", "rke2-agent"])
        || (script.contains("kubeadm join") && !script.contains("--control-plane"));
    match (leads, follows) {
        (true, false) => Some(Role::ControlPlane),
        (false, true) => Some(Role::Worker),
        _ => None,
    }
}

/// Names are tried from the machine's own to those that it may share with others.
fn role_by_names(group: &NodeGroup, hints: &Hints) -> Option<Role> {
    let resource = group.resource;
    let mut names = vec![resource.name.as_str()];
    names.extend(resource.key.as_str());
    for (key, value) in group.resources().flat_map(nodes::tags) {
        if key.to_lowercase().contains("role") {
            names.extend([key, value]);
        } else if key == "Name" {
            names.push(value);
        }
    }
    names.extend(group.resources().filter_map(|one| one.text("name").or(one.text("name_prefix"))));
    names.extend(
        address::segments(&resource.module)
            .last()
            .into_iter()
            .flat_map(|call| [call.name, call.key.unwrap_or_default()]),
    );
    let words: Vec<String> = names.iter().copied().flat_map(hints::words).collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    let shared = group.security_groups.certain().filter_map(Target::resource).map(|one| one.name.as_str());
    let is_lightweight = hints.has_any(&["k3s", "rke2"]);
    let peer = match hints::role_by_names(names) {
        None | Some(Peer::Nodes) if has(&["etcd"]) => return Some(Role::Etcd),
        // These are the words of k3s and RKE2, but also of much else.
        None if is_lightweight && has(&["agent", "agents"]) => Peer::Nodes,
        None if is_lightweight && has(&["server", "servers"]) => Peer::ControlPlane,
        None => hints::role_by_names(shared)?,
        Some(peer) => peer,
    };
    Some(match peer {
        Peer::ControlPlane => Role::ControlPlane,
        Peer::JumpHost => Role::JumpHost,
        _ => Role::Worker,
    })
}

impl<'d> Ec2Cluster<'d> {
    fn new(
        tracer: &Tracer<'d>,
        groups: &SecurityGroups<'d>,
        machines: Vec<Machine<'d>>,
        hints: &Hints,
        pod_network: Option<PodNetwork>,
    ) -> Self {
        let with_role = |role| machines.iter().filter(move |machine| machine.role == role);
        let subnets = machines.iter().map(|machine| machine.group.subnets.clone()).collect();
        let mut topology = Topology::new(tracer, &subnets);
        let control_plane = ends(tracer, "control plane", with_role(Role::ControlPlane));
        let nodes = [control_plane.clone(), ends(tracer, "workers", with_role(Role::Worker))].concat();
        topology.members.extend([(Peer::ControlPlane, control_plane), (Peer::Nodes, nodes)]);

        let own_groups: Link = machines.iter().map(|machine| machine.group.security_groups.clone()).collect();
        // Where only an open port shows the control plane, some of its machines may be workers.
        let named = with_role(Role::ControlPlane).filter(|machine| !machine.is_role_guessed);
        let members: u64 = named.map(|machine| machine.group.size().unwrap_or(1).min(2)).sum();
        let evidence = Evidence {
            hints,
            has_rule_for: &|traffic| groups.has_rule_for(&own_groups, traffic),
            is_kops: false,
            has_stacked_etcd: members > 1 && with_role(Role::Etcd).next().is_none(),
            may_route_pods: machines
                .iter()
                .any(|machine| *machine.group.resource.get("source_dest_check") == false),
            pod_network,
        };
        let needs = evidence.needs();
        let vpc_name = || topology.vpcs.certain().find_map(|vpc| vpc.resource()?.tag("Name"));
        let name = machines.iter().find_map(|machine| machine.group.tagged_cluster()).or_else(vpc_name);
        Self { name: name.unwrap_or("Kubernetes").to_owned(), machines, topology, needs }
    }

    pub fn summary(&self) -> ClusterSummary {
        let address = |machine: &Machine| machine.group.resource.address.clone();
        let nodes =
            self.machines.iter().filter(|machine| machine.role == Role::Worker).map(address).collect();
        let address = self.machines.first().map(address).unwrap_or_default();
        ClusterSummary { platform: "ec2", name: self.name.clone(), address, nodes }
    }
}

/// One end for each set of machines that the network treats alike.
fn ends<'a, 'd: 'a>(
    tracer: &Tracer,
    label: &str,
    machines: impl Iterator<Item = &'a Machine<'d>>,
) -> Vec<FlowEnd<'d>> {
    let mut alike: IndexMap<_, Vec<&NodeGroup>> = IndexMap::new();
    for Machine { group, .. } in machines {
        alike.entry((&group.security_groups, group.has_public_ip())).or_default().push(group);
    }
    let end = |groups: &Vec<&NodeGroup<'d>>| {
        let label = if alike.len() == 1 { label } else { &groups[0].resource.address };
        let is_one_machine = matches!(groups[..], [only] if only.size() == Some(1) && *only.resource.get("max_size") == *only.resource.get("min_size"));
        FlowEnd { is_one_machine, ..NodeGroup::end(tracer, label, groups) }
    };
    alike.values().map(end).collect()
}
