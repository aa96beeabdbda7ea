//! What a pool's instances run: their operating system, kubelet settings and startup commands.

use serde_json::Value as Json;

use crate::catalog::kubelet::{BOTTLEROCKET, bottlerocket_name};
use crate::catalog::machines::{self, Accelerator, Architecture, Hardware};
use crate::cluster::kubelet::{self, Installer, Nodes, holds_null};
use crate::cluster::{Check, consists_of};
use crate::diagnostic::{Code, did_you_mean};
use crate::platform::aws::arn;
use crate::spec::{self, Field, Os, Reference, Settings};

/// EC2 allows 16 KiB of user data, and joining the cluster takes up to 4.
const MAX_OWN_USER_DATA: usize = 12 * 1024;

pub fn verify_os(spec: &spec::Pool, os: Os, hardware: Hardware, check: &mut Check) {
    let has_neuron_ami = os == Os::Al2023 && hardware.architecture == Architecture::X86;
    if let Some(image) = spec.image.key()
        && !spec.os.is_written()
    {
        let message = "a custom AMI needs `os`, which determines the format of the user data";
        check.error(Code::MissingField, &image.span, message, "add `os: al2023` or `os: bottlerocket`");
    } else if let Some(written) = spec.os.get()
        && hardware.accelerator == Some(Accelerator::Neuron)
        && !has_neuron_ami
        && !spec.image.is_written()
    {
        let message = format!("terrakeel knows no {os} AMI for {hardware}");
        check.error(Code::ConflictingFields, &written.span, message, "use `os: al2023`, or name an `image`");
    }
}

/// A disk cannot be smaller than its AMI's snapshot.
pub fn min_disk_gib(spec: &spec::Pool, os: Os) -> u32 {
    if os == Os::Al2023 && spec.image.is_written() { 8 } else { 20 }
}

pub fn kubelet(spec: &spec::Pool, os: Os, machine_types: &[String], check: &mut Check) -> Settings {
    let installer = if os == Os::Bottlerocket { Installer::Bottlerocket } else { Installer::Nodeadm };
    let nodes = Nodes { installer, inherited: &Settings::new(), machine_types };
    let (Some(written), Os::Bottlerocket) = (spec.kubelet.get(), os) else {
        return kubelet::settings(&spec.kubelet, nodes, check);
    };
    let at = |field: &str| written.span_of(&[field]).unwrap_or(&written.span);
    let lacking: Vec<&String> =
        written.settings.keys().filter(|field| bottlerocket_name(field).is_none()).collect();
    for field in &lacking {
        let offered = BOTTLEROCKET.map(|(name, _)| name);
        let help = did_you_mean(field, offered).unwrap_or_else(|| format!("it takes {}", offered.join(", ")));
        let message = format!("Bottlerocket cannot set the kubelet's `{field}`");
        check.error(Code::IneffectiveField, at(field), message, help);
    }
    if let Some(signals) = written.settings.get("evictionHard").and_then(Json::as_object)
        && let Some(signal) =
            ["memory.available", "nodefs.available"].iter().find(|it| !signals.contains_key(**it))
    {
        let message =
            format!("these thresholds replace Bottlerocket's own, so `{signal}` would evict no pod");
        check.warn(Code::ConflictingFields, at("evictionHard"), message, "add a threshold for it");
    }
    if lacking.is_empty() { kubelet::settings(&spec.kubelet, nodes, check) } else { Settings::new() }
}

pub fn startup(spec: &spec::Pool, os: Os, check: &mut Check) -> Vec<String> {
    if os == Os::Bottlerocket {
        check.ineffective(&spec.startup, "on Bottlerocket, which has no shell", "use `os: al2023`");
    }
    let commands = spec.startup.values();
    let size = |settings: &Settings| Json::from(settings.clone()).to_string().len();
    let settings = spec.kubelet.value().map_or(0, |kubelet| size(&kubelet.settings))
        + spec.os_config.value().map_or(0, size);
    let bytes = settings + commands.iter().map(|command| command.len() + 1).sum::<usize>();
    if bytes > MAX_OWN_USER_DATA {
        let at = spec.startup.span_or(spec.kubelet.span_or(spec.os_config.span_or(&check.top))).clone();
        let message = format!(
            "`startup`, `kubelet` and `osConfig` take {bytes} bytes, but the limit is {MAX_OWN_USER_DATA}"
        );
        check.invalid(&at, message, "put the script in S3 or in an AMI, and run it from here");
    }
    commands
}

pub fn os_config(spec: &spec::Pool, os: Os, check: &mut Check) -> Settings {
    const NODE_CONFIG: [&str; 5] = ["containerd", "featureGates", "instance", "kubelet", "network"];
    const JOINING: [&str; 6] =
        ["api-server", "cluster-certificate", "cluster-dns-ip", "cluster-name", "node-labels", "node-taints"];
    let Some(config) = spec.os_config.get() else { return Settings::new() };
    let mut refuse = |message: String, help: &str| check.invalid(&config.span, message, help);
    if os == Os::Al2023 {
        for key in config.keys().filter(|key| !NODE_CONFIG.contains(&key.as_str())) {
            let help = did_you_mean(key, NODE_CONFIG)
                .unwrap_or_else(|| format!("it takes {}", NODE_CONFIG.join(", ")));
            refuse(format!("`{key}` is not a NodeConfig field that can be set here"), &help);
        }
    } else {
        let own = spec.kubelet.or_default().settings;
        let is_set = |key: &str| {
            JOINING.contains(&key) || own.keys().any(|field| bottlerocket_name(field) == Some(key))
        };
        let kubernetes = config.get("kubernetes").and_then(Json::as_object);
        for key in kubernetes.into_iter().flat_map(Settings::keys).filter(|key| is_set(key)) {
            refuse(format!("`kubernetes.{key}` comes from other fields of the spec"), "remove it here");
        }
        for (key, _) in config
            .iter()
            .filter(|(key, value)| holds_null(value) || (*key == "kubernetes" && kubernetes.is_none()))
        {
            refuse(format!("Bottlerocket cannot read `{key}`"), "write a map in which every key has a value");
        }
    }
    config.value.clone()
}

pub fn release(spec: &spec::Pool, managed: bool, minor: &str, check: &mut Check) -> Option<String> {
    let release = spec.release.get()?;

    if !managed {
        check.ineffective(&spec.release, "on a pool that EKS does not manage", "name an `image`");
    } else if spec.image.is_written() {
        check.ineffective(&spec.release, "beside `image`", "");
    } else if !consists_of(release, ".-", 64) || !release.contains('-') {
        let help = "write it like `1.36.0-20261201`, or on Bottlerocket `1.50.0-0a1b2c3d`";
        check.invalid(&release.span, format!("`{release}` is not an AMI release"), help);
    } else if spec.os.value() != Some(&Os::Bottlerocket) && !release.starts_with(&format!("{minor}.")) {
        let help = "name a release for that version, or remove it to get the newest";
        check.invalid(&release.span, format!("`{release}` is not a release for Kubernetes {minor}"), help);
    }
    Some(release.value.clone())
}

pub fn require_nitro(spec: &spec::Pool, check: &mut Check) {
    for name in spec.machine_types.items().iter().filter(|name| machines::is_xen(name)) {
        let message = format!("pods get IPv6 addresses only on Nitro instances, and `{name}` is not one");
        check.error(Code::ConflictingFields, &name.span, message, "use a newer type, such as `m6i.large`");
    }
}

pub fn disk_key(field: &Field<Reference>, check: &mut Check) -> Option<Reference> {
    let key = field.get()?;
    // A UUID or, for a key in several regions, `mrk-` and 32 digits.
    let is_id = |text: &str| {
        let (digits, groups) =
            text.strip_prefix("mrk-").map_or((text, &[8, 4, 4, 4, 12][..]), |rest| (rest, &[32]));
        digits.split('-').map(str::len).eq(groups.iter().copied())
            && digits.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
    };
    let is_alias = |text: &str| text.strip_prefix("alias/").is_some_and(|name| consists_of(name, "/_-", 250));
    if key.literal().is_some_and(|text| is_id(text) || is_alias(text)) {
        return Some(key.value.clone());
    }
    Some(check.reference(key, arn::KEY))
}

pub fn ssh_key_file(spec: &spec::Pool, check: &mut Check) -> Option<String> {
    let path = spec.ssh_key_file.get()?;
    check.ineffective(&spec.ssh_key, "beside `sshKeyFile`", "");
    let is_absolute = |path: &str| path.starts_with('/') || path.starts_with("~/");
    let message = "the path must be absolute, because Terraform runs in another directory";
    check.verify([path], is_absolute, message, "start it with `/` or `~/`");
    Some(path.value.clone())
}
