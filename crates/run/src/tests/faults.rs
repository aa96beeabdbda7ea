//! Each client call of a run fails in turn. The run must then stop and change nothing more.

use std::collections::BTreeSet;
use std::path::PathBuf;

use terrakeel_core::diagnostic::{Code, Result};

use super::project::Project;
use super::scenarios;
use crate::testing::codes;

type Command = fn(&mut Project) -> Result<()>;

/// The methods after whose failure a run may continue, each with the warning that it must then give.
type Tolerated = &'static [(&'static str, Code)];

const LOCK_FILE: &str = "terrakeel.lock";

/// Each run has a directory of its own, which is slow.
fn fresh(scenario: fn() -> Project) -> impl Fn() -> Project {
    scenario
}

/// Each run starts in a directory that has only been rendered, so it also finds its pins.
fn rendered(scenario: fn() -> Project) -> impl Fn() -> Project {
    let earlier = scenario();
    earlier.render();
    in_directory_of(earlier, scenario)
}

/// Each run starts in a directory that has been applied, as most do.
fn applied(scenario: fn() -> Project) -> impl Fn() -> Project {
    let mut earlier = scenario();
    earlier.up().unwrap();
    in_directory_of(earlier, scenario)
}

/// Before each run, this restores the lock file and deletes the files that the last run added.
fn in_directory_of(earlier: Project, scenario: fn() -> Project) -> impl Fn() -> Project {
    let lock = fs_err::read_to_string(earlier.path(LOCK_FILE)).unwrap();
    let kept = top_files(&earlier);
    move || {
        earlier.write(LOCK_FILE, &lock);
        for added in top_files(&earlier).difference(&kept) {
            fs_err::remove_file(added).unwrap();
        }
        scenario().in_directory_of(&earlier)
    }
}

/// Those of the output directory and of `ansible/`, where a run leaves its kubeconfig, CA certificate and inventory.
fn top_files(project: &Project) -> BTreeSet<PathBuf> {
    let directories = ["", "ansible"].map(|name| project.path(name)).into_iter().filter(|path| path.exists());
    let entries = directories.flat_map(|path| fs_err::read_dir(path).unwrap());
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).collect()
}

fn fail_each_call(scenario: impl Fn() -> Project, command: Command, tolerated: Tolerated) {
    let mut project = scenario();
    command(&mut project).unwrap();
    let calls = project.world().calls.clone();
    assert!(calls.iter().any(|call| call.is_write), "the scenario changes nothing");

    let mut violations = Vec::new();
    for (index, call) in calls.iter().enumerate() {
        let mut project = scenario();
        project.world().failing_call = Some(index);
        let has_failed = command(&mut project).is_err();
        let world = project.world();
        assert_eq!(world.calls[index].method, call.method, "the run is not repeatable");

        let later = &world.calls[index + 1..];
        let was_retried = later.iter().any(|later| later.method == call.method);
        let has_warned =
            codes(&project.user.warnings).into_iter().any(|code| tolerated.contains(&(call.method, code)));
        match later.iter().find(|later| later.is_write) {
            _ if has_warned => {}
            Some(write) => violations.push(format!("{} follows call {index}, {}", write.method, call.method)),
            None if has_failed || was_retried => {}
            None => violations.push(format!("the run succeeds without call {index}, {}", call.method)),
        }
    }
    assert!(violations.is_empty(), "{}", violations.join("\n"));
}

#[test]
fn eks_destroy_with_leftovers() {
    fail_each_call(applied(super::holders::eks_with_leftovers), Project::down, ORPHAN_SEARCH);
}

/// Declares a test for each row: the scenario and its directory, the command, and the methods whose failure is tolerated.
macro_rules! table {
    ($($name:ident: $start:ident($scenario:ident), $command:ident, $tolerated:expr;)+) => {$(
        #[test]
        fn $name() {
            fail_each_call($start(scenarios::$scenario), Project::$command, $tolerated);
        }
    )+};
}

/// This only lists what is left over, once everything has been deleted.
const ORPHAN_SEARCH: Tolerated = &[("aws.tagged_resources", Code::LeftOver)];

table! {
    eks_create: rendered(eks_new), up, &[];
    eks_replace_pool: applied(eks_renamed_pool), up, &[];
    eks_roll: applied(eks_new_launch_template), up, &[];
    eks_upgrade: applied(eks_two_versions_behind), up, &[];
    eks_rollback: applied(eks_one_version_ahead), up, &[];
    eks_replace_and_shrink_managed_pools: applied(eks_changed_managed_pools), up, &[];
    eks_replace_fargate_node: applied(eks_outdated_fargate_node), up, &[];
    eks_finish_creation: applied(eks_interrupted_creation), up, &[];
    eks_move_state: fresh(eks_local_state), up, &[];
    eks_destroy: applied(eks_with_karpenter_and_a_load_balancer), down, ORPHAN_SEARCH;
    kops_create: rendered(kops_new), up, &[];
    kops_recover_pins: rendered(kops_unchanged), up, &[];
    kops_roll_and_remove_pool: applied(kops_changed), up, &[];
    kops_destroy: applied(kops_changed), down, ORPHAN_SEARCH;
    hosts_create: rendered(hosts_new), up, &[];
    hosts_upgrade: applied(hosts_one_version_behind), up, &[];
    hosts_destroy: applied(hosts_one_version_behind), down, &[];
    hosts_restore: applied(hosts_one_version_behind), restore, &[];
    hosts_renew_certificates: applied(hosts_one_version_behind), renew_certificates, &[];
    gce_create: rendered(gce_new), up, &[];
    gce_replace_pool: applied(gce_renamed_pool), up, &[];
    gce_destroy: fresh(gce_renamed_pool), down, &[];
}
