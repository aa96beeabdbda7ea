//! EKS nodes whose IAM role the cluster does not accept.

use serde_json::Value;

use crate::audit::aws::eks::{aws_auth_config_maps, aws_auth_entries};
use crate::audit::aws::{EksCluster, fixes, modules};
use crate::audit::{
    Answer, Check, Findings, Fix, InUp, Inventory, Link, ROLE, Resource, Target, Tracer, reference,
};
use crate::cluster::names;
use crate::diagnostic::{Code, Severity};
use crate::hcl::{Block, Object, call, list};
use crate::platform::aws::Arn;
use crate::requirements::essentials::{NODE_GROUPS, NODE_USERNAME};

pub const CHECK: Check = Check {
    code: Code::NodesLockedOut,
    description: "The IAM role of nodes has neither an access entry nor an aws-auth mapping, or the cluster \
                  does not accept access entries. \
                  `up` also reports this code if a plan removes the mapping of running nodes.",
    remedy: "Add the access entry or aws-auth mapping that the finding shows, and keep it for as long as \
             nodes use the role. Remove Karpenter's pools before you remove Karpenter.",
    severity: Severity::Error,
    in_up: InUp::Blocks,
    find,
};

/// The two ways in which a cluster maps IAM roles.
struct Mappings<'a, 'd> {
    tracer: &'a Tracer<'d>,
    cluster: &'a EksCluster<'d>,
    /// Each with its principal.
    access_entries: Vec<(&'d Resource, Link<'d>)>,
    aws_auth: Vec<&'d Resource>,
}

fn find(Inventory { eks, tracer, document, .. }: &Inventory, findings: &mut Findings) {
    for cluster in eks {
        let entries = cluster.children(tracer, &["aws_eks_access_entry"]).into_iter();
        let access_entries =
            entries.map(|entry| (entry, tracer.follow(entry, "principal_arn", ROLE))).collect();
        let mappings = Mappings { tracer, cluster, access_entries, aws_auth: aws_auth_config_maps(document) };
        mappings.check_mode(findings);
        mappings.check_managed_nodes(findings);
        mappings.check_nodes(findings);
    }
}

impl Mappings<'_, '_> {
    fn check_mode(&self, findings: &mut Findings) {
        const MODE: &str = "authentication_mode";
        let (cluster, path) = (self.cluster.resource, format!("access_config.0.{MODE}"));
        let has_node_entry = self.access_entries.iter().any(|(entry, _)| is_for_nodes(entry));
        if (has_node_entry || self.cluster.has_auto_mode())
            && self.cluster.authentication_mode() == "CONFIG_MAP"
            && !self.tracer.is_configured_unknown(cluster, &path)
        {
            let message = "its nodes need access entries, but its authentication mode is CONFIG_MAP\n\
                           EKS refuses the entries, so the instances never join.";
            let fix =
                fixes::set_in(self.tracer, cluster, "", "access_config", (MODE, MODE), "API_AND_CONFIG_MAP");
            findings.add(&cluster.address, message, fix);
        }
    }

    /// EKS maps these roles itself, but Terraform can take the mapping away or get there first.
    fn check_managed_nodes(&self, findings: &mut Findings) {
        for group in self.cluster.node_groups.iter().filter(|group| group.is_managed()) {
            let Some(role) = group.role.first_certain() else { continue };
            let (address, name) = (&group.resource.address, role.name());
            if self.cluster.authentication_mode() == "CONFIG_MAP" {
                if self.is_in_aws_auth(role) == Answer::No && self.sets_roles_in_aws_auth() {
                    // A plan does not show `ignore_changes`, which would keep what EKS adds to a new ConfigMap.
                    let severity =
                        if group.resource.is_unknown("id") { Severity::Warning } else { Severity::Error };
                    let message = format!(
                        "aws-auth leaves out its role, {name}\nAn apply removes the mapping that EKS adds, and the nodes stop being Ready."
                    );
                    findings.add_as(severity, address, message, self.fix(role));
                }
            } else if self.entry_of(role).is_some_and(|entry| entry.text("type") == Some("STANDARD")) {
                let message =
                    format!("its role, {name}, has an access entry for people\nThe instances never join.");
                findings.add(address, message, self.fix(role));
            }
        }
    }

    /// The other type of resource sets only the keys that it lists.
    fn sets_roles_in_aws_auth(&self) -> bool {
        self.aws_auth.iter().any(|map| !map.kind.ends_with("_data") || map.is_set("data.mapRoles"))
    }

    fn entry_of(&self, role: &Target) -> Option<&Resource> {
        let (entry, _) =
            self.access_entries.iter().find(|(_, principal)| principal.contains(role) == Answer::Yes)?;
        Some(entry)
    }

    fn check_nodes(&self, findings: &mut Findings) {
        let groups = &self.cluster.node_groups;
        // EKS maps the roles of managed node groups itself.
        let managed = groups.iter().filter(|group| group.is_managed());
        let with_entry =
            self.access_entries.iter().filter(|(entry, _)| is_for_nodes(entry)).map(|(_, role)| role);
        let mapped: Link = managed.map(|group| &group.role).chain(with_entry).cloned().collect();
        for group in groups.iter().filter(|group| group.is_self_managed() && !group.role.is_empty()) {
            let address = &group.resource.address;
            let is_mapped = group.role.all(|role| has_role(&mapped, role).or(self.is_in_aws_auth(role)));
            match (is_mapped, group.role.first_certain()) {
                (Answer::Yes, _) => {}
                (Answer::No, Some(role)) => {
                    let name = role.name();
                    let message =
                        format!("its role, {name}, is not mapped as a node\nThe instances never join.");
                    findings.add(address, message, self.fix(role));
                }
                _ => findings.add_unknown(format!("whether the role of {address} is mapped as a node")),
            }
        }
    }

    fn is_in_aws_auth(&self, role: &Target) -> Answer {
        if self.cluster.authentication_mode() == "API" {
            return Answer::No;
        }
        let in_config_map = |map: &&Resource| match aws_auth_entries(map, "mapRoles", "system:nodes") {
            Some(entries) => entries.iter().any(|entry| maps_role(entry, role)).into(),
            None => Answer::Unknown,
        };
        Answer::any(self.aws_auth.iter().map(in_config_map)).or_unknown_if(self.aws_auth.is_empty())
    }

    fn fix(&self, role: &Target) -> Fix {
        if let Some(entry) = self.entry_of(role) {
            let typed =
                (entry.key.as_str().unwrap_or_default(), Object::new().set("type", "EC2_LINUX").into());
            let fix = modules::merge(self.tracer, entry, "", "access_entries", typed);
            return fix.unwrap_or_else(|| Fix::set(&entry.address, "type = \"EC2_LINUX\""));
        }
        if let Some(map) = self.aws_auth.first()
            && self.cluster.authentication_mode() == "CONFIG_MAP"
        {
            let entry = Object::new()
                .set("rolearn", reference(&map.module, role, "arn"))
                .set("username", NODE_USERNAME)
                .set("groups", list(NODE_GROUPS));
            return Fix::merge(&map.address, "data", "mapRoles", call("yamlencode", list([entry])));
        }
        if let Some(role) = role.managed()
            && let Some(fix) = modules::set(self.tracer, role, "", &[("create_access_entry", true.into())])
        {
            return fix;
        }
        let (module, name) = (role.module(), role.resource().map_or("nodes", |role| &role.name));
        let entry = Block::resource("aws_eks_access_entry", &names::identifier(&format!("{name} nodes")))
            .set("cluster_name", reference(module, &Target::Resource(self.cluster.resource), "name"))
            .set("principal_arn", reference(module, role, "arn"))
            .set("type", "EC2_LINUX");
        Fix::add(module, [entry])
    }
}

fn is_for_nodes(entry: &Resource) -> bool {
    entry.text("type").is_some_and(|kind| kind.starts_with("EC2"))
}

/// An instance profile has only the name of its role, so one from outside the document is matched by that.
fn has_role(roles: &Link, role: &Target) -> Answer {
    let has_its_name =
        |other: &&Target| Arn::parse(other.name()).is_some_and(|arn| arn.name() == role.name());
    roles.contains(role).or(Answer::any(roles.possible().filter(has_its_name).map(|it| roles.contains(it))))
}

/// The authenticator compares ARNs as text, after removing the path from the caller's.
fn maps_role(entry: &Value, role: &Target) -> bool {
    let Some(mapped) = entry["rolearn"].as_str() else { return false };
    if let Some(arn) = role.identifier("arn").and_then(Arn::parse) {
        return mapped.eq_ignore_ascii_case(&arn.canonical());
    }
    role.identifier("name").is_some_and(|name| mapped.ends_with(&format!(":role/{name}")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::audit::testing::*;

    const ARN: &str = "arn:aws:iam::123456789012:role/team/web";
    const LOCKED_OUT: [&str; 1] = ["Error aws_instance.web"];

    fn self_managed(mode: &str) -> Value {
        eks(json!({
            "aws_eks_cluster.main": { "access_config": [{ "authentication_mode": mode }] },
            "aws_eks_node_group.main": { "cluster_name": "other" },
            "aws_iam_role.web": { "name": "web", "arn": ARN },
            "aws_iam_instance_profile.web": { "name": "web", "role": "web" },
            "aws_instance.web": {
                "iam_instance_profile": "web",
                "tags": { "kubernetes.io/cluster/demo": "owned" },
            },
        }))
    }

    #[test]
    fn an_access_entry_must_have_a_node_type() {
        assert_eq!(findings(&audit_state(&CHECK, &self_managed("API"))), LOCKED_OUT);
        for (kind, expected) in [("STANDARD", &LOCKED_OUT[..]), ("EC2_LINUX", &NONE)] {
            let entry = json!({ "cluster_name": "demo", "principal_arn": ARN, "type": kind });
            let state = with(self_managed("API"), json!({ "aws_eks_access_entry.web": entry }));
            assert_eq!(findings(&audit_state(&CHECK, &state)), expected);
        }
    }

    #[test]
    fn aws_auth_must_list_the_role_without_its_path() {
        for (arn, expected) in [(ARN, &LOCKED_OUT[..]), (&ARN.replace("team/", ""), &NONE)] {
            let roles = format!("- {{rolearn: '{arn}', groups: ['system:nodes']}}");
            let map = json!({ "metadata": [{ "name": "aws-auth" }], "data": { "mapRoles": roles } });
            let state = with(self_managed("CONFIG_MAP"), json!({ "kubernetes_config_map.auth": map }));
            assert_eq!(findings(&audit_state(&CHECK, &state)), expected);
        }
    }

    #[test]
    fn a_role_from_elsewhere_is_matched_by_its_name() {
        for (name, expected) in [("own", &NONE[..]), ("other", &LOCKED_OUT)] {
            let arn = format!("arn:aws:iam::123456789012:role/{name}");
            let entry = json!({ "cluster_name": "demo", "principal_arn": arn, "type": "EC2_LINUX" });
            let roles = format!("- {{rolearn: '{arn}', groups: ['system:nodes']}}");
            let map = json!({ "metadata": [{ "name": "aws-auth" }], "data": { "mapRoles": roles } });
            for (mode, mapping) in [
                ("API", json!({ "aws_eks_access_entry.web": entry })),
                ("CONFIG_MAP", json!({ "kubernetes_config_map.auth": map })),
            ] {
                let profile = json!({ "aws_iam_instance_profile.web": { "name": "web", "role": "own" } });
                let state = with(with(self_managed(mode), profile), mapping);
                assert_eq!(findings(&audit_state(&CHECK, &state)), expected, "{mode}");
            }
        }
    }

    #[test]
    fn aws_auth_that_is_managed_elsewhere_gives_an_unknown() {
        let report = audit_state(&CHECK, &self_managed("CONFIG_MAP"));
        assert_eq!((report.findings.len(), report.unknowns.len()), (0, 1));
    }

    #[test]
    fn terraform_can_lock_managed_nodes_out() {
        let map = json!({ "metadata": [{ "name": "aws-auth" }], "data": { "mapRoles": "[]" } });
        let entry = json!({ "cluster_name": "demo", "principal_arn": "arn:aws:iam::123456789012:role/nodes", "type": "STANDARD" });
        let api = json!({ "access_config": [{ "authentication_mode": "API" }] });
        for changes in [
            json!({ "kubernetes_config_map.auth": map }),
            json!({ "aws_eks_access_entry.nodes": entry, "aws_eks_cluster.main": api }),
        ] {
            assert_eq!(findings(&audit_state(&CHECK, &eks(changes))), ["Error aws_eks_node_group.main"]);
        }
    }

    #[test]
    fn auto_mode_needs_access_entries() {
        let state = eks(json!({ "aws_eks_cluster.main": { "compute_config": [{ "enabled": true }] } }));
        assert_eq!(findings(&audit_state(&CHECK, &state)), ["Error aws_eks_cluster.main"]);
    }
}
