//! Planning a root module, and applying that plan or a part of it.

use std::collections::BTreeMap;
use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use terrakeel_clients::files::{Temporary, write_private};
use terrakeel_clients::terraform::{Action, Change, Plan, PlanOptions, State, Terraform, has_mark};
use terrakeel_core::diagnostic::Result;
use terrakeel_core::hcl::{self, Block};
use terrakeel_core::render::Root;

use super::context::{Context, Mode, Platform};
use super::locked::{Locked, Step};
use super::saved::{SavedRoot, fingerprint, stale};
use crate::impact::{Description, Effect};
use crate::secrets;

const PLAN_FILE: &str = "terrakeel.tfplan";
/// A file of its own, since a targeted plan may outlive the reviewed one, whose file is deleted with it.
const TARGETED_PLAN_FILE: &str = "terrakeel-part.tfplan";

/// A plan, and the file in which Terraform keeps it.
pub struct TerraformPlan {
    pub root: Root,
    pub plan: Plan,
    /// The state to audit if the plan changes nothing. `None` for a plan that was audited when it was reviewed.
    pub audited_state: Option<Rc<State>>,
    /// By address, where the stage knows more about a change than the table of impacts can.
    pub effects: BTreeMap<String, Effect>,
    terraform: Rc<dyn Terraform>,
    file: Temporary,
}

impl TerraformPlan {
    pub fn apply_step<P: Platform>(
        self: &Rc<Self>,
        description: impl IntoIterator<Item = Description>,
    ) -> Step<P> {
        let plan = Rc::clone(self);
        Step::new(description, move |cx| cx.apply(&plan))
    }
}

impl<P: Platform> Context<'_, P> {
    /// The plan to review: a new one, or the one that was saved.
    pub fn plan(&mut self, root: Root, state: Rc<State>) -> Result<TerraformPlan> {
        if let Mode::Replay(saved) = &self.mode {
            return match saved.roots.get(&root) {
                Some(saved) if saved.state == fingerprint(&state) => self.restore(root, saved.clone()),
                _ => Err(stale(&format!("the state of {root}/ has changed since"))),
            };
        }
        let planned = self.plan_with(root, &PlanOptions::default())?;
        if let Mode::Preview(saved) = &mut self.mode {
            let Plan { changes, outputs_change, outputs, .. } = planned.plan.clone();
            let (state, file) =
                (fingerprint(&state), BASE64_STANDARD.encode(fs_err::read(planned.file.path())?));
            saved
                .roots
                .insert(root, SavedRoot { state, changes, outputs_change, outputs, file, steps: Vec::new() });
        }
        Ok(TerraformPlan { audited_state: Some(state), ..planned })
    }

    /// As `plan`, for a root module that an upgrade applies once for each version. A saved plan's file fits none of
    /// those, so the saved plan only limits what a new one may do.
    pub fn plan_repeatedly(&mut self, root: Root, state: Rc<State>) -> Result<TerraformPlan> {
        if let Mode::Replay(saved) = &self.mode
            && let Some(saved) = saved.roots.get(&root)
        {
            return self.plan_within(root, &saved.changes, Vec::new());
        }
        self.plan(root, state)
    }

    /// What the saved plan that this run applies does to a root module. Empty without one.
    pub fn saved_changes(&self, root: Root) -> &[Change] {
        match &self.mode {
            Mode::Replay(saved) => saved.roots.get(&root).map_or(&[], |saved| &saved.changes),
            _ => &[],
        }
    }

    /// A plan that is neither saved nor audited.
    pub fn plan_with(&self, root: Root, options: &PlanOptions) -> Result<TerraformPlan> {
        self.plan_into(if options.targets.is_empty() { PLAN_FILE } else { TARGETED_PLAN_FILE }, root, options)
    }

    /// A new plan of the `wanted` ones among the reviewed `changes`, for after other steps have outdated the reviewed plan.
    pub fn plan_targeted(
        &self,
        changes: &[Change],
        root: Root,
        wanted: impl Fn(&Change) -> bool,
    ) -> Result<TerraformPlan> {
        let mut targets = Vec::new();
        if !changes.iter().all(&wanted) {
            targets
                .extend(changes.iter().filter(|change| wanted(change)).map(|change| change.address.clone()));
        }
        self.plan_within(root, changes, targets)
    }

    /// Fails if the new plan does anything that `reviewed` did not show. With no `targets`, it plans everything.
    pub fn plan_within(
        &self,
        root: Root,
        reviewed: &[Change],
        targets: Vec<String>,
    ) -> Result<TerraformPlan> {
        self.console.phase(&format!("Planning the next changes of {root}/"));
        let destroy = matches!(self.mode, Mode::Destroy);
        let planned = self.plan_into(TARGETED_PLAN_FILE, root, &PlanOptions { destroy, targets })?;
        for change in planned.plan.effective() {
            if !reviewed.iter().any(|shown| covers(shown, change)) {
                return Err(stale(&format!(
                    "{} would now change in a way that it did not show",
                    change.address
                )));
            }
        }
        Ok(planned)
    }

    /// Has plans import objects that exist already, given as address and import id, until the result is dropped.
    pub fn import(&self, root: Root, state: &State, existing: Vec<(String, String)>) -> Result<Temporary> {
        Ok(self.output.temporary(root, Temporary::IMPORTS, &import_blocks(state, existing))?)
    }

    fn plan_into(&self, name: &str, root: Root, options: &PlanOptions) -> Result<TerraformPlan> {
        let (terraform, file) = (self.terraform(root)?, Temporary::at(self.output.root(root).join(name)));
        let mut plan = terraform.plan(options, file.path())?;
        self.console.warn(std::mem::take(&mut plan.warnings));
        Ok(TerraformPlan { root, plan, audited_state: None, effects: BTreeMap::new(), terraform, file })
    }

    fn restore(&self, root: Root, saved: SavedRoot) -> Result<TerraformPlan> {
        let SavedRoot { changes, outputs_change, outputs, file: encoded, .. } = saved;
        let (terraform, file) =
            (self.terraform(root)?, Temporary::at(self.output.root(root).join(PLAN_FILE)));
        write_private(
            file.path(),
            &BASE64_STANDARD.decode(encoded).map_err(|_| stale("its file is damaged"))?,
        )?;
        let plan = Plan { changes, outputs_change, outputs, ..Plan::default() };
        Ok(TerraformPlan { root, plan, audited_state: None, effects: BTreeMap::new(), terraform, file })
    }
}

impl<P: Platform> Locked<'_, P> {
    pub fn apply(&self, planned: &TerraformPlan) -> Result<()> {
        if !planned.plan.has_changes() {
            return Ok(());
        }
        let access = self.write_access()?;
        let operations = |change: &Change| match change.action {
            Action::Replace => 2,
            Action::Create | Action::Update | Action::Delete => 1,
            _ => 0,
        };
        let total = planned.plan.changes.iter().map(operations).sum();
        self.console.phase(&format!("Applying {}/", planned.root));
        let mut show = |event| self.console.0.borrow_mut().progress(&event, total);
        let mut outcome =
            planned.terraform.apply(&access, planned.file.path(), secrets::in_plan(&planned.plan), &mut show);
        if let Err(errors) = &mut outcome {
            self.platform.explain_failure(&planned.plan, errors);
        }
        outcome
    }

    pub fn apply_targeted(
        &self,
        reviewed: &[Change],
        root: Root,
        wanted: impl Fn(&Change) -> bool,
    ) -> Result<()> {
        self.apply(&self.plan_targeted(reviewed, root, wanted)?)
    }
}

/// For those of `existing`, each an address and an import id, that `state` lacks.
pub fn import_blocks(state: &State, existing: Vec<(String, String)>) -> String {
    let mut blocks = Vec::new();
    for (address, id) in existing {
        if !state.resources().any(|resource| resource.address == address) {
            blocks.push(Block::new("import").set("to", hcl::code(address)).set("id", id));
        }
    }
    hcl::file(blocks)
}

/// Whether whoever accepted `reviewed` has accepted `next`.
fn covers(reviewed: &Change, next: &Change) -> bool {
    let was_to_change = |name: &String| {
        reviewed.before[name] != reviewed.after[name] || has_mark(&reviewed.after_unknown[name])
    };
    reviewed.address == next.address
        && match (reviewed.action, next.action) {
            (Action::Update, Action::Update) => next.changed_attributes().iter().all(was_to_change),
            // An upgrade creates it at an intermediate version, and then brings it to the one that was shown.
            // Or EKS has created it by now, and it is imported.
            (Action::Create | Action::Replace, Action::Update) | (Action::Create, Action::Import) => true,
            (shown, now) => shown == now,
        }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::change;

    #[test]
    fn a_later_plan_may_do_only_what_the_reviewed_one_showed() {
        let group = "aws_autoscaling_group.pool_a";
        let before = json!({ "max_size": 3, "min_size": 1 });
        let reviewed = change(group, Action::Update, before.clone(), json!({ "max_size": 5, "min_size": 1 }));

        assert!(covers(&reviewed, &reviewed));
        assert!(covers(&Change { action: Action::Create, ..reviewed.clone() }, &reviewed));
        assert!(!covers(&Change { action: Action::Keep, ..reviewed.clone() }, &reviewed));
        assert!(!covers(
            &reviewed,
            &change(group, Action::Update, before.clone(), json!({ "max_size": 5, "min_size": 0 }))
        ));
        assert!(!covers(&reviewed, &change(group, Action::Delete, before, Value::Null)));
        assert!(!covers(
            &reviewed,
            &Change { address: "aws_autoscaling_group.pool_b".to_owned(), ..reviewed.clone() }
        ));
    }
}
