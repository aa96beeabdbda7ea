//! No source makes `import` panic, and whatever it writes passes `check`, renders, and accounts for every leaf.

use std::cell::Cell;

use super::{Imported, attempt};
use crate::any_input::{damaged, runner, with_an_odd_value};
use crate::support::{read_yaml, yaml_files};

const EKSCTL: &str = "tests/cli/import/eksctl/sources";

fn handled(source: &[u8]) -> Option<Imported> {
    let (project, run) = attempt(source, &[]);
    if run.status != Some(0) {
        assert!(run.exits(1).diagnostics().iter().any(|found| found["severity"] == "error"));
        assert!(!project.path("cluster.yaml").exists());
        return None;
    }
    Some(Imported::of(project, run))
}

#[test]
fn a_damaged_source_never_panics() {
    let sources = [EKSCTL, "tests/cli/import/kops"].map(|folder| yaml_files(folder, "")).concat();
    let outcome = runner().run(&damaged(&sources), |source| {
        handled(&source);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_source_with_an_odd_value_is_refused_or_accounted_for() {
    let documents = yaml_files(EKSCTL, "").iter().map(|path| read_yaml(path)).collect();
    let accepted = Cell::new(0);
    let outcome = runner().run(&with_an_odd_value(documents), |source| {
        if let Some(imported) = handled(format!("{source:#}").as_bytes()) {
            imported.assert_every_leaf_is_reported();
            imported.render();
            accepted.set(accepted.get() + 1);
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(accepted.get() >= 100, "only {} cases were imported", accepted.get());
}
