//! The Terraform for Compute Engine.

use std::collections::BTreeSet;

use super::GCE;
use crate::support::{Rendered, assert_has, assert_lacks, completed};

const RULE: &str = "infra/google_compute_firewall.";
const WORKER: &str = "infra/google_compute_per_instance_config.";

fn render(text: &str) -> Rendered {
    Rendered::of(&completed(text, GCE))
}

fn names(rendered: &Rendered, kind: &str) -> Vec<String> {
    rendered.addresses(kind).iter().map(|address| address[kind.len()..].to_owned()).collect()
}

#[test]
fn each_pod_network_has_its_protocol_opened() {
    let cases: [(&str, &[&str]); 4] = [
        ("{}", &["tcp_10250", "udp_4789"]),
        ("{calico: {encapsulation: ipip}}", &["tcp_10250", "ipip", "tcp_179"]),
        ("{cni: bridge}", &["tcp_10250", "udp_4789"]),
        ("{cni: none}", &["tcp_10250", "all"]),
    ];
    for (network, expected) in cases {
        assert_eq!(
            names(&render(&format!("network: {network}")), &format!("{RULE}nodes_to_nodes_")),
            expected
        );
    }
}

#[test]
fn bridge_is_encapsulated_since_a_vpc_drops_bare_pod_traffic() {
    assert_has(
        &render("network: {cni: bridge}").files["ansible/group_vars/all.yml"],
        &["bridge_encapsulation: vxlan"],
    );
}

#[test]
fn ssh_is_open_only_along_the_chosen_route() {
    let cases: [(&str, &[&str]); 3] = [
        (
            "gce: {project: my-project}",
            &["range_203_0_113_0_24_to_jump_host_tcp_22", "jump_host_to_nodes_tcp_22"],
        ),
        ("gce: {project: my-project, ssh: direct}", &["range_203_0_113_0_24_to_nodes_tcp_22"]),
        ("gce: {project: my-project, ssh: iap}\nssh: null", &["iap_to_nodes_tcp_22"]),
    ];
    for (spec, expected) in cases {
        let mut rules = names(&render(spec), RULE);
        rules.retain(|rule| rule.ends_with("_22"));
        assert_eq!(rules, expected);
    }
}

#[test]
fn several_control_plane_nodes_get_load_balancers_and_their_rules() {
    let several = render("controlPlane: {count: 3}");
    assert_eq!(names(&several, "infra/google_compute_forwarding_rule."), ["api_public", "api_internal"]);
    let zone =
        |number| several.block(&format!("infra/google_compute_instance.control_plane_{number}")).get("zone");
    assert_eq!([1, 2, 3].map(zone), ["\"europe-west4-a\"", "\"europe-west4-b\"", "\"europe-west4-c\""]);
    let needs = ["control_plane_to_control_plane_tcp_2379_2380", "health_checks_to_control_plane_tcp_6443"];
    assert_has(&several.terraform(), &needs);
    assert_lacks(&render("").terraform(), &[needs[0], needs[1], "forwarding_rule"]);
}

#[test]
fn no_change_of_size_or_zones_moves_a_worker_that_stays() {
    let before = render("pools: {web: {size: 3, zones: [europe-west4-b, europe-west4-c]}}");
    assert_eq!(names(&before, WORKER), ["pool_web_b_1", "pool_web_c_1", "pool_web_b_2"]);
    let after = render("pools: {web: {size: 6}}");
    for worker in before.all(WORKER) {
        assert_eq!(after.block(&worker.address).text, worker.text);
    }
}

#[test]
fn the_machine_type_decides_image_disk_and_maintenance() {
    let cases = [
        ("e2-small", "debian-13\"", "pd-balanced", None),
        ("t2a-standard-2", "debian-13-arm64\"", "pd-balanced", None),
        ("n4-standard-2", "debian-13\"", "hyperdisk-balanced", None),
        ("g2-standard-4", "debian-13\"", "pd-balanced", Some("\"TERMINATE\"")),
    ];
    for (machine_type, image, disk, maintenance) in cases {
        let rendered = render(&format!("pools: {{web: {{machineTypes: [{machine_type}]}}}}"));
        let template = rendered.block("infra/google_compute_instance_template.pool_web");
        assert_has(&template.text, &[image, disk]);
        assert_eq!(template.find("scheduling.on_host_maintenance"), maintenance);
    }
}

#[test]
fn cloud_init_is_a_file_and_so_stays_text() {
    let rendered = render(
        "pools: {web: {image: projects/a/global/images/b, cloudInit: \"#!/bin/sh\\necho ${HOME} %{x}\"}}",
    );
    assert_eq!(rendered.files["infra/cloud-init-web.yaml"], "#!/bin/sh\necho ${HOME} %{x}");
    assert_has(&rendered.terraform(), &["file(\"${path.module}/cloud-init-web.yaml\")"]);
}

#[test]
fn long_names_are_shortened_and_stay_unique() {
    let [cluster, pool] = ["c".repeat(63), "p".repeat(62)];
    let rendered = render(&format!(
        "name: {cluster}\ncontrolPlane: {{count: 3}}\npools: {{{pool}1: {{}}, {pool}2: {{}}}}"
    ));
    let mut seen = BTreeSet::new();
    for block in rendered.all("infra/google_") {
        for (attribute, limit) in
            [("name", 63), ("account_id", 30), ("name_prefix", 37), ("base_instance_name", 58)]
        {
            let Some(name) = block.find(attribute).map(|name| name.trim_matches('"')) else { continue };
            assert!(name.len() <= limit, "{}", block.text);
            let kind = block.address.split('.').next();
            assert!(attribute == "base_instance_name" || seen.insert((kind, name)), "{}", block.text);
        }
    }
}

#[test]
fn ansible_may_log_in_only_to_machines_that_are_named_after_the_cluster() {
    let long = [53, 54, 63].map(|length| "c".repeat(length));
    for cluster in long.into_iter().chain(["shop".to_owned(), format!("{}-end", "c".repeat(53))]) {
        let rendered = render(&format!("name: {cluster}\npools: {{web: {{}}}}"));
        let grant = rendered.block("infra/google_project_iam_member.ansible");
        assert_eq!(grant.get("lifecycle.create_before_destroy"), "true");
        let prefix = grant.get("condition.expression").split('\'').nth(3).unwrap();
        assert!(prefix == format!("{cluster}-") || prefix.len() >= 53, "{prefix}");
        let machines: Vec<_> =
            rendered.all("infra/google_compute_instance.").chain(rendered.all(WORKER)).collect();
        assert_eq!(machines.len(), 4);
        for machine in machines {
            assert!(machine.get("name").trim_matches('"').starts_with(prefix), "{}", machine.text);
        }
    }
}

#[test]
fn terraform_never_holds_the_ssh_key() {
    let rendered = render("");
    assert_has(&rendered.terraform(), &["google_secret_manager_secret\""]);
    assert_lacks(&rendered.terraform(), &["secret_version", "tls_private_key", "google_service_account_key"]);
    assert_has(&rendered.files["ansible/.gitignore"], &["/ssh_key*\n"]);
}

#[test]
fn a_new_zone_moves_control_plane_nodes_only_before_they_may_exist() {
    let in_zones =
        |zones: &str| completed(&format!("controlPlane: {{count: 3}}\nnetwork: {{zones: [{zones}]}}"), GCE);
    let [one, two] = ["europe-west4-a", "europe-west4-a, europe-west4-b"].map(in_zones);
    let second = |rendered: &Rendered| {
        rendered.block("infra/google_compute_instance.control_plane_2").get("zone").to_owned()
    };
    assert_eq!(second(&Rendered::of(&one).then(&two)), "\"europe-west4-b\"");
    let applied = Rendered::of(&one);
    applied.project.write("out/infra/terraform.tfstate", "");
    assert_eq!(second(&applied.then(&two)), "\"europe-west4-a\"");
}

#[test]
fn workers_of_a_new_shape_get_new_names_and_the_first_shape_keeps_its_own() {
    let with =
        |shape: &str| completed(&format!("pools: {{db: {{size: 1}}, web: {{size: 1, {shape}}}}}"), GCE);
    let first = ["pool_db_a_1", "pool_web_a_1"];
    let mut rendered = Rendered::of(&with("machineTypes: [e2-small]")).then(&with(""));
    assert_eq!(names(&rendered, WORKER), first);
    rendered.project.write("out/infra/terraform.tfstate", "");
    let mut seen = BTreeSet::new();
    for shape in
        ["machineTypes: [e2-small]", "image: projects/a/global/images/b", "disk: {size: 70}", "spot: true"]
    {
        rendered = rendered.then(&with(shape));
        let workers = names(&rendered, WORKER);
        assert!(workers[0] == first[0] && workers[1].starts_with("pool_web_a_1_"), "{workers:?}");
        assert!(seen.insert(workers[1].clone()), "{shape}");
    }
    // Another release must not give these workers other names.
    assert_eq!(seen.first().unwrap(), "pool_web_a_1_2dd934");
    assert_eq!(names(&rendered.then(&with("labels: {a: b}")), WORKER), first);
}

#[test]
fn an_allow_list_may_be_an_expression_that_is_not_empty() {
    let rendered = render("api: {allow: {terraform: var.offices}}");
    rendered.block(&format!("{RULE}range_var_offices_to_control_plane_tcp_6443")).sets(&[
        ("source_ranges", "tolist(var.offices)"),
        ("lifecycle.precondition.condition", "length(var.offices) > 0"),
    ]);
}
