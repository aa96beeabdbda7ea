//! The load balancer controller keeps its default tags on all that it has ever created, so a change reaches those too.

use std::collections::BTreeSet;

use serde_json::Value;
use terrakeel_clients::terraform::{Action, Plan};
use terrakeel_core::addons::aws_load_balancer_controller::DEFAULT_TAGS;
use terrakeel_core::diagnostic::Result;

use crate::impact::{Description, Impact};
use crate::resources::{HelmRelease, typed};

const RELEASE: &str = "helm_release.aws_load_balancer_controller";

pub fn describe(plan: &Plan) -> Result<Option<Description>> {
    let Some(change) = plan.effective().find(|it| it.address == RELEASE && it.action == Action::Update)
    else {
        return Ok(None);
    };
    let release = typed::<HelmRelease>(change)?;
    let [before, after] = [&release.before, &release.after].map(default_tags);
    let keys: BTreeSet<&str> = before.symmetric_difference(&after).map(|(key, _)| key.as_str()).collect();
    if keys.is_empty() {
        return Ok(None);
    }
    let text = format!(
        "Have the load balancer controller change the tags {} on its existing load balancers, target groups and \
         security groups, where the spec's values win over annotations",
        Vec::from_iter(keys).join(", ")
    );
    Ok(Some(Description::new(Impact::None, text)))
}

fn default_tags(release: &HelmRelease) -> BTreeSet<(String, String)> {
    let mut tags = serde_json::Map::new();
    for layer in release.layers(DEFAULT_TAGS) {
        match layer {
            Value::Object(more) => tags.extend(more),
            _ => tags.clear(),
        }
    }
    tags.into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key, value.to_string()))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{change, plan};

    #[test]
    fn only_the_tags_that_change_are_named() {
        let text = |after: &[&str]| {
            let before = json!({ "values": ["defaultTags: {team: a, cost: '1'}"] });
            let change = change(RELEASE, Action::Update, before, json!({ "values": after }));
            describe(&plan([change])).unwrap().map(|step| step.text).unwrap_or_default()
        };
        assert!(text(&["defaultTags: {team: b, cost: '1', new: c}"]).contains("the tags new, team on"));
        assert!(text(&["defaultTags: {team: a, cost: '1'}", "defaultTags: null"]).contains("cost, team"));
        assert_eq!(text(&["defaultTags: {team: b, cost: '1'}", "defaultTags: {team: a}"]), "");
    }
}
