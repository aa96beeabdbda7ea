//! Security group rules that only get another address, as when a CIDR is written as an expression.
//!
//! Terraform would delete the old rule and create the new one side by side. EC2 refuses a rule that it still has, so
//! the traffic could end up with neither.

use terrakeel_clients::terraform::{Action, Plan};
use terrakeel_core::diagnostic::Result;
use terrakeel_core::render::Root;

use crate::resources::{AwsRule, planned};
use crate::runner::{Platform, Step};

/// A step that moves each such rule in the state. After it, the plan's file is out of date.
pub fn keep<P: Platform>(plan: &Plan) -> Result<Option<Step<P>>> {
    let moves = moves(plan)?;
    Ok((!moves.is_empty()).then(|| {
        Step::unlisted(move |cx| {
            for (from, to) in &moves {
                cx.terraform(Root::Infra)?.move_resource(&cx.write_access()?, from, to)?;
            }
            Ok(())
        })
    }))
}

/// The old and the new address of each rule.
fn moves(plan: &Plan) -> Result<Vec<(String, String)>> {
    let rules = planned::<AwsRule>(plan)?;
    let mut moves: Vec<(String, String)> = Vec::new();
    for old in rules.iter().filter(|rule| rule.action == Action::Delete) {
        let same = rules.iter().find(|new| {
            new.action == Action::Create
                && (&new.kind, &new.after) == (&old.kind, &old.before)
                && moves.iter().all(|(_, taken)| *taken != new.address)
        });
        moves.extend(same.map(|new| (old.address.clone(), new.address.clone())));
    }
    Ok(moves)
}
