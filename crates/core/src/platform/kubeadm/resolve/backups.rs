//! Backups on a timer.

use crate::cluster::Check;
use crate::spec::{self, Located, Schedule};

/// The characters of Bech32, in which age writes its keys.
const BECH32: &str = "qpzry9x8gf2tvdw0s3jn54khce6mua7l";

#[derive(Debug, Clone)]
pub struct Backups {
    pub schedule: Schedule,
    pub keep: u32,
    pub recipients: Vec<String>,
    pub copy_command: Option<String>,
}

pub fn resolve(spec: &Located<spec::Backups>, check: &mut Check) -> Backups {
    check.required(&spec.recipients, &spec.span, "recipients: [age1...]");
    check.not_empty(&spec.recipients, "list the public key that `age-keygen` prints");
    // The message leaves out what was written, which may be the private key.
    let help = "write the public key that `age-keygen` prints, or an `ssh-ed25519` or `ssh-rsa` public key";
    check.verify(
        spec.recipients.items(),
        is_recipient,
        "this is not a public key that age encrypts for",
        help,
    );
    let help = "write one such as `scp \"$1\" backup@nas:`, or remove it";
    let message = "the command does not use `$1`, which is the backup's path";
    check.verify(spec.copy_command.get(), |text| text.contains("$1") || text.contains("${1"), message, help);
    Backups {
        schedule: spec.schedule.or(Schedule::Daily),
        keep: check.within(&spec.keep, 1..=1000).unwrap_or(7),
        recipients: check.distinct(&spec.recipients),
        copy_command: spec.copy_command.value().cloned(),
    }
}

fn is_recipient(text: &str) -> bool {
    match text.strip_prefix("age1") {
        Some(key) => key.len() == 58 && key.chars().all(|character| BECH32.contains(character)),
        None => {
            ["ssh-ed25519 AAAA", "ssh-rsa AAAA"].iter().any(|start| text.starts_with(start))
                && !text.contains(char::is_control)
        }
    }
}
