//! Resolves the spec of a kubeadm cluster, on existing hosts or on Compute Engine.

mod access;
mod addons;
mod backups;
mod cluster;
mod components;
mod downloads;
mod flags;
mod hosts;
mod network;
mod settings;
mod ssh;

pub use crate::cluster::control_plane::CONTROL_PLANE;
use crate::cluster::{
    Check, Common, State, Unique, api_names, is_dns_label, kubernetes_version, labels, names,
    verify_pool_name,
};
use crate::platform::gce;
use crate::spec::{self, Located, Platform, Settings, Spec};
pub use access::{Bindings, Subject};
pub use addons::{CILIUM, METALLB, address_range};
pub use backups::Backups;
pub use cluster::{Addon, Cluster, Group, Machines};
pub use components::Components;
pub use downloads::Downloads;
pub use hosts::{Endpoint, Host, Hosts};
pub use network::{Network, PodNetwork};
pub use settings::Programs;
pub use ssh::Login;

pub(crate) fn resolve(spec: &Located<Spec>, check: &mut Check) -> Cluster {
    let network = network::resolve(&spec.network, check);
    let help = "use up to 63 lower-case letters, digits and hyphens";
    check.verify(spec.name.get(), is_dns_label, "`{}` cannot be the cluster's name", help);
    let is_gce = check.platform == Platform::Gce;
    let default = vec![check.default_pool()];
    let written_pools = if is_gce && !spec.pools.is_written() { &default } else { spec.pools.items() };
    let (machines, state) = if is_gce {
        let gce = gce::resolve(spec, written_pools, &network, check);
        let state = gce::state(&spec.state, &gce.region, check);
        (Machines::Gce(Box::new(gce)), state)
    } else {
        (Machines::Hosts(hosts::resolve(spec, &network, check)), State::default())
    };
    let (kubernetes, kubeadm) = (kubernetes_version(spec, check), spec.kubeadm.or_default());
    network::verify_version(spec, &network, kubernetes.minor, check);
    let programs = settings::programs(&kubeadm, check);
    let mut resource_names = Unique::default();
    let mut pools = Vec::new();
    for (name, written) in written_pools {
        resource_names.insert(&names::identifier(name), name, &name.span, check);
        let machine_types = written.machine_types.values();
        let kubelet = settings::kubelet(&written.kubelet, &programs.kubelet, &machine_types, check);
        pools.push(pool(name, written, machines.names_in(name), kubelet, check));
    }
    pools.sort_by(|left, right| left.name.cmp(&right.name));
    let control_plane =
        control_plane(&spec.control_plane.or_default(), machines.names_in(CONTROL_PLANE), check);
    let mut cluster = Cluster {
        common: Common::resolve(state, spec, check),
        kubernetes,
        control_plane,
        api_names: api_names(&spec.api.or_default(), check),
        programs,
        components: components::resolve(&kubeadm, kubernetes.minor, check),
        downloads: downloads::resolve(spec, &network, check),
        backups: spec.backups.get().map(|written| backups::resolve(written, check)),
        bindings: access::resolve(&spec.access, check),
        addons: Vec::new(),
        machines,
        network,
        pools,
    };
    addons::add_to(&mut cluster, spec, check);
    cluster
}

fn control_plane(spec: &spec::ControlPlane, nodes: Vec<String>, check: &mut Check) -> Group {
    Group {
        name: CONTROL_PLANE.to_owned(),
        nodes,
        labels: labels::labels(&spec.labels, check),
        taints: spec.taints.is_written().then(|| labels::taints(&spec.taints, check)),
        kubelet: Settings::new(),
    }
}

fn pool(
    name: &Located<String>,
    spec: &spec::Pool,
    nodes: Vec<String>,
    kubelet: Settings,
    check: &mut Check,
) -> Group {
    verify_pool_name(name, check);
    Group {
        name: name.value.clone(),
        nodes,
        labels: labels::of_pool(name, spec, check),
        taints: Some(labels::taints(&spec.taints, check)),
        kubelet,
    }
}
