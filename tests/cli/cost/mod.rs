//! `terrakeel cost`.

mod compare;
mod lines;
mod price_file;
mod script;
mod totals;

use serde_json::Value;

use crate::support::{ANY_SPEC, Project, Run, completed, repository};

/// What is due, and how old a price is, depend on the day.
const DAY: &str = "2026-12-25";

/// On EKS in us-east-1, where the most is priced, unless `text` says otherwise.
fn project(text: &str) -> Project {
    Project::with(&completed(text, &ANY_SPEC.replace("eu-west-1", "us-east-1")))
}

fn example(name: &str) -> Project {
    Project::with(&std::fs::read_to_string(repository(&format!("examples/{name}.yaml"))).unwrap())
}

fn cost(project: &Project, arguments: &[&str]) -> Run {
    project.run_json(&[&["cost", "--on", DAY], arguments].concat())
}

#[track_caller]
fn bill(project: &Project) -> Value {
    cost(project, &[]).exits(0).json()
}

/// With single spaces between the columns.
#[track_caller]
fn text(project: &Project, arguments: &[&str]) -> String {
    let printed = project.run(&[&["cost", "--on", DAY], arguments].concat()).exits(0).stdout;
    printed.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
}

/// The lines of the parts whose names start with `part`, as `ITEM MIN-MAX = DOLLARS-DOLLARS`.
fn lines(bill: &Value, part: &str) -> Vec<String> {
    let brief = |it: &Value| {
        let item = it["item"].as_str().unwrap_or("uncounted");
        format!(
            "{item} {}-{} = {}-{}",
            it["quantity"], it["quantityAtMax"], it["monthly"], it["monthlyAtMax"]
        )
    };
    let items = bill["items"].as_array().unwrap().iter();
    items.filter(|item| item["part"].as_str().unwrap().starts_with(part)).map(brief).collect()
}

fn totals(bill: &Value) -> String {
    format!("{}-{} complete={}", bill["monthlyTotal"], bill["monthlyTotalAtMax"], bill["complete"])
}
