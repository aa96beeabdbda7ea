//! Who may use the cluster.

use std::collections::{BTreeMap, BTreeSet};

use super::arn::Arn;
use super::principal::{Mapper, identify, refuse_anonymous};
use crate::cluster::{Check, Unique, consists_of, is_dns_label, refuse};
use crate::diagnostic::Code;
use crate::spec::{self, Field, Level, List, Located, Reference};

pub const MASTERS: &str = "system:masters";

/// The namespaces of a grant. With none, it holds for the whole cluster.
pub type Scope = BTreeSet<String>;

/// A principal, with what all of its entries in `access` grant.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Member {
    pub resource_name: String,
    pub principal: Reference,
    pub levels: BTreeMap<Level, Scope>,
    pub username: Option<String>,
    pub groups: Vec<String>,
    /// EKS's access policies by name, beyond those of the levels.
    pub policies: BTreeMap<String, Scope>,
    /// Whether it is the role of nodes that terrakeel does not manage.
    pub is_node: bool,
}

impl Member {
    pub fn is_cluster_admin(&self) -> bool {
        let scopes = [self.levels.get(&Level::Admin), self.policies.get("AmazonEKSClusterAdminPolicy")];
        scopes.into_iter().flatten().any(Scope::is_empty) || self.groups.iter().any(|group| group == MASTERS)
    }

    /// Adds a further entry of the same principal.
    fn merge(&mut self, other: Self, entry: &Located<spec::Access>, check: &mut Check) {
        let conflict = if self.is_node || other.is_node {
            Some(("the role of nodes can have only one entry", "keep only the one with `nodes: true`"))
        } else if self.principal != other.principal {
            Some(("an earlier entry writes this principal with another path", "write the same ARN in both"))
        } else if self.username.as_ref().zip(other.username.as_ref()).is_some_and(|(own, new)| own != new) {
            Some(("an earlier entry gives this principal another `username`", "keep one of them"))
        } else {
            None
        };
        let at = entry.principal.span_or(&entry.span);
        if let Some((message, help)) = conflict {
            check.error(Code::Duplicate, at, message, help);
            return;
        }
        let before = self.clone();
        self.username = self.username.take().or(other.username);
        for group in other.groups {
            if !self.groups.contains(&group) {
                self.groups.push(group);
            }
        }
        for (level, scope) in other.levels {
            widen(&mut self.levels, level, scope);
        }
        for (policy, scope) in other.policies {
            widen(&mut self.policies, policy, scope);
        }
        if *self == before && entry.role.is_written() == entry.role.get().is_some() {
            let message = "this principal is listed twice, and has all that this entry grants already";
            check.error(Code::Duplicate, at, message, "remove this entry");
        }
    }
}

/// EKS associates a policy with a principal only once, so two grants of it become one that includes both.
pub fn widen<K: Ord>(grants: &mut BTreeMap<K, Scope>, grant: K, scope: Scope) {
    match grants.get_mut(&grant) {
        None => drop(grants.insert(grant, scope)),
        Some(earlier) if earlier.is_empty() || scope.is_empty() => earlier.clear(),
        Some(earlier) => earlier.extend(scope),
    }
}

pub fn resolve(field: &Field<List<spec::Access>>, mode: Mapper, check: &mut Check) -> Vec<Member> {
    let mut resource_names = Unique::default();
    let mut members: BTreeMap<String, Member> = BTreeMap::new();
    for entry in field.items() {
        let scope: Scope = namespaces(entry, mode, check).into_iter().collect();
        let username = entry.username.get().map(|name| username(name, mode, check));
        check.no_duplicates(entry.groups.items());
        let groups = entry.groups.items().iter().map(|name| group(name, mode, check)).collect();
        if mode != Mapper::Entries {
            check.ineffective(&entry.policies, "without access entries", "set `eks.authentication: both`");
        }
        let policies = policies(&entry.policies, check);
        let is_node = entry.nodes.or(false);
        if is_node {
            refuse_permissions(entry, check);
        } else if !entry.groups.is_written() && !entry.username.is_written() && !entry.policies.is_written() {
            check.required(&entry.role, &entry.span, "role: view");
        }
        let example = "principal: arn:aws:iam::123456789012:role/NAME";
        let Some(principal) = check.required(&entry.principal, &entry.span, example) else { continue };
        let Some((resource_name, identity)) = identify(principal, mode, check) else { continue };
        let member = Member {
            resource_name,
            principal: principal.value.clone(),
            levels: entry.role.value().map(|level| (*level, scope.clone())).into_iter().collect(),
            username,
            groups,
            policies: policies.into_iter().map(|policy| (policy, scope.clone())).collect(),
            is_node,
        };
        if let Some(first) = members.get_mut(&identity) {
            first.merge(member, entry, check);
        } else {
            resource_names.insert(&member.resource_name, &identity, &principal.span, check);
            members.insert(identity, member);
        }
    }
    let mut members: Vec<Member> = members.into_values().collect();
    members.sort_by(|left, right| left.resource_name.cmp(&right.resource_name));
    members
}

/// Whether every entry was read. One that was not has its own error, and may have been the admin.
pub fn is_complete(field: &Field<List<spec::Access>>, members: &[Member]) -> bool {
    let principals: BTreeSet<&Reference> = members.iter().map(|member| &member.principal).collect();
    let was_read = |entry: &Located<spec::Access>| {
        entry.principal.value().is_some_and(|principal| principals.contains(principal))
            && entry.role.is_written() == entry.role.get().is_some()
    };
    !field.is_written() || field.value().is_some_and(|entries| entries.iter().all(was_read))
}

/// The members' namespaces and `others`, except the built-in ones.
pub fn namespaces_to_create<'a>(
    members: &'a [Member],
    others: impl IntoIterator<Item = &'a String>,
) -> BTreeSet<&'a str> {
    const BUILT_IN: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];
    let all = members
        .iter()
        .flat_map(|member| member.levels.values().chain(member.policies.values()))
        .flatten()
        .chain(others);
    all.map(String::as_str).filter(|name| !BUILT_IN.contains(name) && !name.ends_with('*')).collect()
}

fn refuse_permissions(entry: &spec::Access, check: &mut Check) {
    refuse!(check, entry, ("on the role of nodes", ""), role, username, groups, policies);
    let is_user = |arn: &&Located<Reference>| Arn::of(arn).is_some_and(|arn| arn.kind() == "user");
    if let Some(user) = entry.principal.get().filter(is_user) {
        check.error(Code::InvalidPrincipal, &user.span, "nodes sign in with a role", "name their role");
    }
}

/// The names of EKS's access policies.
pub fn policies(field: &Field<List<String>>, check: &mut Check) -> Vec<String> {
    check.not_empty(field, "list some, or remove it");
    let sorted = check.distinct(field);
    let is_policy = |name: &str| consists_of(name, "", 128) && name.ends_with("Policy");
    let help = "write it like `AmazonEKSAdminViewPolicy`; `aws eks list-access-policies` lists them";
    check.verify(field.items(), is_policy, "`{}` is not the name of an access policy", help);
    sorted
}

fn namespaces(entry: &spec::Access, mode: Mapper, check: &mut Check) -> Vec<String> {
    if !entry.role.is_written() && !entry.policies.is_written() {
        check.ineffective(&entry.namespaces, "without `role`", "add `role: edit`");
    }
    check.not_empty(&entry.namespaces, "list some, or remove it to grant the role in every namespace");
    let names = check.distinct(&entry.namespaces);
    let is_pattern = |name: &str| {
        mode == Mapper::Entries
            && name.strip_suffix('*').is_some_and(|start| is_dns_label(start.trim_end_matches('-')))
    };
    for name in entry.namespaces.items().iter().filter(|name| !is_pattern(name)) {
        namespace(name, check);
    }
    names
}

pub fn namespace(name: &Located<String>, check: &mut Check) -> String {
    let is_valid = |name: &str| is_dns_label(name) && !name.contains("--");
    let help = "use up to 63 lower-case letters and digits, with single hyphens between them";
    check.verify([name], is_valid, "`{}` is not a namespace that terrakeel can name", help);
    name.value.clone()
}

fn username(name: &Located<String>, mode: Mapper, check: &mut Check) -> String {
    const RESERVED: [&str; 5] = ["system:", "eks:", "aws:", "amazon:", "iam:"];
    if is_usable_subject(name, check) && mode == Mapper::Entries {
        if let Some(prefix) = RESERVED.iter().find(|prefix| name.starts_with(**prefix)) {
            let message = format!("EKS refuses a username that starts with `{prefix}`");
            check.invalid(&name.span, message, "use another prefix");
        } else if name.split_once("{{SessionName").is_some_and(|(before, _)| !before.contains(':')) {
            let message =
                "EKS needs a colon before the session name, so that a session cannot impersonate a user";
            check.invalid(&name.span, message, "write it like `team:{{SessionName}}`");
        }
    }
    name.value.clone()
}

fn group(name: &Located<String>, mode: Mapper, check: &mut Check) -> String {
    if is_usable_subject(name, check) && mode == Mapper::Entries && name.starts_with("system:") {
        let help =
            if name.value == MASTERS { "use `role: admin` instead" } else { "use a group of your own" };
        check.invalid(&name.span, "an access entry cannot have a group that starts with `system:`", help);
    }
    name.value.clone()
}

fn is_usable_subject(name: &Located<String>, check: &mut Check) -> bool {
    if name.trim().is_empty() || name.contains(char::is_control) {
        check.invalid(&name.span, "a name must be one line of text", "write a name such as `developers`");
        return false;
    }
    !refuse_anonymous(name, check)
}
