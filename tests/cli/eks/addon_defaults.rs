//! The default values of add-ons.

use super::{render, spec};
use crate::support::{Project, Rendered, assert_has, assert_lacks};

const TAINTED: &str =
    "pools: {system: {taints: [{key: CriticalAddonsOnly, effect: NoSchedule}]}, apps: {karpenter: true}}";
const TOLERATION: &str = "key = \"CriticalAddonsOnly\"";
const CLASS: &str = "kubernetes/kubernetes_storage_class_v1.gp3";

fn configuration<'a>(rendered: &'a Rendered, resource_name: &str) -> &'a str {
    rendered
        .block(&format!("infra/aws_eks_addon.{resource_name}"))
        .find("configuration_values")
        .unwrap_or_default()
}

#[test]
fn cloudwatch_instruments_no_workload_unless_it_is_asked_to() {
    let with = |settings: &str| render(&format!("addons: {{cloudwatch: {{{settings}}}}}"));
    assert_has(configuration(&with(""), "cloudwatch"), &["monitorAllServices = false"]);
    let beside = with("values: {manager: {replicas: 2}}");
    assert_has(configuration(&beside, "cloudwatch"), &["monitorAllServices = false", "replicas"]);
    let asked = with("values: {manager: {applicationSignals: {autoMonitor: {monitorAllServices: true}}}}");
    assert_has(configuration(&asked, "cloudwatch"), &["monitorAllServices = true"]);
    assert_eq!(configuration(&with("version: v3.7.0-eksbuild.1"), "cloudwatch"), "");

    // The version stays pinned once the spec no longer names it.
    let project = with("version: v3.7.0-eksbuild.1").project;
    project.edit("cluster.yaml", "version: v3.7.0-eksbuild.1", "");
    project.run(&["render", "--check", "--out", "out"]).exits(0);
}

#[test]
fn addons_tolerate_the_taint_of_the_only_nodes_that_come_before_karpenter() {
    let addons = "addons: {aws-load-balancer-controller: {}, external-dns: {}, xray: {}, cluster-autoscaler: {}, \
                  metrics-server: {}, cloudwatch: {}, cert-manager: {}}";
    let rendered = render(&format!("{TAINTED}\n{addons}"));
    let release = |resource_name: &str| rendered.block(&format!("kubernetes/helm_release.{resource_name}"));
    for resource_name in ["aws_load_balancer_controller", "external_dns", "xray", "cluster_autoscaler"] {
        assert_has(release(resource_name).get("values"), &[TOLERATION]);
    }
    for (resource_name, deployments) in
        [("metrics_server", 1), ("cloudwatch", 1), ("cert_manager", 3), ("coredns", 0)]
    {
        assert_eq!(
            configuration(&rendered, resource_name).matches(TOLERATION).count(),
            deployments,
            "{resource_name}"
        );
    }
    assert_has(release("external_dns").get("depends_on"), &["helm_release.karpenter_pools"]);
    assert_eq!(release("aws_load_balancer_controller").find("depends_on"), None);

    let with_room = render(&format!("{}\n{addons}", TAINTED.replace("{karpenter: true}", "{}")));
    assert_lacks(&with_room.terraform(), &["tolerations"]);
}

#[test]
fn check_warns_of_an_addon_that_may_not_tolerate_the_taint() {
    let cases = [
        ("adot: {}", 1),
        ("adot: {values: {tolerations: [{operator: Exists}]}}", 0),
        ("aws-load-balancer-controller: {values: {tolerations: [{key: other}]}}", 1),
        ("ebs-csi: {}, metrics-server: {}", 0),
    ];
    for (addons, warnings) in cases {
        let project = Project::with(&spec(&format!("addons: {{{addons}}}\n{TAINTED}")));
        let findings = project.run_json(&["check"]).exits(0).findings();
        assert_eq!(findings, vec!["conflicting-fields cluster.yaml:1"; warnings], "{addons}");
    }
}

#[test]
fn another_identity_changes_a_charts_pod_template() {
    for name in ["aws-load-balancer-controller", "cluster-autoscaler", "external-dns", "karpenter", "xray"] {
        let annotates = |identity: &str| {
            let rendered = render(&format!("addons: {{{name}: {{identity: {identity}}}}}"));
            let release = rendered.block(&format!("kubernetes/helm_release.{}", name.replace('-', "_")));
            release.get("values").contains("podAnnotations")
        };
        assert_eq!((annotates("podIdentity"), annotates("irsa")), (false, true), "{name}");
    }
}

#[test]
fn the_ebs_driver_brings_an_encrypted_default_class_where_that_is_safe() {
    let rendered = render(
        "addons: {ebs-csi: {}}\nhelm: {releases: {db: {repository: 'https://a.example.com', version: 1.0.0}}}",
    );
    assert_has(rendered.block(CLASS).get("parameters"), &["encrypted = \"true\""]);
    assert_has(rendered.block(CLASS).get("metadata.annotations"), &["is-default-class"]);
    assert_has(rendered.block("kubernetes/helm_release.release_db").get("depends_on"), &["storage_class"]);
    for without in [
        "addons: {ebs-csi: {values: {defaultStorageClass: {enabled: false}}}}",
        "addons: {ebs-csi: {}}\neks: {autoMode: true}\npools: {web: {}}",
        "addons: {ebs-csi: {}}\neks: {adopted: true}",
    ] {
        assert_eq!(render(without).addresses(CLASS), [""; 0], "{without}");
    }
}

fn policy(rendered: &Rendered, addon: &str) -> String {
    rendered.block(&format!("infra/aws_iam_role_policy.addon_{addon}")).get("policy").to_owned()
}

#[test]
fn cert_manager_gets_its_port_and_a_role_only_on_request() {
    let plain = render("addons: {cert-manager: {}}");
    for port in [4443, 6443, 8443, 9443, 10260] {
        plain.block(&format!("infra/aws_vpc_security_group_ingress_rule.control_plane_to_nodes_tcp_{port}"));
    }
    assert_lacks(&plain.terraform(), &["addon_cert_manager"]);

    // EKS refuses an association inside this add-on.
    let with_zone = render("addons: {cert-manager: {hostedZones: [Z0123456789ABCDEFGHIJ]}}");
    assert_has(&policy(&with_zone, "cert_manager"), &["hostedzone/Z0123456789ABCDEFGHIJ"]);
    let addon = with_zone.block("infra/aws_eks_addon.cert_manager");
    assert_has(addon.get("depends_on"), &["aws_eks_pod_identity_association.addon_cert_manager"]);
    assert_eq!(addon.find("pod_identity_association.role_arn"), None);

    let fields = "serviceAccount: cert-manager/own, identity: irsa, policies: ['arn:aws:iam::aws:policy/A']";
    let own = render(&format!("addons: {{cert-manager: {{{fields}}}}}")).terraform();
    assert_has(&own, &["cert-manager:own"]);
    assert_lacks(&own, &["route53"]);
}

#[test]
fn external_secrets_reads_only_the_clusters_own_secrets_unless_it_is_asked_to() {
    let with = |settings: &str| {
        policy(&render(&format!("addons: {{external-secrets: {{{settings}}}}}")), "external_secrets")
    };
    assert_has(&with(""), &[":secret:demo/*", ":parameter/demo/*"]);
    assert_lacks(&with(""), &["\"*\"", "ListSecrets"]);
    let listed = with("secrets: [/shop/token, {terraform: local.arn}]");
    assert_has(&listed, &[":secret:/shop/token-??????", ":parameter/shop/token\"", "local.arn"]);
    assert_lacks(&listed, &["demo/*"]);
}

#[test]
fn velero_writes_under_the_clusters_name() {
    let rendered = render("addons: {velero: {bucket: {terraform: local.bucket}}}");
    assert_has(&policy(&rendered, "velero"), &["\"arn:aws:s3:::${local.bucket}/demo/*\""]);
    let release = rendered.block("kubernetes/helm_release.velero");
    release.sets(&[("namespace", "\"velero\""), ("create_namespace", "true")]);
    assert_has(release.get("values"), &["local.helm_values[\"local.bucket\"]"]);
    assert_has(rendered.block("infra/output.helm_values").get("value"), &["= local.bucket"]);
}

#[test]
fn a_pool_with_neuron_chips_or_adapters_gets_their_plugin() {
    let rendered = render("pools: {web: {}, chips: {machineTypes: [inf2.xlarge]}}");
    let values = rendered.block("kubernetes/helm_release.neuron_device_plugin").get("values");
    assert_has(values, &["[\"chips\"]"]);
    assert_lacks(&rendered.terraform(), &["efa_device_plugin"]);
    let rendered =
        render("pools: {web: {}, fast: {machineTypes: [p5.48xlarge], zones: [euw1-az1], efa: true}}");
    assert_has(rendered.block("kubernetes/helm_release.efa_device_plugin").get("values"), &["[\"fast\"]"]);
    assert_lacks(&rendered.terraform(), &["neuron"]);
}

#[test]
fn controllers_get_the_clusters_tags() {
    let addons = "addons: {aws-load-balancer-controller: {}, efs-csi: {}, \
                  ebs-csi: {values: {controller: {extraVolumeTags: {team: own}}}}}";
    let rendered = render(&format!("tags: {{team: shop, a.b/c: '1'}}\n{addons}"));
    assert_has(configuration(&rendered, "ebs_csi"), &["team = \"own\"", "\"a.b/c\" = \"1\""]);
    let values = rendered.block("kubernetes/helm_release.aws_load_balancer_controller").get("values");
    assert_has(values, &["defaultTags", "team = \"shop\""]);
    assert_eq!(configuration(&rendered, "efs_csi"), "");
}
