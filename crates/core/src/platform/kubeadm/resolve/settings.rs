//! The user's settings for containerd, the kubelet and kube-proxy.

use crate::cluster::Check;
use crate::cluster::kubelet::{self, Installer, Nodes};
use crate::spec::{self, CheckedSettings, Field, Settings};

#[derive(Debug, Clone)]
pub struct Programs {
    pub containerd: Settings,
    pub kubelet: Settings,
    pub kube_proxy: Settings,
}

pub fn programs(spec: &spec::Kubeadm, check: &mut Check) -> Programs {
    Programs {
        containerd: without_nulls(&spec.containerd, check),
        kubelet: kubelet(&spec.kubelet, &Settings::new(), &[], check),
        kube_proxy: without_nulls(&spec.kube_proxy, check),
    }
}

/// The playbooks write these to a drop-in file, so an `evictionHard` keeps the defaults of the other signals.
pub fn kubelet(
    field: &Field<CheckedSettings>,
    inherited: &Settings,
    machine_types: &[String],
    check: &mut Check,
) -> Settings {
    kubelet::settings(field, Nodes { installer: Installer::Kubeadm, inherited, machine_types }, check)
}

fn without_nulls(field: &Field<Settings>, check: &mut Check) -> Settings {
    let Some(settings) = field.get() else { return Settings::new() };
    for (name, _) in settings.iter().filter(|(_, value)| kubelet::holds_null(value)) {
        check.invalid(&settings.span, format!("`{name}` lacks a value"), "give it one, or remove it");
    }
    settings.value.clone()
}
