//! The commands of the fake Terraform.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use indexmap::IndexMap;
use serde_json::{Value, json};
use terrakeel_clients::WriteAccess;
use terrakeel_clients::terraform::{self, Action, Change, Init, Plan, PlanOptions, Progress, Terraform};
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};

use super::backend::{self, Backend, Instance, State};
use super::expression::{Bindings, Scope};
use super::module::Module;
use super::plan::{Planned, Walk};
use super::{providers, unknown};
use crate::testing::cloud::Cloud;
use crate::testing::terraform::EMPTY_PLAN;
use crate::testing::values::change;
use crate::testing::world::{Fake, World};

pub struct PlanningTerraform {
    fake: Fake,
    directory: PathBuf,
    variables: BTreeMap<String, String>,
    /// The settings that `init` has put in place of the backend's.
    settings: RefCell<Vec<(String, String)>>,
}

/// A plan's file holds only its index in the cloud's list of these.
pub struct SavedPlan {
    module: Module,
    variables: BTreeMap<String, String>,
    /// As it was refreshed.
    state: State,
    planned: IndexMap<String, Planned>,
    is_targeted: bool,
}

impl PlanningTerraform {
    pub fn new(fake: Fake, directory: &Path, variables: BTreeMap<String, String>) -> Self {
        Self { fake, directory: directory.to_owned(), variables, settings: RefCell::default() }
    }

    fn backend_settings(&self, module: &Module, cloud: &Cloud) -> Value {
        let (state, mut settings) = (State::default(), json!({}));
        if let Some(block) = module.blocks.get("backend") {
            settings = Walk::new(module, &self.variables, &state, cloud).body(&block.body, &Bindings::new());
        }
        for (name, value) in &*self.settings.borrow() {
            settings[name] = value.as_str().into();
        }
        settings
    }

    fn backend_of(&self, module: &Module, cloud: &Cloud) -> Backend {
        Backend::new(&self.backend_settings(module, cloud), self.directory.join("terraform.tfstate"))
    }

    fn present_backend(&self, cloud: &Cloud) -> Backend {
        self.backend_of(&Module::load(&self.directory), cloud)
    }

    /// Every bucket exists, except one that `state/` has yet to create.
    fn has_bucket(&self, backend: &Backend, cloud: &Cloud) -> bool {
        let Backend::Bucket { name, .. } = backend else { return true };
        let state = Module::load(&self.directory.with_file_name("state"));
        let is_declared = state.names_of("resource").any(|it| it.ends_with("_bucket.state"));
        !is_declared || cloud.has_bucket(name)
    }

    fn edit_state(&self, world: &mut World, edit: impl FnOnce(&mut BTreeMap<String, Instance>)) {
        let backend = self.present_backend(&world.cloud);
        let mut state = backend.load(&world.cloud);
        edit(&mut state.instances);
        backend.store(&mut world.cloud, state);
    }
}

impl Terraform for PlanningTerraform {
    fn open(&self) -> Result<Option<terraform::State>> {
        let cloud = &self.fake.read("terraform.open")?.cloud;
        let backend = self.present_backend(cloud);
        if !self.has_bucket(&backend, cloud) {
            return Ok(None);
        }
        terraform::State::parse(&backend.text(cloud)).map(Some)
    }

    fn init(&self, settings: &[(&str, &str)]) -> Result<Init> {
        let cloud = &self.fake.read("terraform.init")?.cloud;
        self.settings.replace(settings.iter().map(|&(name, value)| (name.into(), value.into())).collect());
        Ok(if self.has_bucket(&self.present_backend(cloud), cloud) { Init::Ready } else { Init::NoBucket })
    }

    fn forget_backend(&self) -> io::Result<()> {
        self.settings.take();
        Ok(())
    }

    fn backend(&self) -> Result<Value> {
        let cloud = &self.fake.read("terraform.backend")?.cloud;
        let config = self.backend_settings(&Module::load(&self.directory), cloud);
        Ok(if config["bucket"].is_null() { Value::Null } else { json!({"type": "s3", "config": config}) })
    }

    fn state(&self) -> Result<terraform::State> {
        let cloud = &self.fake.read("terraform.state")?.cloud;
        terraform::State::parse(&self.present_backend(cloud).text(cloud))
    }

    fn push_state(&self, access: &WriteAccess, file: &Path) -> Result<()> {
        let cloud = &mut self.fake.write(access, "terraform.push_state", "")?.cloud;
        self.present_backend(cloud).store_text(cloud, fs_err::read_to_string(file)?);
        Ok(())
    }

    fn remove_from_state(&self, access: &WriteAccess, addresses: &[&str]) -> Result<()> {
        let mut world = self.fake.write(access, "terraform.remove_from_state", &addresses.join(" "))?;
        self.edit_state(&mut world, |all| all.retain(|address, _| !addresses.contains(&address.as_str())));
        Ok(())
    }

    fn move_resource(&self, access: &WriteAccess, from: &str, to: &str) -> Result<()> {
        let mut world = self.fake.write(access, "terraform.move_resource", from)?;
        self.edit_state(&mut world, |all| rename(all, from, to));
        Ok(())
    }

    fn untaint(&self, _: &WriteAccess, _: &str) -> Result<()> {
        unreachable!("the fake cloud creates a resource whole, or not at all")
    }

    fn plan(&self, options: &PlanOptions, out: &Path) -> Result<Plan> {
        assert!(!options.destroy, "this fake does not plan `down`");
        let cloud = &mut self.fake.read("terraform.plan")?.cloud;
        let module = Module::load(&self.directory);
        let state = refreshed(self.backend_of(&module, cloud).load(cloud), &module, cloud);
        let (walk, is_targeted) =
            (Walk::new(&module, &self.variables, &state, cloud), !options.targets.is_empty());
        let planned = walk.plan(&options.targets);
        if let Some(address) = walk.prevented(&planned) {
            return Err(failure(&format!("{address} has prevent_destroy")));
        }
        let outputs = walk.outputs(&planned, is_targeted);
        let known = |value| if unknown::has_unknown(value) { Value::Null } else { value.clone() };
        let mut plan = Plan {
            changes: planned.iter().map(|(address, planned)| shown(address, planned)).collect(),
            outputs_change: outputs != state.outputs,
            outputs: outputs.iter().map(|(name, value)| (name.clone(), known(value))).collect(),
            json: EMPTY_PLAN.to_owned(),
            ..Plan::default()
        };
        if !plan.has_changes() {
            // As with the real client, which does not read such a plan.
            plan = Plan { json: plan.json, ..Plan::default() };
        }
        fs_err::write(out, cloud.plans.len().to_string())?;
        cloud.plans.push(Rc::new(SavedPlan {
            module,
            variables: self.variables.clone(),
            state,
            planned,
            is_targeted,
        }));
        Ok(plan)
    }

    fn apply(
        &self,
        access: &WriteAccess,
        file: &Path,
        _: Vec<String>,
        _: &mut dyn FnMut(Progress),
    ) -> Result<()> {
        let world = &mut *self.fake.write(access, "terraform.apply", "")?;
        let saved = Rc::clone(&world.cloud.plans[fs_err::read_to_string(file)?.parse::<usize>().unwrap()]);
        let (backend, mut state) = (self.backend_of(&saved.module, &world.cloud), saved.state.clone());
        if backend.load(&world.cloud).serial != state.serial {
            return Err(failure("the saved plan is stale"));
        }
        let outcome = saved.apply(&mut state, world);
        backend.store(&mut world.cloud, state);
        outcome
    }
}

impl SavedPlan {
    /// Terraform runs unrelated changes side by side. This takes the order that is worst for workloads, in which
    /// every deletion that need not wait comes first.
    fn apply(&self, state: &mut State, world: &mut World) -> Result<()> {
        self.destroy(false, state, world)?;
        for (address, planned) in self.planned.iter().filter(|(_, it)| it.action != Action::Delete) {
            if planned.action == Action::Forget {
                state.instances.remove(address);
                continue;
            }
            let Planned { action, before, bindings, create_before_destroy, depth, .. } = planned.clone();
            let (kind, walk) =
                (backend::parts(address).0, Walk::new(&self.module, &self.variables, state, &world.cloud));
            let attributes = match action {
                Action::Keep => before,
                Action::Update => {
                    let after =
                        providers::updated(kind, &before, &walk.config(address, &bindings, &before), false);
                    world
                        .update(kind, &before, after)
                        .map_err(|error| failure(&format!("updating {address}: {error}")))?
                }
                _ => {
                    let (config, provider) =
                        (walk.config(address, &bindings, &Value::Null), walk.provider(kind));
                    let after =
                        providers::created(kind, &config, &provider, Some(&world.cloud.new_id(address)));
                    world
                        .create(address, after)
                        .map_err(|error| failure(&format!("creating {address}: {error}")))?
                }
            };
            let index_key = bindings.get("each").and_then(|each| each["key"].as_str()).map(str::to_owned);
            state
                .instances
                .insert(address.clone(), Instance { index_key, attributes, create_before_destroy, depth });
        }
        self.destroy(true, state, world)?;
        state.outputs = Walk::new(&self.module, &self.variables, state, &world.cloud)
            .outputs(&self.planned, self.is_targeted);
        Ok(())
    }

    fn destroy(&self, create_before_destroy: bool, state: &mut State, world: &mut World) -> Result<()> {
        let mut deletions: Vec<_> = self.planned.iter().collect();
        deletions.retain(|(_, it)| {
            matches!(it.action, Action::Delete | Action::Replace)
                && it.create_before_destroy == create_before_destroy
        });
        deletions.sort_by_key(|(address, _)| Reverse(self.state.instances[*address].depth));
        for (address, planned) in deletions {
            let kind = backend::parts(address).0;
            world
                .delete(kind, &planned.before)
                .map_err(|error| failure(&format!("deleting {address}: {error}")))?;
            if planned.action == Action::Delete || !create_before_destroy {
                state.instances.remove(address);
            }
        }
        Ok(())
    }
}

/// Also follows the module's `moved` blocks.
fn refreshed(mut state: State, module: &Module, cloud: &Cloud) -> State {
    for name in module.names_of("moved") {
        rename(&mut state.instances, &module.address_in(name, "from"), &module.address_in(name, "to"));
    }
    state.instances.retain(|_, instance| {
        let Some(live) = cloud.get(&instance.attributes["id"]) else { return false };
        instance.attributes = live.clone();
        true
    });
    state
}

fn rename(instances: &mut BTreeMap<String, Instance>, from: &str, to: &str) {
    if let Some(instance) = instances.remove(from) {
        let key =
            to.split_once('[').and_then(|(_, key)| serde_json::from_str(key.trim_end_matches(']')).ok());
        instances.insert(to.to_owned(), Instance { index_key: key, ..instance });
    }
}

fn shown(address: &str, planned: &Planned) -> Change {
    let (after, after_unknown) = unknown::split(&planned.after);
    Change {
        name: backend::parts(address).1.to_owned(),
        after_unknown,
        replace_paths: planned.replace_paths.clone(),
        ..change(address, planned.action, planned.before.clone(), after)
    }
}

fn failure(message: &str) -> Diagnostics {
    Diagnostic::error(Code::EngineFailed, message, "the fake cloud refused it").into()
}
