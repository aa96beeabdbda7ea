//! Specs and imports that are modelled on other tools' bug reports. Each file's first line says what to expect.

mod comparison {
    use std::fs;
    use std::path::Path;

    use crate::support::{Project, Rendered, assert_has, assert_lacks, shared};

    fn case(directory: &str, name: &str) -> String {
        shared(&format!("cases/{directory}"), name)[0].to_str().unwrap().to_owned()
    }

    /// Whether `check` reports this severity on the line that has the last key of `path`.
    fn is_reported(file: &Path, severity: &str, path: &str) -> bool {
        let (text, key) = (fs::read_to_string(file).unwrap(), path.rsplit('.').next().unwrap());
        let run = Project::empty().run_json(&["check", file.to_str().unwrap()]);
        run.diagnostics().iter().filter(|found| found["severity"] == severity).any(|found| {
            let line = usize::try_from(found["line"].as_u64().unwrap()).unwrap();
            text.lines().nth(line - 1).unwrap().contains(&format!("{key}:"))
        })
    }

    #[test]
    #[ignore = "needs ../shared"]
    fn check_reports_each_case_at_its_field() {
        let mut count = 0;
        // A partial `evictionHard` needs no warning, since a drop-in file is merged over the defaults.
        for file in
            shared("cases/specs", "").iter().filter(|file| !file.ends_with("kubelet-partial-eviction.yaml"))
        {
            for expected in
                fs::read_to_string(file).unwrap().lines().filter_map(|line| line.strip_prefix("# expect: "))
            {
                if let [severity, "at", path, ..] = expected.split(' ').collect::<Vec<_>>()[..] {
                    assert!(is_reported(file, severity, path), "{}: {expected}", file.display());
                    count += 1;
                }
            }
        }
        assert_eq!(count, 10);
    }

    #[test]
    #[ignore = "needs ../shared"]
    fn the_other_cases_render_what_they_expect() {
        let render = |name| Rendered::of_file(Path::new(&case("specs", name))).as_one_text();
        let words = |text: String| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let strings = ["enableNetworkPolicy = \"true\"", "DELEGATION = \"true\"", "WARM_IP_TARGET = \"5\""];
        assert_has(&words(render("addon-unquoted")), &strings);
        assert_lacks(&render("idle-nat"), &["resource \"aws_nat_gateway\""]);
        assert_eq!(
            words(render("metadata-tags")).matches("instance_metadata_tags = \"disabled\"").count(),
            2
        );
    }

    #[test]
    #[ignore = "needs ../shared"]
    fn an_import_loses_nothing_silently() {
        let import = |name| {
            let project = Project::empty();
            project.run(&["import", &case("imports", name), "--out", "cluster.yaml"]).exits(0);
            project
        };
        let spec = |name| import(name).read("cluster.yaml");
        assert_has(&spec("kops-api-by-group"), &["# Dropped:", "spec.api.loadBalancer.type"]);
        assert_has(&spec("micro"), &["# Dropped:", "nodeGroups[0].instanceType"]);
        assert_has(
            &import("kops-oidc").run(&["explain", "deployer"]).stdout,
            &["CreateOpenIDConnectProvider"],
        );
        assert_has(&Rendered::of(&spec("neuron")).terraform(), &["neuron_device_plugin"]);
    }
}
