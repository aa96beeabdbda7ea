//! The roles of users and groups.

use std::collections::{BTreeMap, BTreeSet};

use crate::cluster::Check;
use crate::diagnostic::Code;
use crate::platform::aws::access::namespace;
use crate::spec::{self, Field, Level, List, Located};

/// The subjects of each role, in a namespace or else in the whole cluster.
pub type Bindings = BTreeMap<(Level, Option<String>), BTreeSet<Subject>>;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subject {
    /// `User` or `Group`.
    pub kind: &'static str,
    pub name: String,
}

pub fn resolve(field: &Field<List<spec::Access>>, check: &mut Check) -> Bindings {
    let mut bindings = Bindings::new();
    for entry in field.items() {
        check.not_empty(&entry.namespaces, "list some, or remove it to grant the role in every namespace");
        let mut scopes: Vec<_> =
            entry.namespaces.items().iter().map(|name| Some(namespace(name, check))).collect();
        if scopes.is_empty() {
            scopes.push(None);
        }
        let level = check.required(&entry.role, &entry.span, "role: view");
        let (Some(subject), Some(level)) = (subject(entry, check), level) else { continue };
        for scope in scopes {
            if !bindings.entry((level.value, scope)).or_default().insert(subject.clone()) {
                let message = format!("`{}` gets this role twice", subject.name);
                check.error(Code::Duplicate, &entry.span, message, "keep one of the two");
            }
        }
    }
    bindings
}

fn subject(entry: &Located<spec::Access>, check: &mut Check) -> Option<Subject> {
    let (kind, name) = if entry.user.is_written() {
        check.ineffective(&entry.group, "beside `user`", "give the group an entry of its own");
        ("User", entry.user.get()?)
    } else {
        ("Group", check.required(&entry.group, &entry.span, "group: developers")?)
    };
    if name.trim().is_empty() || name.contains(char::is_control) {
        check.invalid(&name.span, "a name must be one line of text", "write a name such as `developers`");
    } else if name.starts_with("system:") {
        let message = format!("`{name}` is built into Kubernetes, and may include nodes, pods or strangers");
        check.invalid(&name.span, message, "name a user or a group of your own");
    }
    Some(Subject { kind, name: name.value.clone() })
}
