//! The variables of the playbooks. Those that are left out have their defaults in `roles/cluster/defaults`.

use serde_json::{Value as Json, json};

use crate::cluster::{Common, Taint, names};
use crate::platform::kubeadm::{Backups, Cluster, Downloads, Endpoint, Group, Machines, PodNetwork};
use crate::spec::{Cni, Encapsulation, Settings};
use crate::yaml::Yaml;

pub fn of_cluster(cluster: &Cluster) -> String {
    let Cluster { common: Common { name, .. }, network, programs, components, .. } = cluster;
    let volumes = components.volumes.iter().map(|(path, volume)| {
        (path.clone(), json!({ "components": volume.components, "writable": volume.is_writable }))
    });
    let parts = [
        json!({
            "cluster_name": name,
            "kubernetes_version": cluster.kubernetes.to_string(),
            "pod_cidr": network.pods,
            "service_cidr": network.services,
        }),
        pod_network(cluster),
        endpoint(&cluster.machines),
        json!({ "api_extra_names": cluster.api_names }),
        downloads(&cluster.downloads),
        cluster.backups.as_ref().map_or(Json::Null, backups),
        json!({
            "containerd_settings": programs.containerd,
            "kubelet_settings": programs.kubelet,
            "kube_proxy_settings": programs.kube_proxy,
            "api_server_arguments": components.api_server,
            "controller_manager_arguments": components.controller_manager,
            "scheduler_arguments": components.scheduler,
            "etcd_arguments": components.etcd,
            "control_plane_files": components.files,
            "control_plane_volumes": volumes.collect::<Json>(),
            "verify_kubelets": (!cluster.verifies_kubelets()).then_some(false),
            "machines_are_deleted": cluster.gce().map(|_| true),
            "ansible_ssh_common_args": "-F ssh_config",
            // Two clusters behind two jump hosts may use the same addresses, and must not share connections.
            "ansible_control_path_dir": format!("~/.ansible/cp/{}", &names::digest(name.as_bytes())[..8]),
        }),
    ];
    yaml_file("roles/cluster/defaults/main.yml describes every setting.", &joined(parts).into())
}

/// Empty if the group has no variables of its own.
pub fn of_group(group: &Group) -> String {
    let mut variables =
        joined([json!({ "node_labels": group.labels, "node_kubelet_settings": group.kubelet })]);
    if let Some(taints) = &group.taints {
        variables.insert("node_taints".to_owned(), taints.iter().map(Taint::to_json).collect());
    }
    if variables.is_empty() {
        return String::new();
    }

    yaml_file(&format!("The nodes of {}.", group.name), &variables.into())
}

fn pod_network(cluster: &Cluster) -> Json {
    match cluster.network.plugin {
        PodNetwork::Calico { encapsulation, mtu } => {
            let manifest =
                if encapsulation == Encapsulation::Vxlan { "calico-vxlan.yaml" } else { "calico.yaml" };
            json!({
                "pod_network": Cni::Calico.to_string(),
                "calico_encapsulation": encapsulation.to_string(),
                "calico_mtu": mtu,
                "calico_manifest_url": cluster.downloads.calico.as_ref().map(|base| format!("{base}/{manifest}")),
            })
        }
        // A VPC drops packets from and to addresses that it does not know.
        PodNetwork::Bridge => json!({
            "pod_network": Cni::Bridge.to_string(),
            "bridge_encapsulation": cluster.gce().map(|_| Encapsulation::Vxlan.to_string()),
        }),
        PodNetwork::Cilium => json!({ "pod_network": Cni::Cilium.to_string() }),
        PodNetwork::None => json!({ "pod_network": Cni::None.to_string() }),
    }
}

fn downloads(downloads: &Downloads) -> Json {
    let logins = downloads.logins.iter().map(|(host, login)| {
        (host.clone(), json!({ "username": login.username, "password_variable": login.password_variable }))
    });
    let proxy = downloads.proxy.as_ref();
    json!({
        "kubernetes_package_mirror": downloads.packages,
        "containerd_package_mirror": downloads.containerd,
        "registry_mirrors": downloads.registries,
        "registry_credentials": logins.collect::<Json>(),
        "proxy_http": proxy.map(|proxy| &proxy.http),
        "proxy_https": proxy.map(|proxy| &proxy.https),
        "proxy_exceptions": proxy.map(|proxy| &proxy.exceptions),
        "trusted_certificates": downloads.trusted_certificates,
    })
}

fn backups(backups: &Backups) -> Json {
    json!({
        "backup_schedule": backups.schedule.to_string(),
        "backup_keep": backups.keep,
        "backup_recipients": backups.recipients,
        "backup_copy_command": backups.copy_command,
    })
}

fn endpoint(machines: &Machines) -> Json {
    // On Compute Engine, the addresses come with the inventory.
    let Machines::Hosts(hosts) = machines else { return json!({}) };
    let mut variables = match &hosts.endpoint {
        Endpoint::OnlyControlPlane => json!({}),
        Endpoint::VirtualIp(address) => json!({ "api_virtual_ip": address }),
        Endpoint::LoadBalancer { host, port } => {
            json!({ "api_load_balancer": host, "api_load_balancer_port": port })
        }
    };
    variables["api_public_address"] = json!(hosts.public_address);
    variables
}

/// Merges several objects, and leaves out the entries that are null or empty.
pub fn joined(objects: impl IntoIterator<Item = Json>) -> Settings {
    let is_empty = |value: &Json| value.is_null() || *value == json!({}) || *value == json!([]);
    let entries = |object| if let Json::Object(entries) = object { entries } else { Settings::new() };
    objects.into_iter().flat_map(entries).filter(|(_, value)| !is_empty(value)).collect()
}

/// Ansible treats any string as a template unless it is tagged `!unsafe`.
pub fn yaml_file(comment: &str, document: &Json) -> String {
    let mut yaml = Yaml::from(document);
    yaml.tag("!unsafe", |text| text.contains('{') || text.starts_with("#jinja2:"));
    format!("---\n# {comment}\n{yaml}")
}
