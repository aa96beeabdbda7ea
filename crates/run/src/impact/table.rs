//! The one table from a resource's type, action and changed attribute to its impact.
//!
//! It knows only the plan. A stage that drains a resource's nodes, or sees that it has none, lowers the impact with
//! `TerraformPlan::effects`.

use serde_json::Value;
use terrakeel_clients::terraform::{Action, Change, Plan};
use terrakeel_core::diagnostic::Result;

use super::deletions::of_deletion;
use super::updates::{NEW_PODS, effect_of_attribute};
use super::{Effect, firewall, objects};
use crate::resources::{EksAddon, typed};

pub fn effect_of(change: &Change, plan: &Plan) -> Result<Effect> {
    match change.action {
        Action::Create => of_creation(change, plan),
        Action::Delete | Action::Replace => of_deletion(change, plan),
        Action::Update => {
            let mut worst = Effect::NONE;
            for attribute in change.changed_attributes().iter().chain(&change.unknown_attributes()) {
                let effect = effect_of_attribute(change, attribute, plan)?;
                if effect.impact > worst.impact {
                    worst = effect;
                }
            }
            Ok(worst)
        }
        Action::Import | Action::Forget | Action::Move | Action::Keep => Ok(Effect::NONE),
    }
}

fn of_creation(change: &Change, plan: &Plan) -> Result<Effect> {
    Ok(match change.kind.as_str() {
        // EKS installs these in every cluster, and the add-on takes the running copy over.
        "aws_eks_addon" => {
            let name = typed::<EksAddon>(change)?.after.addon_name;
            let has_nodes = plan.changes.iter().any(|other| {
                ["aws_eks_node_group", "aws_autoscaling_group"].contains(&other.kind.as_str())
                    && other.action != Action::Create
            });
            let takes_over = has_nodes && ["coredns", "kube-proxy", "vpc-cni"].contains(&name.as_str());
            if takes_over { NEW_PODS } else { Effect::NONE }
        }
        "aws_network_acl" | "aws_network_acl_rule" | "google_compute_firewall" => {
            firewall::of_new_filter(change, plan)
        }
        "helm_release" | "kubernetes_labels" => objects::of_creation(change, plan)?,
        // Its route tables may serve other machines too.
        "aws_vpc_endpoint" if change.after["route_table_ids"].get(0).is_some_and(Value::is_string) => {
            Effect::restart("resets the open connections to that service from its subnets")
        }
        _ => Effect::NONE,
    })
}
