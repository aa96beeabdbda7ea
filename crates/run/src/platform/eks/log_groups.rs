//! Log groups that exist before `infra/` creates them. EKS and the CloudWatch agents create theirs again when they
//! deliver logs after `down` has deleted them.

use jiff::Timestamp;
use serde_json::Value;
use terrakeel_clients::files::Temporary;
use terrakeel_clients::terraform::{Action, Plan, PlanOptions, State};
use terrakeel_core::diagnostic::Result;
use terrakeel_core::hcl::{self, Block, code, list};
use terrakeel_core::platform::eks::render::{LogGroup, log_groups};
use terrakeel_core::render::Root;

use super::context::Context;
use super::interrupted::is_declared;
use crate::resources::{self, Typed, planned};

const KIND: &str = "aws_cloudwatch_log_group";

/// Adds to `imports` the blocks that make Terraform look for each group that the state lacks, and import it if it is there.
pub fn import_existing(cx: &Context, state: &State, imports: &Temporary) -> Result<()> {
    let mut blocks = Vec::new();
    for (index, group) in log_groups(&cx.platform.cluster).iter().enumerate() {
        let is_recorded = state.resources().any(|it| it.kind == KIND && it.attributes["name"] == group.name);
        let has_address = state.resources().any(|it| it.address == group.address);
        if !is_recorded && !has_address && is_declared(cx, Root::Infra, KIND, group.resource_name)? {
            blocks.extend(import_blocks(group, &format!("terrakeel_{index}")));
        }
    }
    Ok(imports.append(&hcl::file(blocks))?)
}

fn import_blocks(group: &LogGroup, label: &str) -> [Block; 3] {
    let found = format!("setintersection(data.{KIND}s.{label}.log_group_names, {})", list([&group.name]));
    [
        Block::data(&format!("{KIND}s"), label).set("log_group_name_prefix", &group.name),
        Block::data(KIND, label).set("for_each", code(found)).set("name", code("each.key")),
        Block::new("import")
            .set("for_each", code(format!("data.{KIND}.{label}")))
            .set("to", code(&group.address))
            .set("id", code("each.key")),
    ]
}

/// Such a group keeps its logs for ever, and a shorter retention needs `--allow-destroy`. Returns the addresses of
/// those that are younger than their new retention, and so have no logs to lose.
pub fn harmless_imports(cx: &Context, plan: &Plan, state: &State) -> Result<Vec<String>> {
    let mut imported = planned::<resources::LogGroup>(plan)?;
    imported.retain(|group| {
        group.action == Action::Update && state.resources().all(|stored| stored.address != group.address)
    });
    if imported.is_empty() {
        return Ok(Vec::new());
    }
    let mut json = plan.json.clone();
    // A saved plan does not keep what its data sources found.
    if json.is_empty() {
        let targets = imported.iter().map(|group| group.address.clone()).collect();
        json = cx.plan_with(Root::Infra, &PlanOptions { destroy: false, targets })?.plan.json;
    }
    let shown: Value = serde_json::from_str(&json).map_err(std::io::Error::from)?;
    imported.retain(|group| loses_no_logs(group, &shown, Timestamp::now()));
    Ok(imported.iter().map(|group| group.address.clone()).collect())
}

fn loses_no_logs(group: &Typed<resources::LogGroup>, shown: &Value, now: Timestamp) -> bool {
    const DAY_IN_MILLISECONDS: i64 = 86_400_000;
    let retention = i64::from(group.after.retention_in_days) * DAY_IN_MILLISECONDS;
    for read in shown["prior_state"]["values"]["root_module"]["resources"].as_array().into_iter().flatten() {
        if read["mode"] == "data" && read["type"] == KIND && read["values"]["name"] == group.before.name {
            return read["values"]["creation_time"]
                .as_i64()
                .is_some_and(|created| now.as_millisecond() - created < retention);
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::change;

    #[test]
    fn only_a_group_that_is_younger_than_its_retention_has_no_logs_to_lose() {
        let (before, after) = (json!({ "name": "g" }), json!({ "retention_in_days": 90 }));
        let import = change("aws_cloudwatch_log_group.cluster", Action::Update, before, after);
        let is_harmless = |name: &str, days: i64| {
            let found =
                json!({ "mode": "data", "type": KIND, "values": { "name": name, "creation_time": 0 } });
            let shown = json!({ "prior_state": { "values": { "root_module": { "resources": [found] } } } });
            loses_no_logs(
                &Typed::of(&import).unwrap().unwrap(),
                &shown,
                Timestamp::from_second(days * 86_400).unwrap(),
            )
        };
        assert!(is_harmless("g", 89));
        assert!(!is_harmless("g", 90) && !is_harmless("another", 1));
    }
}
