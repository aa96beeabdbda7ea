//! What a plan would do to running workloads.

use serde_json::{Value, json};
use terrakeel_core::audit::Document;
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};
use terrakeel_run::foreign_plan;
use terrakeel_run::impact::Impact;
use terrakeel_run::summary::Line;

use crate::terminal::printable;

#[derive(clap::Args)]
pub struct Flags {
    /// Fail if a change in the plan has this impact, or a worse one
    #[arg(long, value_name = "IMPACT")]
    fail_on: Option<Threshold>,
    /// Accept the outage or the loss of data under this address; repeat it for each
    #[arg(long, value_name = "ADDRESS", requires = "fail_on")]
    allow_destroy: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Threshold {
    Outage,
    DataLoss,
}

/// `None` for a state. A plan that cannot be judged is an error only if the result depends on it.
pub fn of(
    document: &Document,
    json: &str,
    flags: &Flags,
    found: &mut Diagnostics,
) -> Result<Option<Vec<Line>>> {
    match (document.is_plan.then(|| foreign_plan::impacts(json)), flags.fail_on) {
        (None, None) => Ok(None),
        (None, Some(_)) => {
            let (message, help) = ("a state has no changes for `--fail-on` to judge", "audit a plan");
            Err(Diagnostic::error(Code::InvalidPlan, message, help).into())
        }
        (Some(Ok(lines)), _) => {
            found.append(refusals(&lines, flags));
            Ok(Some(lines))
        }
        (Some(Err(errors)), Some(_)) => Err(errors),
        (Some(Err(errors)), None) => {
            for Diagnostic { code, message, help, .. } in errors {
                found.push(Diagnostic::warning(
                    code,
                    format!("the plan's impact is not known: {message}"),
                    help,
                ));
            }
            Ok(None)
        }
    }
}

fn refusals(lines: &[Line], flags: &Flags) -> Diagnostics {
    let threshold = match flags.fail_on {
        Some(Threshold::Outage) => Impact::Outage,
        Some(Threshold::DataLoss) => Impact::DataLoss,
        None => return Diagnostics::default(),
    };
    let refusal = |line: &Line| {
        let help = format!("undo the change that causes it, or pass `--allow-destroy '{}'`", line.address);
        Diagnostic::error(Code::ProtectedResource, line.sentence(), help)
    };
    let is_refused = |line: &&Line| line.impact >= threshold && !flags.allow_destroy.contains(&line.address);
    lines.iter().filter(is_refused).map(refusal).collect()
}

pub fn text(lines: &[Line]) -> Vec<String> {
    let noticed = lines.iter().filter(|line| line.impact > Impact::None);
    let rows = noticed.map(|line| printable(&format!("  {:9}  {}", line.impact, line.sentence())));
    [format!("Impact: {}", foreign_plan::worst(lines))].into_iter().chain(rows).collect()
}

pub fn json(lines: &[Line]) -> Value {
    let change = |line: &Line| {
        let Line { address, action, attributes, impact, effect, .. } = line;
        json!({ "address": address, "action": action, "attributes": attributes, "impact": impact, "effect": effect })
    };
    json!({ "impact": foreign_plan::worst(lines), "changes": lines.iter().map(change).collect::<Value>() })
}
