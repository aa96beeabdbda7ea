//! Add-ons and access, which are in `kubernetes/`.

use super::HOSTS;
use crate::support::{Project, Rendered, assert_has, assert_lacks, completed};

fn render(text: &str) -> Rendered {
    Rendered::of(&completed(text, HOSTS))
}

#[test]
fn a_chart_keeps_its_pinned_version_until_the_spec_names_one() {
    let project = Project::with(&completed("addons: {metrics-server: {}}", HOSTS));
    let version = || {
        project.run(&["render"]).exits(0);
        let text = project.read("demo/kubernetes/addon-metrics-server.tf");
        text.lines().find(|line| line.contains("version")).unwrap().split('"').nth(1).unwrap().to_owned()
    };
    let built_in = version();
    project.write("demo/terrakeel.lock", project.read("demo/terrakeel.lock").replace(&built_in, "3.0.0"));
    assert_eq!(version(), "3.0.0");
    project.write("cluster.yaml", completed("addons: {metrics-server: {version: 3.1.0}}", HOSTS));
    assert_eq!(version(), "3.1.0");
}

#[test]
fn releases_wait_for_the_add_ons_and_those_for_cilium() {
    let rendered = render(
        "network: {cni: cilium}\naddons: {metallb: {addresses: [192.0.2.64/28]}}\n\
         helm: {releases: {shop: {repository: 'https://charts.example.com', version: 1.0.0}}}",
    );
    assert_lacks(&rendered.files["kubernetes/addon-cilium.tf"], &["depends_on"]);
    assert_has(&rendered.files["kubernetes/addon-metallb.tf"], &["[helm_release.addon_cilium]"]);
    assert_has(&rendered.files["kubernetes/release-shop.tf"], &["helm_release.addon_metallb_addresses"]);
}

#[test]
fn only_an_admin_of_every_namespace_gets_cluster_admin() {
    let roles = |entry: &str| render(&format!("access: [{entry}]")).files["kubernetes/access.tf"].clone();
    assert_has(&roles("{user: jo, role: admin}"), &["cluster_role_binding", "\"cluster-admin\"", "\"User\""]);
    assert_lacks(
        &roles("{user: jo, role: admin, namespaces: [shop]}"),
        &["cluster_role_binding", "cluster-admin"],
    );
}

#[test]
fn a_certificate_is_for_a_limited_time_and_no_built_in_group() {
    let project = Project::with(HOSTS);
    for flags in [
        ["--group", "system:masters"],
        ["--group", "a,system:masters"],
        ["--group", "kubeadm:cluster-admins"],
        ["--ttl", "721h"],
    ] {
        project.run(&[&["kubeconfig", "--user", "jo"], flags.as_slice()].concat()).exits(2);
    }
}
