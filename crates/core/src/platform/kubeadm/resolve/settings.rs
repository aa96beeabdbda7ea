//! The user's settings for containerd, the kubelet and kube-proxy.

use crate::catalog::versions::Minor;
use crate::cluster::Check;
use crate::cluster::kubelet::{self, Installer, Nodes};
use crate::spec::{self, CheckedSettings, Field, Settings};

#[derive(Debug, Clone)]
pub struct Programs {
    pub containerd: Settings,
    pub kubelet: Settings,
    pub kube_proxy: Settings,
}

pub fn programs(spec: &spec::Kubeadm, version: Minor, check: &mut Check) -> Programs {
    Programs {
        containerd: without_nulls(&spec.containerd, check),
        kubelet: kubelet(&spec.kubelet, &Settings::new(), &[], version, check),
        kube_proxy: without_nulls(&spec.kube_proxy, check),
    }
}

pub fn kubelet(
    field: &Field<CheckedSettings>,
    inherited: &Settings,
    machine_types: &[String],
    version: Minor,
    check: &mut Check,
) -> Settings {
    const MERGE: &str = "mergeDefaultEvictionSettings";
    let nodes = Nodes { installer: Installer::Kubeadm, inherited, machine_types };
    let mut settings = kubelet::settings(field, nodes, check);
    // One threshold must not turn off the others, or a full disk would evict nothing.
    if settings.contains_key("evictionHard") && version >= Minor(33) && !inherited.contains_key(MERGE) {
        settings.entry(MERGE).or_insert(true.into());
    }
    settings
}

fn without_nulls(field: &Field<Settings>, check: &mut Check) -> Settings {
    let Some(settings) = field.get() else { return Settings::new() };
    for (name, _) in settings.iter().filter(|(_, value)| kubelet::holds_null(value)) {
        check.invalid(&settings.span, format!("`{name}` lacks a value"), "give it one, or remove it");
    }
    settings.value.clone()
}
