//! What Terraform cannot do for pools: evict pods before their nodes go.

mod fargate;
mod nodes;
mod roll;

pub use fargate::is_on_fargate;
pub use roll::roll;
use serde_json::Value;

use super::Session;
use crate::diagnostic::Result;
use crate::engine::aws::{ScalingGroup, Size};
use crate::engine::terraform::{Action, Change, Plan, State};

const SELF_MANAGED: &str = "aws_autoscaling_group";
const MANAGED: &str = "aws_eks_node_group";

pub fn groups_in(state: &State) -> Vec<String> {
    let groups = state.resources().filter(|resource| resource.kind == SELF_MANAGED);
    groups.filter_map(|group| group.attributes["name"].as_str().map(str::to_owned)).collect()
}

/// Replaces the outdated nodes that neither Terraform nor EKS replaces.
pub fn renew(session: &mut Session) -> Result<()> {
    roll(session)?;
    fargate::renew(session)?;
    nodes::lift_cordons(session)
}

/// What a plan means for the nodes that are running.
#[derive(Debug, Default, PartialEq)]
pub struct Work {
    /// Auto Scaling groups, and the number of nodes that each is left with.
    shrinking: Vec<(String, u32)>,
    /// Managed groups whose new range leaves out their present size.
    refitting: Vec<(String, Size)>,
    rolling: Vec<String>,
    pub retiring: Vec<String>,
    renews_fargate: bool,
}

impl Work {
    pub fn of(session: &Session, plan: &Plan) -> Result<Self> {
        let loses_cluster = |change: &Change| {
            change.kind == "aws_eks_cluster" && matches!(change.action, Action::Replace | Action::Delete)
        };
        if session.target.live.is_none() || plan.effective().any(loses_cluster) {
            return Ok(Self::default());
        }
        let live = session.target.aws.scaling_groups(&session.target.cluster.name)?;
        Ok(Self {
            renews_fargate: fargate::is_due(session),
            ..Self::between(plan, &live, &session.target.own_groups)
        })
    }

    fn between(plan: &Plan, live: &[ScalingGroup], own: &[String]) -> Self {
        let mut work = Self::default();
        for change in plan.effective() {
            let (before, after) = (&change.before, &change.after);
            let name = if change.kind == MANAGED {
                &before["resources"][0]["autoscaling_groups"][0]["name"]
            } else {
                &before["name"]
            };
            let Some(group) = live.iter().find(|group| *name == group.name) else { continue };
            match (change.kind.as_str(), change.action) {
                (SELF_MANAGED | MANAGED, Action::Delete) => work.retiring.push(group.name.clone()),
                (SELF_MANAGED, Action::Update) => {
                    let is_resized = before["desired_capacity"] != after["desired_capacity"];
                    let desired = number(&after["desired_capacity"])
                        .filter(|_| is_resized)
                        .unwrap_or(group.size.desired);
                    let left = desired.min(number(&after["max_size"]).unwrap_or(desired));
                    work.shrinking.extend((left < group.size.desired).then(|| (group.name.clone(), left)));
                    let launch = ["launch_template", "mixed_instances_policy", "vpc_zone_identifier"];
                    if left > 0
                        && group.size.desired > 0
                        && launch.iter().any(|part| before[part] != after[part])
                    {
                        work.rolling.push(group.name.clone());
                    }
                }
                (MANAGED, Action::Update) => {
                    let size = |field: &str| number(&after["scaling_config"][0][field]);
                    if let (Some(min), Some(desired), Some(max), Some(name)) = (
                        size("min_size"),
                        size("desired_size"),
                        size("max_size"),
                        before["node_group_name"].as_str(),
                    ) && !(min..=max).contains(&desired)
                    {
                        work.refitting
                            .push((name.to_owned(), Size { min, desired: desired.min(max).max(min), max }));
                    }
                }
                _ => {}
            }
        }
        // A roll that was interrupted shows in no plan.
        for group in
            live.iter().filter(|group| own.contains(&group.name) && roll::outdated(group).next().is_some())
        {
            if !work.rolling.contains(&group.name) && !work.retiring.contains(&group.name) {
                work.rolling.push(group.name.clone());
            }
        }
        work
    }

    pub fn steps(&self) -> Vec<String> {
        let shrinking = self
            .shrinking
            .iter()
            .map(|(group, left)| format!("Drain and end nodes of {group} until it has {left}"));
        let refitting = self
            .refitting
            .iter()
            .map(|(group, size)| format!("Resize {group} to {}, to fit its new range", size.desired));
        let rolling = self
            .rolling
            .iter()
            .map(|group| format!("Replace the outdated nodes of {group} one by one, each drained first"));
        let retiring = self
            .retiring
            .iter()
            .map(|group| format!("Drain {group} once the other pools are Ready, and only then delete it"));
        let fargate = self.renews_fargate.then(|| {
            "Evict the pods on outdated Fargate nodes one by one, and delete the finished ones".to_owned()
        });
        shrinking.chain(refitting).chain(rolling).chain(retiring).chain(fargate).collect()
    }

    pub fn moves_pods(&self) -> bool {
        !self.retiring.is_empty() || !self.rolling.is_empty()
    }

    /// Returns whether anything was resized, which outdates the sizes in the plan.
    pub fn resize(&self, session: &mut Session) -> Result<bool> {
        for (group, left) in &self.shrinking {
            nodes::shrink(session, group, *left)?;
        }
        for (group, size) in &self.refitting {
            session.console.phase(&format!("Resizing {group}"));
            session.target.aws.resize_node_group(&session.target.cluster.name, group, *size)?;
        }
        Ok(!self.shrinking.is_empty() || !self.refitting.is_empty())
    }

    pub fn drain_retiring(&self, session: &mut Session) -> Result<()> {
        nodes::drain_groups(session, &self.retiring)
    }
}

fn number(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::engine::aws::Instance;
    use crate::run::testing::{change, plan};

    fn work(change: Change, desired: u32, outdated: bool) -> Work {
        let instances = vec![Instance { outdated, ..Instance::default() }];
        let live = ScalingGroup { name: "g".to_owned(), size: Size { min: 1, desired, max: 9 }, instances };
        Work::between(&plan([change]), &[live], &["g".to_owned()])
    }

    fn self_managed(action: Action, after: &Value) -> Change {
        let before = json!({ "name": "g", "desired_capacity": 5, "max_size": 9, "launch_template": [{ "version": "1" }] });
        let mut merged = before.clone();
        merged.as_object_mut().unwrap().extend(after.as_object().unwrap().clone());
        change("aws_autoscaling_group.pool_a", action, before, merged)
    }

    #[test]
    fn a_lower_size_or_maximum_is_reached_by_draining() {
        for (after, left) in [(json!({ "desired_capacity": 2 }), 2), (json!({ "max_size": 3 }), 3)] {
            assert_eq!(
                work(self_managed(Action::Update, &after), 5, false).shrinking,
                [("g".to_owned(), left)]
            );
        }
        assert_eq!(work(self_managed(Action::Update, &json!({ "max_size": 6 })), 5, false), Work::default());
    }

    #[test]
    fn a_new_template_or_an_unfinished_roll_replaces_nodes() {
        let new_template = self_managed(Action::Update, &json!({ "launch_template": [{}] }));
        assert_eq!(work(new_template, 5, false).rolling, ["g"]);
        assert_eq!(work(self_managed(Action::Keep, &json!({})), 5, true).rolling, ["g"]);
    }

    #[test]
    fn a_deleted_group_is_drained_and_not_rolled() {
        let work = work(self_managed(Action::Delete, &json!({})), 5, true);
        assert_eq!(work, Work { retiring: vec!["g".to_owned()], ..Work::default() });
    }

    #[test]
    fn a_managed_group_is_resized_into_its_new_range() {
        let before =
            json!({ "node_group_name": "m", "resources": [{ "autoscaling_groups": [{ "name": "g" }] }] });
        let after = json!({ "scaling_config": [{ "min_size": 4, "desired_size": 2, "max_size": 6 }] });
        let work = work(change("aws_eks_node_group.managed_a", Action::Update, before, after), 2, false);
        assert_eq!(work.refitting, [("m".to_owned(), Size { min: 4, desired: 4, max: 6 })]);
    }
}
