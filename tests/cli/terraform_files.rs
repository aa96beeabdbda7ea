//! `terraform.files`.

use crate::support::{ANY_SPEC, GCE, HOSTS, KOPS, Project, assert_has};

const SHARED: &str = "locals {\n  team = \"Zoë\"\n}\n";
const RENDER: &[&str] = &["render", "--out", "out"];
const CHECK: &[&str] = &["render", "--check", "--out", "out"];

fn listing(platform: &str, files: &str) -> Project {
    let project = Project::with(&format!("{platform}terraform: {{files: [{files}]}}\n"));
    project.write("company/shared.tf", SHARED);
    project
}

#[test]
fn a_file_is_copied_on_every_platform_and_follows_its_original() {
    for (platform, root) in [(ANY_SPEC, "infra"), (KOPS, "infra"), (GCE, "infra"), (HOSTS, "kubernetes")] {
        let (project, copy) = (listing(platform, "company/shared.tf"), format!("out/{root}/shared.tf"));
        project.run(RENDER).exits(0);
        assert_eq!(project.read(&copy), SHARED);
        assert!(project.path(&format!("out/{root}/providers.tf")).exists());

        project.edit("company/shared.tf", "Zoë", "Ada");
        assert_ne!(project.run(CHECK).status, Some(0));
        project.run(RENDER).exits(0);
        assert_has(&project.read(&copy), &["Ada"]);

        project.write("cluster.yaml", platform);
        project.run(RENDER).exits(0);
        assert!(!project.path(&copy).exists() && project.path("company/shared.tf").exists());
    }
}

#[test]
fn a_path_is_relative_to_the_spec_that_names_it() {
    let project = listing(ANY_SPEC, "company/shared.tf");
    project
        .write("qa/spec.yaml", "extends: ../cluster.yaml\nname: qa\nterraform: {files: {add: [own.tf]}}\n");
    project.write("qa/own.tf", "# QA\n");
    project.run(&["render", "qa/spec.yaml", "--out", "out"]).exits(0);
    assert_eq!([project.read("out/infra/shared.tf"), project.read("out/infra/own.tf")], [SHARED, "# QA\n"]);
}

#[test]
fn a_name_that_terrakeel_uses_gets_a_prefix() {
    let project = listing(ANY_SPEC, "Network.tf, terrakeel_imports.tf");
    project.write("Network.tf", SHARED);
    project.write("terrakeel_imports.tf", "# Mine\n");
    project.run(RENDER).exits(0);
    assert_has(&project.read("out/infra/network.tf"), &["aws_vpc"]);
    assert_eq!(project.read("out/infra/user_Network.tf"), SHARED);
    assert_eq!(project.read("out/infra/user_terrakeel_imports.tf"), "# Mine\n");
}

#[test]
fn a_file_that_the_user_put_in_the_output_is_never_lost() {
    let project = listing(ANY_SPEC, "company/shared.tf");
    project.write("out/infra/shared.tf", "# Other\n");
    assert_eq!(project.run_json(RENDER).exits(1).findings(), ["merge-conflict out/infra/shared.tf:1"]);

    project.edit("cluster.yaml", "company/", "out/infra/");
    assert_has(&project.run(RENDER).exits(1).stderr, &["is in the output directory"]);
    assert_eq!(project.read("out/infra/shared.tf"), "# Other\n");
}

#[test]
fn the_encoding_and_the_line_endings_make_no_difference() {
    let project = listing(ANY_SPEC, "company/shared.tf");
    project.run(RENDER).exits(0);
    let on_windows = format!("\u{feff}{}", SHARED.replace('\n', "\r\n"));
    let in_utf16 = on_windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [in_utf16, on_windows.into_bytes()] {
        project.write("company/shared.tf", saved);
        project.run(CHECK).exits(0);
    }
}

#[test]
fn each_mistake_is_reported_at_its_line() {
    let line = ANY_SPEC.lines().count() + 1;
    for (files, text, code, place) in [
        ("absent.tf", "", "io", None),
        ("company", "", "io", None),
        ("cluster.yaml", "", "invalid-value", None),
        ("shared.tf, company/shared.tf", "", "duplicate", None),
        ("shared.tf", "locals {\n  a = 1\n  b = = 2\n}\n", "invalid-hcl", Some("shared.tf:3")),
        ("shared.tf", &format!("a = {}", "[".repeat(100_000)), "limit-exceeded", Some("shared.tf:1")),
    ] {
        let project = listing(ANY_SPEC, files);
        project.write("shared.tf", text);
        let place = place.map_or(format!("cluster.yaml:{line}"), str::to_owned);
        assert_eq!(project.run_json(&["check"]).exits(1).findings(), [format!("{code} {place}")]);
    }
}
