//! A fake Terraform. It plans the changes that a test has declared pending, and applies them to the fake cloud.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use serde_json::{Value, json};
use terrakeel_clients::WriteAccess;
use terrakeel_clients::terraform::{Action, Change, Init, Plan, PlanOptions, Progress, State, Terraform};
use terrakeel_core::cluster::POOL_LABEL;
use terrakeel_core::diagnostic::Result;

use super::values::change;
use super::world::{Fake, RootModule, World};

/// For the audit, which has tests of its own.
pub const EMPTY_PLAN: &str = r#"{"format_version": "1.2", "configuration": {"root_module": {}}}"#;

pub struct FakeTerraform {
    pub fake: Fake,
    pub root: String,
    pub env: BTreeMap<String, String>,
}

impl Terraform for FakeTerraform {
    fn open(&self) -> Result<Option<State>> {
        state_of(self.fake.read("terraform.open")?.root(&self.root)).map(Some)
    }

    fn init(&self, _: &[(&str, &str)]) -> Result<Init> {
        self.fake.read("terraform.init").map(|_| Init::Ready)
    }

    fn forget_backend(&self) -> io::Result<()> {
        Ok(())
    }

    fn backend(&self) -> Result<Value> {
        self.fake.read("terraform.backend").map(|_| json!({"type": "s3", "config": {"bucket": "shop-state"}}))
    }

    fn state(&self) -> Result<State> {
        state_of(self.fake.read("terraform.state")?.root(&self.root))
    }

    fn push_state(&self, access: &WriteAccess, _: &Path) -> Result<()> {
        self.fake.write(access, "terraform.push_state", &self.root).map(drop)
    }

    fn remove_from_state(&self, access: &WriteAccess, addresses: &[&str]) -> Result<()> {
        let mut world = self.fake.write(access, "terraform.remove_from_state", &addresses.join(" "))?;
        world.root(&self.root).state.retain(|address, _| !addresses.contains(&address.as_str()));
        Ok(())
    }

    fn move_resource(&self, access: &WriteAccess, from: &str, to: &str) -> Result<()> {
        let mut world = self.fake.write(access, "terraform.move_resource", from)?;
        let root = world.root(&self.root);
        let attributes = root.state.remove(from).unwrap();
        root.state.insert(to.to_owned(), attributes.clone());
        for wanted in root.pending.iter_mut().filter(|pending| pending.address == from) {
            (wanted.action, wanted.before) = (Action::Create, Value::Null);
        }
        root.pending.push(change(to, Action::Delete, attributes, Value::Null));
        Ok(())
    }

    fn untaint(&self, access: &WriteAccess, address: &str) -> Result<()> {
        let mut world = self.fake.write(access, "terraform.untaint", address)?;
        world.root(&self.root).tainted.retain(|tainted| tainted != address);
        Ok(())
    }

    fn plan(&self, options: &PlanOptions, out: &Path) -> Result<Plan> {
        let mut world = self.fake.read("terraform.plan")?;
        let json = if world.has_newer_terraform { r#"{"format_version": 2}"# } else { EMPTY_PLAN };
        let root = world.root(&self.root);
        let mut changes = root.pending.clone();
        if options.destroy {
            changes = state_of(root)?.resources().map(Change::deletion_of).collect();
        }
        changes.retain(|change| options.targets.is_empty() || options.targets.contains(&change.address));
        if let Some(version) = self.env.get("TF_VAR_control_plane_version") {
            for change in changes.iter_mut().filter(|change| change.kind == "aws_eks_cluster") {
                change.after["version"] = version.as_str().into();
            }
        }
        changes.retain(|change| change.action != Action::Update || change.before != change.after);
        fs_err::write(out, json!(changes).to_string())?;
        // The real client does not read the attributes in a plan to destroy.
        for change in changes.iter_mut().filter(|_| options.destroy) {
            change.before = Value::Null;
        }
        let is_changed = |address: &str| changes.iter().any(|change| change.address == address);
        let mut unchanged = Vec::new();
        for (address, attributes) in root.state.iter().filter(|(address, _)| !is_changed(address)) {
            unchanged.push(change(address, Action::Keep, attributes.clone(), attributes.clone()));
        }
        changes.extend(unchanged);
        let outputs_change =
            changes.iter().any(|change| change.kind == "aws_eks_cluster" && change.before.is_null());
        Ok(Plan {
            changes,
            outputs_change,
            outputs: root.outputs.clone(),
            json: json.to_owned(),
            ..Plan::default()
        })
    }

    fn apply(
        &self,
        access: &WriteAccess,
        file: &Path,
        _: Vec<String>,
        _: &mut dyn FnMut(Progress),
    ) -> Result<()> {
        let changes: Vec<Change> = serde_json::from_str(&fs_err::read_to_string(file)?).unwrap();
        let describe = |change: &Change| match change.after["version"].as_str() {
            Some(version) => format!("{:?} {} {version}", change.action, change.address),
            None => format!("{:?} {}", change.action, change.address),
        };
        let argument = changes.iter().map(describe).collect::<Vec<_>>().join(", ");
        let mut world = self.fake.write(access, "terraform.apply", &argument)?;
        for change in changes {
            change_cloud(&mut world, &change);
            let root = world.root(&self.root);
            root.pending.retain(|pending| pending.address != change.address || pending.after != change.after);
            for unfinished in root.pending.iter_mut().filter(|pending| pending.address == change.address) {
                unfinished.before = change.after.clone();
            }
            match change.action {
                Action::Delete => root.state.remove(&change.address),
                _ => root.state.insert(change.address, change.after),
            };
        }
        Ok(())
    }
}

fn change_cloud(world: &mut World, change: &Change) {
    let name = change.after["name"].as_str().or(change.before["name"].as_str()).unwrap_or_default();
    match (change.kind.as_str(), change.action) {
        ("aws_eks_cluster", _) => world.version = change.after["version"].as_str().map(str::to_owned),
        ("aws_eks_node_group", Action::Create) => {
            let [name, pool] = [&change.after["node_group_name"], &change.after["labels"][POOL_LABEL]];
            world.add_node_group(name.as_str().unwrap(), pool.as_str().unwrap(), 1);
        }
        ("aws_eks_node_group", Action::Delete) => {
            world.node_groups.retain(|group| change.before["node_group_name"] != group.name);
            world.groups.retain(|group| change.before["node_group_name"] != group.name);
        }
        ("aws_autoscaling_group", Action::Create) => world.add_group(name, 1),
        ("aws_autoscaling_group", Action::Delete) => world.groups.retain(|group| group.name != name),
        ("aws_autoscaling_group", _)
            if change.before["launch_template"] != change.after["launch_template"] =>
        {
            for group in world.groups.iter_mut().filter(|group| group.name == name) {
                group.instances.iter_mut().for_each(|instance| instance.outdated = true);
            }
        }
        ("google_compute_instance" | "google_compute_per_instance_config", Action::Create) => {
            world.hosts.push(name.to_owned());
        }
        _ => {}
    }
}

fn state_of(root: &RootModule) -> Result<State> {
    let resource = |(address, attributes): (&String, &Value)| {
        let (kind, name) = address.split_once('.').unwrap();
        let mut instance = json!({"attributes": attributes});
        if root.tainted.contains(address) {
            instance["status"] = "tainted".into();
        }
        json!({"mode": "managed", "type": kind, "name": name, "instances": [instance]})
    };
    let resources: Vec<Value> = root.state.iter().map(resource).collect();
    let outputs: BTreeMap<_, _> =
        root.outputs.iter().map(|(name, value)| (name, json!({"value": value}))).collect();
    let state =
        json!({"version": 4, "lineage": "l", "serial": 1, "resources": resources, "outputs": outputs});
    State::parse(&state.to_string())
}
