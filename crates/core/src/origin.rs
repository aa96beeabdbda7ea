//! Finds the part of a spec that a generated Terraform resource comes from.

use crate::addons;
use crate::cluster::names::identifier;
use crate::diagnostic::Span;
use crate::platform::aws::Arn;
use crate::spec::Node;

/// A `resource` or `data` block, as it was rendered.
pub struct Resource<'a> {
    pub kind: &'a str,
    pub name: &'a str,
    pub text: &'a str,
}

/// Resources whose names do not come from the spec: the start of `TYPE.NAME` or of `NAME`, and the fields that
/// may cause it. The first row that matches counts, and in it the first field that is written.
const FIELDS: &[(&[&str], &[&str])] = &[
    (&["aws_nat_gateway.", "aws_eip.public_"], &["network.nat"]),
    (&["aws_vpc_endpoint."], &["network.endpoints", "network.isolated"]),
    (&["aws_vpc.", "google_compute_subnetwork.cluster"], &["network.vpc", "network.cidr"]),
    (&["aws_subnet."], &["network.subnets", "network.zones", "network.cidr"]),
    (&["aws_kms_key.secrets"], &["eks.secretsEncryption"]),
    (&["aws_cloudwatch_log_group.cluster"], &["eks.logs"]),
    (&["aws_eks_identity_provider_config."], &["eks.identityProvider"]),
    (&["aws_iam_role.admin"], &["kops.adminRole"]),
    (&["aws_dynamodb_table."], &["state.lockTable"]),
    (&["aws_s3_bucket.kops"], &["kops.stateStore"]),
    (&["aws_s3_bucket.", "google_storage_bucket."], &["state.bucket"]),
    (&["auto_mode_nodes"], &["eks.autoMode"]),
    (&["karpenter"], &["addons.karpenter"]),
    (&["jump_host"], &["kops.jumpHost", "api.tunnel"]),
    (&["google_compute_instance.control_plane_", "aws_iam_role.control_plane"], &["controlPlane"]),
];

/// Any resource may use a value from these.
const CLUSTER_WIDE: [&str; 6] = ["kubernetes", "aws", "network", "api", "eks", "tags"];

/// Where the spec causes `error` in the resource: the value that the error quotes, or else the resource's entry.
pub fn of(spec: &Node, resource: &Resource, error: &str) -> Option<Span> {
    let entry = named_entry(spec, resource)
        .or_else(|| firewall_rule(spec, resource))
        .or_else(|| field(spec, resource));
    let mut quoted = Vec::new();
    if let Some((_, node)) = entry {
        find_quoted(node, error, &mut quoted);
    } else {
        for (_, node) in CLUSTER_WIDE.iter().filter_map(|path| at(spec, path)) {
            find_quoted(node, error, &mut quoted);
        }
    }
    match quoted[..] {
        [only] => Some(only.clone()),
        _ => entry.map(|(span, _)| span.clone()),
    }
}

/// The position of a key or of a list's item, and its value.
type Entry<'a> = (&'a Span, &'a Node);

fn at<'a>(spec: &'a Node, path: &str) -> Option<Entry<'a>> {
    let mut entry = (&spec.span, spec);
    for name in path.split('.') {
        let (key, node) = entry.1.entry(name)?;
        entry = (&key.span, node);
    }
    Some(entry)
}

fn children<'a>(spec: &'a Node, path: &str) -> Vec<Entry<'a>> {
    at(spec, path).map_or(Vec::new(), |(_, node)| node.children())
}

/// The entry whose name the resource's name starts with. Of pools `web` and `web-2`, the longer match wins.
fn named_entry<'a>(spec: &'a Node, resource: &Resource) -> Option<Entry<'a>> {
    let mut maps = vec![
        ("pools", "pool"),
        ("pools", "managed"),
        ("addons", "addon"),
        ("helm.releases", "release"),
        ("eks.capabilities", "capability"),
    ];
    match resource.kind {
        "aws_eks_addon" | "helm_release" => maps.push(("addons", "")),
        "aws_eks_fargate_profile" => maps.push(("fargate", "")),
        _ => {}
    }
    let mut stems: Vec<(String, Entry)> = Vec::new();
    for (path, prefix) in maps {
        let Some((_, map)) = at(spec, path) else { continue };
        for (key, node) in map.entries() {
            let name = if path == "addons" { addon_name(key) } else { key.as_str() };
            stems.push((format!("{prefix} {name}"), (&key.span, node)));
        }
    }
    for entry @ (_, account) in children(spec, "serviceAccounts") {
        if let (Some(namespace), Some(name)) = (account.text_at("namespace"), account.text_at("name")) {
            stems.push((format!("account {namespace} {name}"), entry));
        }
    }
    for entry @ (_, member) in children(spec, "access") {
        if let Some(arn) = member.text_at("principal").and_then(Arn::parse) {
            stems.push((format!("{} {} {}", arn.kind(), arn.name(), arn.account), entry));
        }
    }
    let name = format!("{}_", resource.name);
    let stems = stems.into_iter().map(|(stem, entry)| (identifier(&stem) + "_", entry));
    stems
        .filter(|(stem, _)| name.starts_with(stem))
        .max_by_key(|(stem, _)| stem.len())
        .map(|(_, entry)| entry)
}

fn addon_name(written: &str) -> &str {
    addons::ALL.iter().find(|addon| addon.alias == Some(written)).map_or(written, |addon| addon.name)
}

/// A rule is rendered with its description. If two rules share one, neither is chosen.
fn firewall_rule<'a>(spec: &'a Node, resource: &Resource) -> Option<Entry<'a>> {
    let mut rules = children(spec, "firewall");
    rules.retain(|(_, rule)| {
        let Some(description) = rule.text_at("description") else { return false };
        let value = format!("= \"{description}\"");
        resource.text.lines().any(|line| line.starts_with("  description ") && line.ends_with(&value))
    });
    if let [only] = rules[..] { Some(only) } else { None }
}

fn field<'a>(spec: &'a Node, resource: &Resource) -> Option<Entry<'a>> {
    let address = format!("{}.{}", resource.kind, resource.name);
    let matches = |start: &&str| address.starts_with(start) || resource.name.starts_with(start);
    let (_, paths) = FIELDS.iter().find(|(starts, _)| starts.iter().any(matches))?;
    paths.iter().find_map(|path| at(spec, path))
}

/// Only IDs, ARNs, versions, CIDRs and machine types count. An ordinary word or number may match by chance.
fn find_quoted<'a>(node: &'a Node, error: &str, found: &mut Vec<&'a Span>) {
    if let Some(text) = node.text() {
        let is_distinctive = text.starts_with("arn:")
            || (text.contains(|c: char| c.is_ascii_digit()) && text.contains(['.', '-']));
        let mut words = error.split(|c: char| c.is_whitespace() || "\"'`()[],".contains(c));
        if is_distinctive && words.any(|word| word.trim_end_matches(['.', ':']) == text) {
            found.push(&node.span);
        }
    }
    for (_, child) in node.children() {
        find_quoted(child, error, found);
    }
}
