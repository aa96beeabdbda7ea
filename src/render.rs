//! `terrakeel render`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;
use similar::TextDiff;
use terrakeel_clients::files::text::normalized;
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::hcl::Side;
use terrakeel_run::output::Edit;
use terrakeel_run::{Console, Options};

use super::arguments::{Project, reject_flag_if};
use super::outcome::Outcome;
use super::request::request;
use super::terminal::{Terminal, count, printable};

#[derive(clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent flags")]
pub struct Args {
    #[command(flatten)]
    project: Project,
    /// Write nothing: show the differences, and exit with 3 if there are any, or if an applied cluster lacks pins
    #[arg(long)]
    check: bool,
    /// Which side wins when a hand edit conflicts with a change of the spec
    #[arg(long, value_name = "SIDE", value_parser = side())]
    prefer: Option<Side>,
    /// With `terraform.module`, also ask AWS for the AMIs and add-on versions that have no pin
    #[arg(long, conflicts_with = "check")]
    pin: bool,
    /// Move all pins to what AWS now recommends, and charts to the versions built into this terrakeel
    #[arg(long, requires = "pin")]
    update: bool,
    /// Accept that a running cluster's directory becomes modules, and write the `moved` blocks for their caller
    #[arg(long, conflicts_with = "check")]
    hand_over: bool,
}

fn side() -> impl TypedValueParser<Value = Side> {
    PossibleValuesParser::new(["edits", "spec"])
        .map(|word| if word == "edits" { Side::Edits } else { Side::Spec })
}

pub fn run(args: &Args, terminal: &mut Terminal) -> Result<Outcome> {
    let (cluster, mut output) = args.project.open(terminal)?;
    for (flag, is_given) in [("--pin", args.pin), ("--hand-over", args.hand_over)] {
        reject_flag_if("a spec without `terraform.module`", flag, is_given && !cluster.is_module())?;
    }
    output.may_hand_over = args.hand_over;
    let edits = if args.check {
        output.compare(&cluster, args.prefer)?
    } else {
        output.render(&cluster, args.prefer)?
    };
    let visible: Vec<&Edit> = edits.iter().filter(|edit| !edit.is_bookkeeping()).collect();
    let path = output.path.display().to_string();

    let mut lines: Vec<String> = visible
        .iter()
        .map(|edit| if args.check { diff(edit) } else { format!("{:7}  {}", action(edit), edit.path) })
        .collect();
    lines.push(match (edits.is_empty(), args.check) {
        (true, _) => format!("{path} is up to date"),
        (false, true) => format!("{path} differs from the spec; run `terrakeel render`"),
        (false, false) => format!("Rendered {} in {path}", count(visible.len(), "file")),
    });
    let mut unpinned = Vec::new();
    if args.pin {
        let options = Options { update: args.update, ..Options::default() };
        terrakeel_run::pin(request(&cluster, output, options, terminal, &mut Vec::new()))?;
        lines.push("Pinned the AMIs and the add-ons: commit the output directory".to_owned());
    } else if args.check || cluster.is_module() {
        unpinned = output.missing_pins(&cluster);
        if cluster.is_module() && output.lock.applied.is_none() {
            terminal.note("No AMI or add-on is pinned yet. `terrakeel render --pin` does that.");
        }
    }
    if !unpinned.is_empty() {
        let message = format!("{path} has been applied, and has no pin for {}", unpinned.join(", "));
        let command = if cluster.is_module() { "render --pin" } else { "plan" };
        let help = format!("run `terrakeel {command}`, which pins them, and commit the output directory");
        terminal.report(Diagnostic::warning(Code::Drift, message, help).into());
    }
    let files: Vec<_> =
        visible.iter().map(|edit| json!({ "path": edit.path, "action": action(edit) })).collect();
    terminal.result(&printable(&lines.join("\n")), json!({ "folder": path, "files": files }));
    Ok(if args.check && !(edits.is_empty() && unpinned.is_empty()) {
        Outcome::Differences
    } else {
        Outcome::Done
    })
}

fn action(edit: &Edit) -> &'static str {
    match (&edit.before, &edit.after) {
        (None, _) => "added",
        (_, None) => "removed",
        _ => "changed",
    }
}

fn diff(edit: &Edit) -> String {
    let (Some(before), Some(after)) = (&edit.before, &edit.after) else {
        return format!("{} would be {}", edit.path, action(edit));
    };
    let before = &normalized(before.clone());
    TextDiff::from_lines(before, after).unified_diff().header(&edit.path, &edit.path).to_string()
}
