use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

const ALONE: &str = r#"apiVersion: v1
kind: Config
clusters:
- name: demo
  cluster:
    server: https://demo.example
    certificate-authority-data: Q0E=
contexts:
- name: demo
  context:
    cluster: demo
    user: demo
users:
- name: demo
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: terrakeel
      args:
      - token
      - --cluster
      - "0123"
      - --profile
      - "on"
      interactiveMode: IfAvailable
current-context: demo
"#;

fn demo() -> Kubeconfig {
    Kubeconfig {
        name: "demo".to_owned(),
        server: "https://demo.example".to_owned(),
        certificate_authority: "Q0E=".to_owned(),
        server_name: None,
        proxy: None,
        user: User::Plugin {
            command: "terrakeel".to_owned(),
            args: ["token", "--cluster", "0123", "--profile", "on"].map(String::from).to_vec(),
        },
    }
}

/// The file's text afterwards, and the code of the failure if there was one.
fn merged(existing: &str) -> (String, Option<Code>) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("config");
    fs::write(&path, existing).unwrap();
    let failure = demo().merge_into(Some(&path)).err().map(|found| found.iter().next().unwrap().code);
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1, "a lock or a temporary file was left");
    (fs::read_to_string(path).unwrap(), failure)
}

#[test]
fn an_empty_file_gets_only_this_cluster() {
    assert_eq!(demo().to_yaml(), ALONE);
    for empty in
        ["", "# Nothing yet.\n", "---\n", "apiVersion: v1\nkind: Config\nclusters: null\ncontexts:\n"]
    {
        assert_eq!(merged(empty), (ALONE.to_owned(), None), "{empty}");
    }
}

#[test]
fn other_entries_keep_their_values_and_types() {
    let other = r#"- name: other
  user:
    strings:
    - "on"
    - "1.30"
    - "0123"
    - "two\nlines"
    others:
    - true
    - 1.3
    - 123
    - - null
      - {}
"#;
    let existing = ALONE.replace("users:\n", &format!("users:\n{other}")) + "unknown: []\n";
    let stale = existing.replace("demo.example", "old.example").replace("context: demo", "context: other");
    assert_eq!(merged(&stale), (existing, None));
}

#[test]
fn an_ambiguous_scalar_keeps_its_text_and_gets_a_tag_for_its_type() {
    let (text, _) = merged("extra: [on, 1.30, 0123, !!str 1]\n");
    let expected = r#"extra:
- !<tag:yaml.org,2002:bool> "on"
- !<tag:yaml.org,2002:float> "1.30"
- !<tag:yaml.org,2002:int> "0123"
- "1"
"#;
    assert!(text.starts_with(expected), "{text}");
    assert_eq!(merged(&text), (text, None));
}

#[test]
fn a_file_that_was_saved_on_windows_is_merged() {
    assert_eq!(merged(&format!("\u{feff}{}", ALONE.replace('\n', "\r\n"))), (ALONE.to_owned(), None));
}

#[test]
fn flow_style_and_aliases_are_understood() {
    let (text, _) = merged(r#"{"users": [{name: a, user: &same {token: 'it''s'}}, {name: b, user: *same}]}"#);
    assert_eq!(text.matches("    token: \"it's\"\n").count(), 2, "{text}");
}

#[test]
fn the_chosen_namespace_survives() {
    let existing = ALONE.replace("    user: demo\n", "    user: demo\n    namespace: shop\n");
    assert_eq!(merged(&existing), (existing, None));
}

#[test]
fn a_file_that_is_not_a_kubeconfig_is_left_alone() {
    let deep = "- ".repeat(1000);
    for text in
        ["a: [", "text", "users: {a: b}", "kind: Pod", "a: 1\n---\nb: 2", "a: 1\na: 2", "a: &a [*a]", &deep]
    {
        assert_eq!(merged(text), (text.to_owned(), Some(Code::InvalidKubeconfig)));
    }
}

#[test]
fn a_link_is_followed_and_the_file_is_private() {
    let directory = tempfile::tempdir().unwrap();
    let (link, target) = (directory.path().join("config"), directory.path().join("dotfiles/kube"));
    symlink("dotfiles/kube", &link).unwrap();
    demo().merge_into(Some(&link)).unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(&target).unwrap(), ALONE);
    assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn the_merge_respects_kubectls_lock() {
    let directory = tempfile::tempdir().unwrap();
    let (path, lock) = (directory.path().join("a.yaml"), directory.path().join("a.yaml.lock"));
    fs::write(&lock, "").unwrap();
    assert_eq!(demo().merge_into(Some(&path)).unwrap_err().iter().next().unwrap().code, Code::Busy);
    assert!(lock.exists() && !path.exists());
}

#[test]
fn the_default_file_is_the_one_kubectl_would_write() {
    let existing = tempfile::NamedTempFile::new().unwrap();
    let chosen =
        |listed: &str| file::default_path(Some(listed.as_ref()), Some("/home/ana".as_ref())).unwrap();
    assert_eq!(chosen(&format!("/no/a:{}:/no/b", existing.path().display())), existing.path());
    assert_eq!(chosen("/no/a:/no/b:"), Path::new("/no/b"));
    assert_eq!(chosen(""), Path::new("/home/ana/.kube/config"));
}
