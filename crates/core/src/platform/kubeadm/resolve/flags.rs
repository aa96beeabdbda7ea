//! Whether a component starts with a flag. `kubeadm config validate` passes any.

use std::path::Path;

use crate::catalog::components::{self, PLUGIN};
use crate::catalog::versions::Minor;
use crate::cluster::units::seconds;
use crate::cluster::{Check, programs};
use crate::diagnostic::Code;
use crate::spec::{self, Component, Field, Flag, Located, Named};

/// Where the components find `kubeadm.files`.
pub const FILES: &str = "/etc/kubernetes/files/";
const ENABLE: &str = "enable-admission-plugins";
const DISABLE: &str = "disable-admission-plugins";
/// What kubeadm mounts for the API server and the controller manager.
const CERTIFICATES: [&str; 6] = [
    "/etc/kubernetes/pki",
    "/etc/ssl/certs",
    "/etc/pki",
    "/etc/ca-certificates",
    "/usr/share/ca-certificates",
    "/usr/local/share/ca-certificates",
];

pub fn verify(
    component: Component,
    flag: &Located<String>,
    value: &Located<Flag>,
    version: Minor,
    check: &mut Check,
) {
    let program = match component {
        Component::ApiServer => "kube-apiserver",
        Component::ControllerManager => "kube-controller-manager",
        Component::Scheduler => "kube-scheduler",
        Component::Etcd => return,
    };
    let mut known = components::of(program);
    known.retain(|entry| entry.kind != PLUGIN);
    let what = format!("{program} {version} has no flag");
    let Some(entry) = programs::find(&known, flag, &what, version, &flag.span, check) else { return };
    let text = value.0.as_str();
    let expected = match entry.kind {
        "bool" if !is_boolean(text) => "`true` or `false`",
        "duration" if seconds(text).is_none() => "a duration such as `30s`, `5m` or `48h`",
        "int" if text.parse::<i64>().is_err() => "a whole number",
        _ if flag.value == "feature-gates" && !items(text).all(is_gate) => {
            "it like `First=true,Second=false`"
        }
        _ if flag.value == "authorization-mode" && !items(text).all(is_authorizer) => {
            "some of Node, RBAC, Webhook, ABAC, AlwaysAllow and AlwaysDeny, with commas between"
        }
        _ if [ENABLE, DISABLE].contains(&flag.as_str()) => {
            return programs::verify_plugins(items(text), version, &value.span, check);
        }
        _ => return,
    };
    check.invalid(&value.span, format!("`{flag}` cannot be `{text}`"), format!("write {expected}"));
}

pub fn verify_plugins_agree(flags: &Field<Named<Flag>>, check: &mut Check) {
    let value = |name| flags.items().iter().find(|(flag, _)| flag.value == name).map(|(_, value)| value);
    if let (Some(enabled), Some(disabled)) = (value(ENABLE), value(DISABLE))
        && let Some(plugin) =
            items(&disabled.0).find(|plugin| items(&enabled.0).any(|other| other == *plugin))
    {
        let message = format!("`{plugin}` is both enabled and disabled");
        check.error(Code::ConflictingFields, &disabled.span, message, "remove it from one of the lists");
    }
}

/// A component runs in a pod, which sees only the directories of the host that are mounted.
pub fn verify_file(
    component: Component,
    flag: &str,
    value: &Located<Flag>,
    spec: &spec::Kubeadm,
    check: &mut Check,
) {
    let names_file =
        ["file", "config", "-certificate", "-key", "-manifest"].iter().any(|end| flag.ends_with(end));
    if !names_file || flag == "runtime-config" || value.0.is_empty() {
        return;
    }
    let mut mounted = match component {
        Component::ApiServer => CERTIFICATES.to_vec(),
        Component::ControllerManager => {
            [&CERTIFICATES[..], &["/etc/kubernetes/controller-manager.conf"]].concat()
        }
        Component::Scheduler => vec!["/etc/kubernetes/scheduler.conf"],
        Component::Etcd => vec!["/etc/kubernetes/pki/etcd", "/var/lib/etcd"],
    };
    mounted.extend([FILES, "/dev"]);
    let volumes = spec.volumes.items().iter();
    let own = volumes.filter(|(_, volume)| volume.components.items().iter().any(|it| it.value == component));
    mounted.extend(own.map(|(path, _)| path.as_str()));
    if !mounted.iter().any(|directory| Path::new(&value.0).starts_with(directory)) {
        let message = format!("the pod of `{component}` does not see `{}`", value.0);
        let help = format!(
            "put the file in `kubeadm.files` and name it under {FILES}, or mount its directory with `kubeadm.volumes`"
        );
        check.invalid(&value.span, message, help);
    }
}

fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').filter(|item| !item.is_empty())
}

fn is_boolean(text: &str) -> bool {
    ["true", "True", "TRUE", "t", "T", "1", "false", "False", "FALSE", "f", "F", "0"].contains(&text)
}

fn is_gate(text: &str) -> bool {
    text.split_once('=').is_some_and(|(_, value)| is_boolean(value.trim()))
}

fn is_authorizer(text: &str) -> bool {
    ["Node", "RBAC", "Webhook", "ABAC", "AlwaysAllow", "AlwaysDeny"].contains(&text)
}
