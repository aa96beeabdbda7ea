//! Asking the user: once for a new cluster, for each root of a running one, and by name for each outage or loss.

use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result, Severity};
use terrakeel_core::render::Root;

use super::context::{Context, Platform};
use super::locked::{Locked, Step};
use super::saved::stale;
use super::stage::Question;
use crate::impact::Loss;

impl<P: Platform> Context<'_, P> {
    /// What `--allow-destroy` has named, and what the user has typed since.
    pub fn allowed(&self) -> Vec<String> {
        [&self.options.allow_destroy[..], &self.typed_names.borrow()].concat()
    }

    pub(super) fn can_ask(&self) -> bool {
        !self.is_preview() && self.console.0.borrow().is_interactive()
    }

    /// Errors or, in a preview, warnings.
    pub(super) fn refusals(&self, losses: &[Loss]) -> Diagnostics {
        let severity = if self.is_preview() { Severity::Warning } else { Severity::Error };
        let refusal = |Loss { address, message, alternative, .. }: &Loss| {
            let help =
                format!("{alternative}; to go ahead anyway, pass `--allow-destroy '{address}'` to `up`");
            Diagnostic { severity, ..Diagnostic::error(Code::ProtectedResource, message, help) }
        };
        losses.iter().map(refusal).collect()
    }

    pub(super) fn ask_for_names(&self, losses: Vec<Loss>) -> Result<()> {
        for Loss { address, impact, message, .. } in losses {
            self.console.0.borrow_mut().confirm(&format!("{impact}: {message}."), &address)?;
            self.typed_names.borrow_mut().push(address);
        }
        Ok(())
    }
}

impl<P: Platform> Locked<'_, P> {
    /// Fails if the user declines. Returns false if this plan has no question.
    pub(super) fn confirm(
        &mut self,
        root: Option<Root>,
        question: Question,
        only_creates: bool,
    ) -> Result<bool> {
        let (text, answer) = match (question, root) {
            (Question::None, _) | (Question::Usual, None) => return Ok(false),
            // The one question of a first `up` covers the rest of the cluster, in which nothing runs yet.
            (Question::Usual | Question::Create, _) if self.is_creating && only_creates => {
                return Ok(true);
            }
            (Question::Create, _) => {
                self.is_creating = true;
                let cost = self.options.cost.as_ref().map(|cost| format!(", for {cost}")).unwrap_or_default();
                (format!("Create cluster {}{cost}?", self.cluster.name()), "yes".to_owned())
            }
            (Question::Usual, Some(root)) => (format!("Apply this to {root}/?"), "yes".to_owned()),
            (Question::Custom { text, answer }, _) => (text, answer),
        };
        self.console.0.borrow_mut().confirm(&text, &answer)?;
        Ok(true)
    }

    /// For a step that plans steps of its own, as an upgrade does for each version. It asks or stops if they drain
    /// a pool that no plan has shown.
    pub fn run_steps(&mut self, steps: Vec<Step<P>>) -> Result<()> {
        for step in steps
            .iter()
            .flat_map(Step::description)
            .filter(|step| !step.nodes.is_empty() || step.impact.must_be_named())
        {
            if step.is_covered_by(&self.shown_steps) {
                continue;
            }
            if !self.can_ask() {
                return Err(stale(&format!("it did not show this step: {}", step.text)));
            }
            let question = format!("The plan did not show this step ({}): {}.", step.impact, step.text);
            self.console.0.borrow_mut().confirm(&question, "yes")?;
            self.shown_steps.push(step.clone());
        }
        self.run_confirmed_steps(steps)
    }
}
