//! What `infra/` must not do, whatever its plan says.

use terrakeel_clients::terraform::{Action, Change, Plan};
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};

use super::machine::{WORKER, is_control_plane};
use super::ownership::SUBNET;
use crate::resources::{GoogleMachine, Typed};

/// A worker's name in Terraform is its pool's, a zone's letter and a number.
fn keeps_workers(plan: &Plan, pool: &str) -> bool {
    let kept = plan
        .changes
        .iter()
        .filter(|it| it.kind == WORKER && matches!(it.action, Action::Keep | Action::Update));
    let mut numbers = kept.filter_map(|it| it.name.strip_prefix(pool)?.strip_prefix('_')?.split('_').nth(1));
    numbers.any(|number| number.parse::<u32>().is_ok())
}

/// A group's name in Terraform is its pool's and a zone's letter.
fn leaves_a_zone(plan: &Plan, pool: &str) -> bool {
    plan.effective().any(|it| {
        it.kind == "google_compute_instance_group_manager"
            && it.action == Action::Delete
            && it.name.rsplit_once('_').is_some_and(|(own, _)| own == pool)
    })
}

fn moves_addresses(worker: &Change) -> bool {
    worker.changed_attributes().iter().any(|name| name == "preserved_state")
}

fn needs_stop(before: &GoogleMachine, after: &GoogleMachine) -> Option<&'static str> {
    if before.machine_type != after.machine_type {
        return Some("another machine type");
    }
    // Only the default image is known to support it, so it changes with `image`.
    (before.shielded_instance_config != after.shielded_instance_config).then_some("a change of Secure Boot")
}

pub fn check(plan: &Plan) -> Result<Diagnostics> {
    let mut found = Diagnostics::default();
    let has_control_plane = plan.changes.iter().any(|it| is_control_plane(it) && it.action != Action::Create);
    for change in plan.effective() {
        if change.address == SUBNET && change.action == Action::Replace && has_control_plane {
            let message = format!("the plan replaces {SUBNET}, and the cluster's instances run in it");
            let help = "restore `network.cidr`; for another CIDR, create a cluster under another name, or run \
                        `terrakeel down` first";
            found.push(Diagnostic::error(Code::ImpossibleChange, message, help));
        }
        if let Some(machine) = Typed::<GoogleMachine>::of(change)?
            && is_control_plane(change)
            && change.action == Action::Update
            && !machine.after.allow_stopping_for_update
            && let Some(setting) = needs_stop(&machine.before, &machine.after)
        {
            let help = "stop it, change that and start it with gcloud, one control plane node at a time; then run `up`";
            let message = format!("{} would have to stop for {setting}", change.address);
            found.push(Diagnostic::error(Code::ImpossibleChange, message, help));
        }
        let [old, new] = [&change.before, &change.after]
            .map(|it| it["boot_disk"][0]["initialize_params"][0]["size"].as_u64());
        if change.action == Action::Update
            && let Some((old, new)) = old.zip(new)
            && new < old
        {
            let message = format!("the disk of {} cannot shrink from {old} to {new} GiB", change.address);
            found.push(Diagnostic::error(Code::ImpossibleChange, message, "restore its `disk.size`"));
        }
        // Google would restart or re-create all those machines at once, with no drain.
        if change.kind == WORKER
            && change.action == Action::Update
            && has_control_plane
            && moves_addresses(change)
        {
            let message = format!("{} cannot get other addresses while it is a node", change.address);
            let help =
                "restore `gce.ssh`; or rename the pools in the same edit, so that new workers join first";
            found.push(Diagnostic::error(Code::ImpossibleChange, message, help));
        }
        let is_new_template =
            change.kind == "google_compute_instance_template" && change.action == Action::Replace;
        // The old template goes as soon as the new workers are created, while that zone's group still uses it.
        if is_new_template && has_control_plane && leaves_a_zone(plan, &change.name) {
            let message = format!("{} cannot be replaced while its pool leaves a zone", change.address);
            let help = "change the pool's zones or size first, and its other settings in the next `up`; or rename the pool";
            found.push(Diagnostic::error(Code::ImpossibleChange, message, help));
        }
        if is_new_template && keeps_workers(plan, &change.name) {
            let help =
                "to replace them, rename the pool: the new workers then join before the old ones are drained";
            let message =
                format!("the change to {} reaches only workers that are created from now on", change.address);
            found.push(Diagnostic::warning(Code::NotRolled, message, help));
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::platform::gce::machine::INSTANCE;
    use crate::testing::{change, plan};

    #[test]
    fn a_disk_only_grows() {
        let is_refused = |size: u64| {
            let [before, after] =
                [50, size].map(|it| json!({ "boot_disk": [{ "initialize_params": [{ "size": it }] }] }));
            let resize = change("google_compute_instance.control_plane_1", Action::Update, before, after);
            check(&plan([resize])).unwrap().has_errors()
        };
        assert!(is_refused(30) && !is_refused(100));
    }

    #[test]
    fn a_new_template_is_a_warning_only_if_workers_keep_the_old_one() {
        let warns = |worker: &str, action| {
            let template =
                change("google_compute_instance_template.pool_a", Action::Replace, json!({}), json!({}));
            let worker = change(&format!("{WORKER}.{worker}"), action, json!({}), json!({}));
            check(&plan([template, worker])).unwrap().iter().any(|it| it.code == Code::NotRolled)
        };
        assert!(warns("pool_a_b_1", Action::Keep));
        assert!(!warns("pool_a_b_1", Action::Delete) && !warns("pool_a_x_b_1", Action::Keep));
    }

    #[test]
    fn a_pool_does_not_get_a_new_template_while_it_leaves_a_zone() {
        let is_refused = |group: &str| {
            let changes = [
                (format!("{INSTANCE}.control_plane_1"), Action::Update),
                ("google_compute_instance_template.pool_a".to_owned(), Action::Replace),
                (format!("google_compute_instance_group_manager.{group}"), Action::Delete),
            ];
            let changes = changes.map(|(address, action)| change(&address, action, json!({}), json!({})));
            check(&plan(changes)).unwrap().has_errors()
        };
        assert!(is_refused("pool_a_c") && !is_refused("pool_a_x_c"));
    }

    #[test]
    fn the_subnet_is_not_replaced_under_a_control_plane_node() {
        let is_refused = |action| {
            let node = change(&format!("{INSTANCE}.control_plane_1"), action, json!({}), json!({}));
            check(&plan([change(SUBNET, Action::Replace, json!({}), json!({})), node])).unwrap().has_errors()
        };
        assert!(is_refused(Action::Update) && !is_refused(Action::Create));
    }

    #[test]
    fn control_plane_nodes_are_not_all_stopped_for_a_new_type() {
        let retyped = |name: &str| {
            let [before, after] = ["e2-medium", "e2-standard-4"].map(|it| json!({ "machine_type": it }));
            check(&plan([change(&format!("{INSTANCE}.{name}"), Action::Update, before, after)]))
                .unwrap()
                .has_errors()
        };
        assert!(retyped("control_plane_1") && !retyped("bastion"));
    }
}
