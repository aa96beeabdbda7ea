//! Runs each case of `tests/sweep` against the fake cloud, and compares what happens with what the plan said.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Mutex;
use std::thread;

use serde::Deserialize;
use serde_json::Value;
use terrakeel_core::cluster::Cluster;
use terrakeel_core::diagnostic::{Code, Diagnostics, Result, Severity, Source, abridged};

use super::project::Project;
use crate::impact::Impact;
use crate::spec_file;
use crate::summary::{Status, Summary};
use crate::testing::{Cloud, World, merge_patch};

const REFUSED: &str = "refused";
/// Any other error is a failure, even if it comes before the first write.
const REFUSALS: [Code; 7] = [
    Code::ForeignFolder,
    Code::ImpossibleChange,
    Code::ModuleOutput,
    Code::StateMismatch,
    Code::VersionUnsupported,
    Code::UnmanagedCluster,
    Code::WrongAccount,
];

#[derive(Deserialize)]
struct Table {
    base: Value,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    #[serde(default)]
    fields: Vec<String>,
    given: Option<Value>,
    values: Vec<Value>,
    impact: Vec<String>,
}

/// What a run's summaries say. A test replaces it to show that the sweep can fail.
type Statement = fn(&Summary) -> Impact;

fn table(platform: &str) -> Table {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../tests/sweep/{platform}.yaml"));
    // A test cannot set an environment variable, so the secrets come from ones that are set anyway.
    let text =
        fs_err::read_to_string(&path).unwrap().replace("SWEEP_TOKEN", "PATH").replace("SWEEP_JSON", "HOME");
    let files = path.with_file_name("files");
    serde_saphyr::from_str(&text.replace("SWEEP_FILES", files.to_str().unwrap())).unwrap()
}

fn sweep(platform: &str) {
    let Table { base, mut cases } = table(platform);
    if let Ok(field) = std::env::var("SWEEP_FIELD") {
        cases.retain(|case| case.fields.contains(&field));
        assert!(!cases.is_empty(), "no case of {platform} names {field}");
    }
    let (queue, failures) = (Mutex::new(cases.iter()), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while let Some(case) = next() {
                    let found = catch_unwind(AssertUnwindSafe(|| faults(&base, case, Summary::impact)));
                    for fault in found.unwrap_or_else(|_| vec!["it panicked".to_owned()]) {
                        failures
                            .lock()
                            .unwrap()
                            .push(format!("{} {}: {fault}", case.fields[0], case.values[0]));
                    }
                }
            });
        }
    });
    let failures = failures.into_inner().unwrap();
    assert!(
        failures.is_empty(),
        "{} faults in {} cases:\n{}",
        failures.len(),
        cases.len(),
        failures.join("\n")
    );
}

/// Creates the case's cluster, takes it through each of its values, and then back.
fn faults(base: &Value, case: &Case, statement: Statement) -> Vec<String> {
    let patched = |spec: &Value, patch: &Value| {
        let mut spec = spec.clone();
        merge_patch(&mut spec, patch);
        spec
    };
    let start = case.given.as_ref().map_or_else(|| base.clone(), |given| patched(base, given));
    let mut project = match running(&start) {
        Ok(project) => project,
        Err(errors) => return vec![format!("the cluster was not created: {}", describe(&errors))],
    };
    let original = project.world().cloud.snapshot();

    let specs = case.values.iter().map(|value| patched(&start, value)).chain([start.clone()]);
    let mut faults = Vec::new();
    for (number, (spec, word)) in (1..).zip(specs.zip(&case.impact)) {
        let variables = playbook_variables(&project);
        project.edit_spec(|old| *old = cluster(&spec));
        let outcome = transition(&mut project, statement);
        let mut fault = |text: String| faults.push(format!("transition {number}: {text}"));
        // The fake playbooks plan nothing, so where their variables change, the word may be about them.
        let is_for_playbooks = variables != playbook_variables(&project);
        match outcome {
            Outcome::Broken(why) => {
                fault(why);
                return faults;
            }
            Outcome::Refused(why) if word != REFUSED => {
                fault(format!("expected {word}, and it was refused: {why}"));
            }
            Outcome::Refused(_) => {}
            Outcome::Applied { .. } if word == REFUSED && is_for_playbooks => return faults,
            Outcome::Applied { stated, observed: (observed, event) } => {
                if observed > stated {
                    fault(format!("understated: the plan said {stated}, and it was {observed}: {event}"));
                }
                let expected: Option<Impact> = serde_json::from_value(word.as_str().into()).ok();
                if Some(stated) != expected && !(is_for_playbooks && Some(stated) < expected) {
                    let worst = worst_lines(&project.summaries, stated);
                    fault(format!(
                        "expected {word}, and the plan said {stated} ({worst}); it was {observed}"
                    ));
                }
                if number == case.impact.len() {
                    unrestored(&mut project, &original).into_iter().for_each(fault);
                }
            }
        }
    }
    faults
}

fn running(spec: &Value) -> Result<Project> {
    let mut project = Project::of(cluster(spec), World { cloud: Cloud::simulated(), ..World::default() });
    project.up().map(|()| project)
}

enum Outcome {
    Applied {
        stated: Impact,
        observed: (Impact, String),
    },
    /// It changed nothing.
    Refused(String),
    Broken(String),
}

/// Runs `up`, and again with each name that it asks for.
fn transition(project: &mut Project, statement: Statement) -> Outcome {
    project.world().deploy();
    let (writes, mut stated) = (project.writes().len(), Impact::None);
    let (nodes, mut counted) = (project.world().pool_nodes(), 0);
    project.allow_destroy.clear();
    loop {
        let outcome = project.up();
        stated = project.summaries.iter().map(statement).fold(stated, Impact::max);
        let observed = project.world().worst_event();
        if observed.0 >= Impact::Outage && stated >= observed.0 && project.allow_destroy.is_empty() {
            return Outcome::Broken(format!("nothing had been named, and {}", observed.1));
        }
        let begun = project.summaries.iter().filter(|summary| summary.status != Status::Planned);
        counted += begun.flat_map(|summary| &summary.nodes).map(|nodes| nodes.count as usize).sum::<usize>();
        let gone = nodes.difference(&project.world().pool_nodes()).count();
        if gone > counted && observed.0 <= Impact::Restart {
            return Outcome::Broken(format!("the plan counted {counted} nodes, and {gone} were terminated"));
        }
        let Err(errors) = outcome else { return Outcome::Applied { stated, observed } };
        let mut names: Vec<String> = project.summaries.iter().flat_map(Summary::names_to_allow).collect();
        names.retain(|name| !project.allow_destroy.contains(name));
        if errors.iter().all(|it| it.code == Code::ProtectedResource || it.severity != Severity::Error)
            && !names.is_empty()
        {
            project.allow_destroy.extend(names);
        } else if project.writes().len() == writes && errors.iter().any(|it| REFUSALS.contains(&it.code)) {
            return Outcome::Refused(describe(&errors));
        } else {
            return Outcome::Broken(format!("`up` failed, or had already written: {}", describe(&errors)));
        }
    }
}

/// How the cluster differs from the `original`, and what a plan would still do.
fn unrestored(project: &mut Project, original: &BTreeSet<String>) -> Vec<String> {
    let (now, mut faults) = (project.world().cloud.snapshot(), Vec::new());
    for (what, lines) in [("lacks", original.difference(&now)), ("keeps", now.difference(original))] {
        let lines: Vec<&str> = lines.map(String::as_str).collect();
        if !lines.is_empty() {
            faults.push(format!("the cluster {what} {}", abridged(&lines, "; ")));
        }
    }
    if let Err(errors) = project.plan() {
        faults.push(format!("the next plan fails: {}", describe(&errors)));
    }
    for summary in project.summaries.iter().filter(|summary| summary.status != Status::Unchanged) {
        let addresses: Vec<_> = summary.changes.iter().map(|line| &line.address).collect();
        faults.push(format!("the next plan of {}/ has {addresses:?} {:?}", summary.root, summary.steps));
    }
    faults
}

fn cluster(spec: &Value) -> Cluster {
    let (cluster, found) =
        spec_file::check(&Source::new("cluster.yaml", serde_saphyr::to_string(spec).unwrap()));
    cluster.unwrap_or_else(|| panic!("{}", describe(&found)))
}

fn playbook_variables(project: &Project) -> Vec<Vec<u8>> {
    let mut files: Vec<_> =
        fs_err::read_dir(project.path("ansible/group_vars")).into_iter().flatten().collect();
    files.sort_by_key(|file| file.as_ref().unwrap().path());
    files.into_iter().map(|file| fs_err::read(file.unwrap().path()).unwrap()).collect()
}

fn describe(errors: &Diagnostics) -> String {
    errors.iter().map(|error| error.message.as_str()).collect::<Vec<_>>().join("; ")
}

fn worst_lines(summaries: &[Summary], impact: Impact) -> String {
    let mut lines = Vec::new();
    for summary in summaries {
        lines.extend(
            summary.changes.iter().filter(|line| line.impact == impact).map(|line| line.address.as_str()),
        );
        let steps = summary.steps.iter().zip(&summary.step_impacts);
        lines.extend(steps.filter(|(_, its)| **its == impact).map(|(step, _)| step.as_str()));
    }
    abridged(&lines, "; ")
}

#[test]
#[ignore = "takes many seconds"]
fn eks() {
    sweep("eks");
}

#[test]
#[ignore = "takes many seconds"]
fn kops() {
    sweep("kops");
}

#[test]
#[ignore = "takes many seconds"]
fn gce() {
    sweep("gce");
}

/// The faults of a case that is written as in the tables.
fn faults_of(platform: &str, case: &str, statement: Statement) -> String {
    faults(&table(platform).base, &serde_saphyr::from_str(case).unwrap(), statement).join("\n")
}

#[test]
fn a_plan_that_understates_is_a_fault() {
    let at_most_restart: Statement = |summary| summary.impact().min(Impact::Restart);
    let cases: [(&str, &str, Statement, &str); 3] = [
        ("{tags: {team: shop}}", "none, none", |_| Impact::None, "it was restart: a pod was evicted"),
        ("{addons: {coredns: false}}", "restart, restart", at_most_restart, "it was outage: add-on coredns"),
        (
            "{eks: {logs: {retentionDays: 1}}}",
            "restart, none",
            at_most_restart,
            "it was data-loss: the older logs",
        ),
    ];
    for (value, words, statement, expected) in cases {
        let found = faults_of("eks", &format!("{{values: [{value}], impact: [{words}]}}"), statement);
        assert!(found.starts_with("transition 1: understated") && found.contains(expected), "{found}");
    }
}

#[test]
fn a_wrong_word_and_a_revert_that_restores_nothing_are_faults() {
    // An add-on whose version the spec no longer names stays at that version.
    let case = "{values: [{addons: {coredns: {version: v1.20.2-eksbuild.1}}}], impact: [refused, none]}";
    let found = faults_of("eks", case, Summary::impact);
    assert!(found.contains("transition 1: expected refused, and the plan said restart"), "{found}");
    assert!(found.contains("transition 2: the cluster keeps aws_eks_addon.coredns.addon_version"), "{found}");
}

#[test]
fn a_run_that_fails_after_a_change_is_not_a_refusal() {
    let mut spec = table("eks").base;
    let mut project = running(&spec).unwrap();
    spec["pools"]["own"]["tags"] = serde_json::json!({"team": "shop"});
    project.edit_spec(|old| *old = cluster(&spec));
    project.world().failing_method = Some("kubernetes.drain");
    assert!(matches!(transition(&mut project, Summary::impact), Outcome::Broken(_)));
}

/// Cases that depend on the fake cloud, and so are not in the tables that the rigs share.
#[test]
fn cases_of_the_fake_cloud() {
    for (platform, case) in [
        // The volume is in the first zone. When the pool gains that zone again, Auto Scaling may rebalance it.
        ("kops", "{values: [{pools: {web: {zones: [eu-west-1b]}}}], impact: [outage, restart]}"),
        // Neither bucket can be deleted, since each holds a state.
        (
            "kops",
            "{given: {state: {bucket: own, create: true, lockTable: locks}, kops: {stateStore: 's3://own-kops', createStateStore: true}},
              values: [{state: {create: false}}], impact: [none]}",
        ),
        // Secure Boot goes with the default image, and turning it on needs a stop.
        (
            "gce",
            "{given: {controlPlane: {image: projects/own/global/images/a}}, values: [{controlPlane: null}], impact: [refused, none]}",
        ),
    ] {
        assert_eq!(faults_of(platform, case, Summary::impact), "", "{case}");
    }
}
