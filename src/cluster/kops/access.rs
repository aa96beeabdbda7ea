//! Who may use a kops cluster.

use crate::cluster::aws::Member;
use crate::cluster::aws::access::{self, Mapper};
use crate::cluster::check::Check;
use crate::diagnostic::Code;
use crate::spec::Spec;

pub fn resolve(spec: &Spec, check: &mut Check) -> Vec<Member> {
    let members = access::resolve(&spec.access, Mapper::Authenticator, check);
    for name in spec.access.items().iter().filter_map(|entry| entry.username.get()) {
        if !name.trim().is_empty() && !is_plain_yaml(name) {
            let message =
                "kops writes a username into YAML without quotes, and this one would not survive that";
            let help = "start it with a letter and use no spaces, as in `admin:{{SessionName}}`";
            check.invalid(&name.span, message, help);
        }
    }
    let has_admin =
        spec.kops.or_default().admin_role.or(false) || members.iter().any(Member::is_cluster_admin);
    if !has_admin && access::is_understood(&spec.access, &members) {
        let at = spec.access.span_or(&check.top).clone();
        let message = "no admin is named, so whoever first creates the cluster is its only admin";
        let help = "add `access: [{principal: ARN, role: admin}]`, or set `kops.adminRole: true`";
        check.warn(Code::CreatorIsAdmin, &at, message, help);
    }
    members
}

fn is_plain_yaml(text: &str) -> bool {
    const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    text.starts_with(char::is_alphabetic)
        && !text.contains(char::is_whitespace)
        && !text.ends_with(':')
        && !KEYWORDS.contains(&text.to_lowercase().as_str())
}
