//! The user's settings for containerd, the kubelet and kube-proxy.

use crate::cluster::{Check, kubelet};
use crate::spec::{self, Field, Settings};

#[derive(Debug, Clone)]
pub struct Programs {
    pub containerd: Settings,
    pub kubelet: Settings,
    pub kube_proxy: Settings,
}

pub fn programs(spec: &spec::Kubeadm, check: &mut Check) -> Programs {
    Programs {
        containerd: without_nulls(&spec.containerd, check),
        kubelet: kubelet::settings(spec.kubelet.get(), check),
        kube_proxy: without_nulls(&spec.kube_proxy, check),
    }
}

fn without_nulls(field: &Field<Settings>, check: &mut Check) -> Settings {
    let Some(settings) = field.get() else { return Settings::new() };
    for (name, _) in settings.iter().filter(|(_, value)| kubelet::holds_null(value)) {
        check.invalid(&settings.span, format!("`{name}` lacks a value"), "give it one, or remove it");
    }
    settings.value.clone()
}
