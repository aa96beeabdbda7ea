//! Fake playbooks, which plan the steps that a test has declared.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::json;
use terrakeel_clients::WriteAccess;
use terrakeel_clients::ansible::{Ansible, Event, Report};
use terrakeel_core::diagnose::facts::Host;
use terrakeel_core::diagnostic::Result;

use super::world::{CA_CERTIFICATE, Fake, admin_kubeconfig};

pub struct FakeAnsible {
    pub fake: Fake,
    /// The output directory.
    pub output: PathBuf,
}

/// Writes the files that the playbooks leave in the output directory of a running cluster.
pub fn install_cluster(output: &Path) -> Result<()> {
    fs_err::create_dir_all(output.join("ansible"))?;
    fs_err::write(output.join("ansible/ca.crt"), CA_CERTIFICATE)?;
    admin_kubeconfig().write(&output.join("kubeconfig"))
}

impl Ansible for FakeAnsible {
    fn require_supported_version(&self) -> Result<()> {
        self.fake.read("ansible.require_supported_version").map(drop)
    }

    fn is_busy(&self) -> Result<bool> {
        self.fake.read("ansible.is_busy").map(|_| false)
    }

    fn probe(&self, _: &str) -> Result<Report> {
        let world = self.fake.read("ansible.probe")?;
        let state = if world.version.is_some() { "member" } else { "blank" };
        let hosts: BTreeMap<_, _> =
            world.hosts.iter().map(|host| (host, json!({"state": state, "problems": []}))).collect();
        let mut steps = world.playbook_steps.clone();
        if world.cloud.is_simulated && world.version.is_none() {
            steps.push("Create the cluster".to_owned());
        }
        let sequence: Vec<_> = steps.iter().map(|step| ["", step]).collect();
        let impact = if world.version.is_some() { "restart" } else { "none" };
        let effects: BTreeMap<_, _> = steps.iter().map(|step| (step, json!({"impact": impact}))).collect();
        let report = json!({
            "effects": effects,
            "hosts": hosts, "problems": [], "strays": [], "sequence": sequence, "upgrades": world.is_upgrade,
            "upgrade_batches": world.upgrade_batches, "uncordoned_nodes": world.uncordoned_nodes,
            "has_api": world.version.is_some() && !world.is_api_down,
            "backup": {"created": "2026-01-01T00:00:00Z", "kubernetes": "1.35.0", "node": "cp1"}, "certificates": [],
        });
        Report::parse(report.to_string())
    }

    fn apply(
        &self,
        access: &WriteAccess,
        playbook: &str,
        _: &Report,
        _: &mut dyn FnMut(Event),
    ) -> Result<()> {
        let mut world = self.fake.write(access, "ansible.apply", playbook)?;
        world.playbook_steps.clear();
        (world.version, world.is_api_down) = (Some("1.36".to_owned()), false);
        install_cluster(&self.output)
    }

    fn remove_workers(&self, access: &WriteAccess, nodes: &[String], _: &mut dyn FnMut(Event)) -> Result<()> {
        self.fake.write(access, "ansible.remove_workers", &nodes.join(" "))?.cloud.drain_all(nodes);
        Ok(())
    }

    fn fetch_kubeconfig(&self) -> Result<()> {
        self.fake.read("ansible.fetch_kubeconfig")?;
        install_cluster(&self.output)
    }

    fn journals(&self) -> Result<Vec<Host>> {
        unimplemented!("only `diagnose` reads them")
    }

    fn verify_backup(&self) -> Result<()> {
        self.fake.read("ansible.verify_backup").map(drop)
    }
}
