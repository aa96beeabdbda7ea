//! What a pool's machines run: their system, kubelet and start-up commands.

use super::check::Check;
use crate::catalog::kubelet;
use crate::catalog::machines::{Accelerator, Architecture, Hardware};
use crate::diagnostic::{Code, did_you_mean};
use crate::spec::{self, Os, Settings};

/// EC2 allows 16 KiB of user data, and joining the cluster takes up to 4.
const MAX_OWN_USER_DATA: usize = 12 * 1024;

pub fn os(spec: &spec::Pool, hardware: Hardware, check: &mut Check) -> Os {
    let os = spec.os.or(Os::Al2023);
    let has_neuron_image = os == Os::Al2023 && hardware.architecture == Architecture::X86;
    if let Some(image) = spec.image.key().filter(|_| !spec.os.is_written()) {
        let message = "an image of your own needs `os`, which decides how its nodes are told to join";
        check.error(Code::MissingField, &image.span, message, "add `os: al2023` or `os: bottlerocket`");
    } else if let Some(written) = spec.os.get()
        && hardware.accelerator == Some(Accelerator::Neuron)
        && !has_neuron_image
        && !spec.image.is_written()
    {
        let message = format!("terrakeel knows no {os} image for {hardware}");
        check.error(Code::ConflictingFields, &written.span, message, "use `os: al2023`, or name an `image`");
    }
    os
}

/// A disk cannot be smaller than its image's snapshot.
pub fn smallest_disk(spec: &spec::Pool, os: Os) -> u32 {
    if os == Os::Al2023 && spec.image.is_written() { 8 } else { 20 }
}

pub fn kubelet(spec: &spec::Pool, os: Os, check: &mut Check) -> Settings {
    let Some(settings) = spec.kubelet.get().filter(|_| os == Os::Bottlerocket) else {
        return crate::cluster::kubelet::settings(&spec.kubelet, check);
    };
    for field in settings.keys().filter(|field| kubelet::bottlerocket_name(field).is_none()) {
        let offered = kubelet::BOTTLEROCKET.map(|(name, _)| name);
        let help = did_you_mean(field, offered).unwrap_or_else(|| format!("it takes {}", offered.join(", ")));
        let message = format!("Bottlerocket cannot set the kubelet's `{field}`");
        check.error(Code::IneffectiveField, &settings.span, message, help);
    }
    let mut offered = settings.clone();
    offered.value.retain(|field, _| kubelet::bottlerocket_name(field).is_some());
    crate::cluster::kubelet::checked(&offered, check)
}

pub fn startup(spec: &spec::Pool, os: Os, check: &mut Check) -> Vec<String> {
    if os == Os::Bottlerocket {
        check.ineffective(&spec.startup, "on Bottlerocket, which has no shell", "use `os: al2023`");
    }
    let commands: Vec<String> = spec.startup.items().iter().map(|command| command.value.clone()).collect();
    let settings = spec
        .kubelet
        .value()
        .map_or(0, |settings| serde_json::Value::from(settings.clone()).to_string().len());
    let bytes = settings + commands.iter().map(|command| command.len() + 1).sum::<usize>();
    if bytes > MAX_OWN_USER_DATA {
        let at = spec.startup.span_or(spec.kubelet.span_or(&check.top)).clone();
        let message = format!(
            "`startup` and `kubelet` take {bytes} bytes, and user data has room for {MAX_OWN_USER_DATA}"
        );
        check.invalid(&at, message, "put the script in S3 or in an image, and run it from here");
    }
    commands
}
