//! What the tests of every platform share.

pub mod engines;
pub mod inputs;
pub mod mistakes;
mod project;
mod rendered;

use std::fs;
use std::path::{Path, PathBuf};

pub use project::{Files, Project, Run};
pub use rendered::Rendered;
use serde_json::Value;

/// The shortest spec that has no warning, for tests of what does not depend on the platform.
pub const ANY_SPEC: &str = "\
apiVersion: terrakeel/v1
name: demo
platform: eks
region: eu-west-1
kubernetes: \"1.36\"
access: [{principal: \"arn:aws:iam::123456789012:role/admin\", role: admin}]
";

pub const HOSTILE: [&str; 9] = [
    "${var.a} ${",
    "%{ if true }b%{ endif } %{",
    "$${a} %%{b} $$${c} $%{d} %${e} $ % $",
    "\"quotes\" 'and' `ticks` \\ \\n \\\" \\",
    "one\ntwo\r\n\tthree",
    "EOT\n  EOT\n--PART--\n--PART",
    "Größe 日本語 😀 \u{2028} \u{a0}",
    "# a // b /* c */ {{ d }} }",
    "1.30",
];

pub const KOPS: &str = "apiVersion: terrakeel/v1\nname: demo.example.com\nplatform: kops\nregion: eu-west-1\nkubernetes: 1.36.4\n";
pub const GCE: &str = "apiVersion: terrakeel/v1\nname: demo\nplatform: gce\nregion: us-central1\nkubernetes: 1.36.4\n\
                   gce: {project: my-project, ssh: iap}\nstate: {bucket: demo-state}\n";
pub const HOSTS: &str = "apiVersion: terrakeel/v1\nname: demo\nplatform: hosts\nkubernetes: 1.36.4\n\
                     controlPlane: {hosts: {cp1: 192.0.2.11}}\n";

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The YAML files in a directory of the repository whose names start with `prefix`. Panics if there are none.
pub fn yaml_files(directory: &str, prefix: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(repository(directory)).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "yaml"))
        .filter(|path| path.file_name().unwrap().to_string_lossy().starts_with(prefix))
        .collect();
    assert!(!files.is_empty(), "{directory} has no {prefix}*.yaml");
    files.sort();
    files
}

pub fn scenarios(prefix: &str) -> Vec<PathBuf> {
    shared("scenarios", prefix)
}

/// Other projects' files, which are kept beside the repository. Only tests in a `comparison` module use them.
pub fn shared(directory: &str, prefix: &str) -> Vec<PathBuf> {
    let directory = format!("../shared/{directory}");
    assert!(repository(&directory).exists(), "{directory} is missing");
    yaml_files(&directory, prefix)
}

/// `text`, followed by each line of `defaults` whose top-level key it lacks.
pub fn completed(text: &str, defaults: &str) -> String {
    let is_written =
        |default: &&str| text.lines().any(|line| line.split(':').next() == default.split(':').next());
    let lines = text.lines().chain(defaults.lines().filter(|default| !is_written(default)));
    lines.flat_map(|line| [line, "\n"]).collect()
}

pub fn read_yaml(path: &Path) -> Value {
    let text = fs::read_to_string(path).unwrap();
    // JSON may contain characters that a strict YAML parser rejects.
    serde_json::from_str(&text).unwrap_or_else(|_| serde_saphyr::from_str(&text).unwrap())
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

#[track_caller]
pub fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "`{part}` is in:\n{text}");
    }
}
