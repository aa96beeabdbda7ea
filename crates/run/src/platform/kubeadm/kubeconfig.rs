//! The kubeconfigs that `terrakeel kubeconfig` gives out.

use std::time::Duration;

use serde_json::json;
use terrakeel_clients::kubeconfig::Kubeconfig;
use terrakeel_core::diagnostic::Result;

use super::api::admin_kubeconfig;
use super::context::{Context, as_text};
use crate::platform::gce;

/// Someone who gets a client certificate of their own.
pub struct Person {
    pub name: String,
    pub groups: Vec<String>,
    pub validity: Duration,
}

/// Its name has the server in it, so that merging replaces no other cluster of the same name.
pub fn for_user(cx: &mut Context, person: Option<&Person>) -> Result<Kubeconfig> {
    let (kubeconfig, name) = match person {
        None => (admin_kubeconfig(cx)?, cx.cluster.name().to_owned()),
        Some(person) => (issue(cx, person)?, format!("{}@{}", person.name, cx.cluster.name())),
    };
    let server = kubeconfig.server.trim_start_matches("https://").trim_end_matches(":6443");
    Ok(Kubeconfig { name: format!("{name}@{server}"), ..kubeconfig })
}

fn issue(cx: &mut Context, person: &Person) -> Result<Kubeconfig> {
    cx.console.phase("Issuing a certificate");
    gce::ssh::require(cx)?;
    let directory = tempfile::tempdir()?;
    let path = directory.path().join("kubeconfig");
    let user = json!({
        "name": as_text(&person.name),
        "groups": person.groups.iter().map(|group| as_text(group)).collect::<Vec<_>>(),
        "seconds": person.validity.as_secs(),
        "path": as_text(&path.to_string_lossy()),
    });
    cx.platform.set_value("kubeconfig_user", user);
    cx.ansible()?.fetch_kubeconfig()?;
    Kubeconfig::read(&path)
}
