//! The flags, files and volumes of the control plane's components.

use std::collections::BTreeMap;

use serde_json::json;

use super::flags::{self, FILES};
use crate::catalog::versions::Minor;
use crate::cluster::{Check, Tags, consists_of, is_dns_label, is_word};
use crate::diagnostic::{Code, did_you_mean};
use crate::spec::{self, Component, Field, Flag, Located, Named, Settings};

const AUDIT_POLICY: &str = "audit-policy.yaml";
const TRUSTED_CERTIFICATES: &str = "trusted-certificates.crt";
/// kubeadm or the playbooks mount these already, or a volume would hide the component's own files.
const MOUNTED: [&str; 7] = [
    "/etc",
    "/etc/kubernetes",
    "/etc/kubernetes/files",
    "/etc/kubernetes/pki",
    "/etc/kubernetes/pki/etcd",
    "/usr/local/bin",
    "/var/lib/etcd",
];

#[derive(Debug, Clone)]
pub struct Components {
    /// Each value is a text, or a list of them for a flag that is repeated.
    pub api_server: Settings,
    pub controller_manager: Settings,
    pub scheduler: Settings,
    pub etcd: Settings,
    pub files: Tags,
    pub volumes: BTreeMap<String, Volume>,
}

#[derive(Debug, Clone)]
pub struct Volume {
    pub components: Vec<String>,
    pub is_writable: bool,
}

pub fn resolve(spec: &spec::Kubeadm, version: Minor, check: &mut Check) -> Components {
    let names = spec.files.items().iter().map(|(name, _)| name);
    let help = "use letters, digits, dots, hyphens and underscores, with no directory";
    check.verify(names, |name| is_word(name, "-_.", 100), "`{}` cannot be a file's name", help);
    let mut api_server = flags(Component::ApiServer, &spec.api_server, spec, version, check);
    if let Some(oidc) = spec.oidc.get() {
        api_server.extend(oidc_flags(oidc, check));
    }
    Components {
        api_server,
        controller_manager: flags(
            Component::ControllerManager,
            &spec.controller_manager,
            spec,
            version,
            check,
        ),
        scheduler: flags(Component::Scheduler, &spec.scheduler, spec, version, check),
        etcd: flags(Component::Etcd, &spec.etcd, spec, version, check),
        files: spec.files.to_map(),
        volumes: spec.volumes.items().iter().map(|(path, written)| volume(path, written, check)).collect(),
    }
}

fn flags(
    component: Component,
    field: &Field<Named<Flag>>,
    spec: &spec::Kubeadm,
    version: Minor,
    check: &mut Check,
) -> Settings {
    let mut files: Vec<&str> = spec.files.items().iter().map(|(name, _)| name.as_str()).collect();
    files.push(AUDIT_POLICY);
    if spec.trusted_certificates.is_written() {
        files.push(TRUSTED_CERTIFICATES);
    }
    for (flag, value) in field.items() {
        if !is_dns_label(flag) {
            let help = "write it like `event-ttl: 2h`, with no `--`";
            check.invalid(&flag.span, format!("`{flag}` is not the name of a flag"), help);
        } else if let Some((message, help)) = conflict(component, flag, &value.0, spec) {
            check.error(Code::ConflictingFields, &flag.span, message, help);
        } else if let Some(name) = value.0.strip_prefix(FILES).filter(|name| !files.contains(name)) {
            let help = did_you_mean(name, files.iter().copied()).unwrap_or_else(|| "add it".to_owned());
            check.invalid(&value.span, format!("`kubeadm.files` has no `{name}`"), help);
        } else {
            flags::verify(component, flag, value, version, check);
            flags::verify_file(component, flag, value, spec, check);
        }
    }
    flags::verify_plugins_agree(field, check);
    field.items().iter().map(|(flag, value)| (flag.to_string(), value.0.clone().into())).collect()
}

/// What a flag would break, and what to do instead.
fn conflict(
    component: Component,
    flag: &str,
    value: &str,
    spec: &spec::Kubeadm,
) -> Option<(&'static str, &'static str)> {
    use Component::{ApiServer, ControllerManager, Etcd, Scheduler};
    let is_authentication = flag.starts_with("oidc-") || flag == "authentication-config";
    match (component, flag) {
        (_, "service-cluster-ip-range") => {
            Some(("the other components would not use this CIDR", "use `network.serviceCidr`"))
        }
        (_, "cluster-cidr") => {
            Some(("the other components would not use this CIDR", "use `network.podCidr`"))
        }
        (ApiServer, "advertise-address" | "bind-address" | "secure-port") => Some((
            "nodes and health checks expect the API on port 6443 of each control plane node",
            "remove it",
        )),
        (ApiServer, "anonymous-auth") if !value.eq_ignore_ascii_case("true") => Some((
            "the kubelet's, the virtual IP's and load balancers' health checks are anonymous, and would all fail",
            "remove it; anonymous callers can read only the API's health and version",
        )),
        (ApiServer, "encryption-provider-config") if value.starts_with(FILES) => Some((
            "its keys would be in the output directory, and in no backup",
            "put the file under /etc/kubernetes/pki on each control plane node",
        )),
        (ApiServer, "audit-log-path")
            if value.rsplit_once('/').is_some_and(|(directory, _)| hides_files(directory)) =>
        {
            Some((
                "the log's directory is mounted from the host, and would hide the API server's files",
                "put it under /var/log",
            ))
        }
        (ApiServer, _) if is_authentication && flag != "oidc-ca-file" && spec.oidc.is_written() => {
            Some(("`kubeadm.oidc` configures the provider too", "keep one of the two"))
        }
        (ControllerManager | Scheduler, "secure-port") => {
            Some(("health checks expect the component on its usual port", "remove it"))
        }
        (ControllerManager | Scheduler, "bind-address")
            if !["0.0.0.0", "127.0.0.1", "::"].contains(&value) =>
        {
            Some(("health checks expect the component on 127.0.0.1", "write `0.0.0.0` for all addresses"))
        }
        (
            Etcd,
            "name"
            | "data-dir"
            | "advertise-client-urls"
            | "listen-client-urls"
            | "listen-peer-urls"
            | "initial-advertise-peer-urls"
            | "initial-cluster"
            | "initial-cluster-state",
        ) => Some(("kubeadm sets this for each member, and backups and joins rely on it", "remove it")),
        (Etcd, "force-new-cluster") => {
            Some(("each member would leave the cluster and form its own", "use `terrakeel restore`"))
        }
        _ => None,
    }
}

fn hides_files(directory: &str) -> bool {
    directory.is_empty() || MOUNTED.contains(&directory)
}

fn oidc_flags(spec: &Located<spec::Oidc>, check: &mut Check) -> Settings {
    let issuer = check.required(&spec.issuer, &spec.span, "issuer: https://id.example.com");
    let issuer = issuer.map(|url| check.url(url, &["https://"], "an issuer's URL"));
    check.required(&spec.client_id, &spec.span, "clientId: kubernetes");
    let texts =
        [&spec.client_id, &spec.username_claim, &spec.groups_claim].into_iter().filter_map(Field::get);
    check.verify(texts, |text| !text.trim().is_empty(), "this is empty", "give it a value");
    // With `sys`, a provider could still send `tem:masters`.
    let is_safe = |prefix: &str| {
        prefix != "-"
            && ["system:", "kubeadm:"].iter().all(|own| !own.starts_with(prefix) && !prefix.starts_with(own))
    };
    let message = "with the prefix `{}`, the provider could claim a built-in admin group";
    check.verify(spec.prefix.get(), is_safe, message, "write one such as `oidc:`");
    let prefix = spec.prefix.or("oidc:".to_owned());
    let claims = spec.required_claims.to_map().into_iter().map(|(claim, value)| format!("{claim}={value}"));
    let flags = [
        ("oidc-issuer-url", json!(issuer)),
        ("oidc-client-id", json!(spec.client_id.value())),
        ("oidc-username-claim", json!(spec.username_claim.value())),
        ("oidc-username-prefix", json!(prefix)),
        ("oidc-groups-claim", json!(spec.groups_claim.value())),
        ("oidc-groups-prefix", json!(prefix)),
        ("oidc-required-claim", claims.collect()),
    ];
    let is_set = |value: &serde_json::Value| !value.is_null() && *value != json!([]);
    flags
        .into_iter()
        .filter(|(_, value)| is_set(value))
        .map(|(flag, value)| (flag.to_owned(), value))
        .collect()
}

fn volume(path: &Located<String>, spec: &Located<spec::Volume>, check: &mut Check) -> (String, Volume) {
    let is_name = |part: &str| consists_of(part, "-_.+@", 255) && part != "." && part != "..";
    if !path.strip_prefix('/').is_some_and(|rest| rest.split('/').all(is_name)) {
        check.invalid(
            &path.span,
            format!("`{path}` is not an absolute path"),
            "write it like `/var/run/kms`",
        );
    } else if hides_files(path) {
        let message = format!("a volume at {path} would hide what the components already have there");
        check.invalid(&path.span, message, "use a directory of your own");
    }
    check.required(&spec.components, &spec.span, "components: [apiServer]");
    check.not_empty(&spec.components, "list some, such as `apiServer`");
    check.no_duplicates(spec.components.items());
    let components = spec.components.items().iter().map(ToString::to_string).collect();
    (path.value.clone(), Volume { components, is_writable: spec.writable.or(false) })
}
