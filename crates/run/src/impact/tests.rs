use serde_json::{Value, json};
use terrakeel_clients::terraform::{Action, Change};

use super::Impact::{DataLoss, None, Outage, Restart};
use super::*;
use crate::testing::{change, plan};

/// That of the first change.
fn impact<const N: usize>(changes: [Change; N]) -> Impact {
    let plan = plan(changes);
    effect_of(&plan.changes[0], &plan).unwrap().impact
}

fn deletion(address: &str, before: Value) -> Change {
    change(address, Action::Delete, before, Value::Null)
}

fn kept(address: &str, attributes: &Value) -> Change {
    change(address, Action::Keep, attributes.clone(), attributes.clone())
}

fn update(address: &str, attribute: &str, before: &Value, after: &Value) -> Change {
    change(address, Action::Update, json!({attribute: before}), json!({attribute: after}))
}

#[test]
fn a_deletion_or_replacement_is_a_loss_until_it_is_known_to_be_harmless() {
    for address in [
        "aws_eks_cluster.a",
        "aws_kms_key.a",
        "helm_release.a",
        "aws_cloudwatch_log_group.a",
        "aws_eip.a",
        "google_compute_address.a",
        "kubernetes_namespace_v1.a",
        "google_compute_instance.control_plane_1",
        "aws_db_instance.a",
        "aws_s3_bucket.a",
        "aws_sqs_queue.orders",
        "aws_dynamodb_table.lock",
        "google_compute_instance.database",
        "kubernetes_config_map_v1.settings",
        "a_type_of_next_year.a",
    ] {
        for action in [Action::Delete, Action::Replace] {
            assert_eq!(impact([change(address, action, json!({}), json!({}))]), DataLoss, "{address}");
        }
        for action in [Action::Create, Action::Import, Action::Move, Action::Forget] {
            assert_eq!(impact([change(address, action, json!({}), json!({}))]), None, "{address}");
        }
    }
}

#[test]
fn a_generated_name_in_a_module_is_the_users_own() {
    let queue = deletion("aws_sqs_queue.karpenter", json!({}));
    assert_eq!(impact([queue.clone()]), None);
    assert_eq!(impact([Change { address: format!("module.mine.{}", queue.address), ..queue }]), DataLoss);
}

#[test]
fn a_role_is_generated_only_if_its_name_in_iam_is_too() {
    let role = |cluster: &str, name: &str| json!({"name": name, "tags_all": {"terrakeel/cluster": cluster}});
    for cluster in ["shop".to_owned(), "long-".repeat(12) + "name"] {
        for prefix in ["", "acme-", &"p".repeat(24)] {
            let whole = format!("{prefix}{cluster}-pool-reports-eu-west-1");
            let name = terrakeel_core::cluster::names::shorten(&whole, 64);
            assert_eq!(impact([deletion("aws_iam_role.pool_reports", role(&cluster, &name))]), None);
        }
    }
    assert_eq!(impact([deletion("aws_iam_role.pool_reports", role("shop", "reports"))]), Outage);

    let policy = deletion("aws_iam_role_policy.admin", json!({}));
    let with_role = |name| impact([policy.clone(), kept("aws_iam_role.admin", &role("shop", name))]);
    assert_eq!([with_role("shop-admin-eu-west-1"), with_role("back-office")], [None, Outage]);
}

#[test]
fn a_deletion_is_judged_by_what_it_removes() {
    for (address, before, expected) in [
        ("aws_eks_addon.a", json!({"addon_name": "coredns"}), Outage),
        ("aws_eks_addon.a", json!({"addon_name": "vpc-cni"}), Outage),
        ("aws_eks_addon.a", json!({"addon_name": "vpc-cni", "preserve": true}), None),
        ("aws_eks_addon.a", json!({"addon_name": "metrics-server"}), Restart),
        ("aws_eks_addon.a", json!({"addon_name": "cert-manager"}), DataLoss),
        ("aws_cloudwatch_log_group.a", json!({"skip_destroy": true}), None),
        ("google_compute_address.a", json!({"address_type": "INTERNAL"}), None),
        ("helm_release.a", json!({"status": "failed", "metadata": {"revision": 1}}), None),
        ("helm_release.a", json!({"status": "failed", "metadata": {"revision": 2}}), DataLoss),
        ("kubernetes_manifest.a", json!({"manifest": {"kind": "CustomResourceDefinition"}}), DataLoss),
        ("kubectl_manifest.a", json!({"kind": "StorageClass"}), None),
        ("kubernetes_role_binding_v1.a", json!({"subject": [{"kind": "Group", "name": "people"}]}), None),
        ("kubernetes_role_binding_v1.a", json!({"subject": [{"kind": "ServiceAccount"}]}), Outage),
        ("aws_eks_access_entry.role_own", json!({"type": "EC2_LINUX"}), Outage),
        ("aws_eks_access_entry.pool_web", json!({"type": "EC2_LINUX"}), None),
        ("aws_eks_capability.a", json!({"delete_propagation_policy": "RETAIN"}), Outage),
        ("aws_instance.jump_host", json!({}), None),
        ("aws_iam_role.cluster_autoscaler", json!({}), Outage),
        ("google_compute_instance.bastion_db", json!({}), DataLoss),
        ("aws_eks_access_entry.pool_web", json!({"type": "EC2_LINUX"}), None),
        ("aws_eks_access_entry.hybrid_nodes", json!({"type": "HYBRID_LINUX"}), Outage),
        ("aws_iam_role.account_shop_web", json!({}), Outage),
        ("aws_iam_role_policy_attachment.pool_web", json!({}), Outage),
        ("aws_autoscaling_group.mine", json!({}), Outage),
    ] {
        assert_eq!(impact([deletion(address, before.clone())]), expected, "{address} {before}");
    }
}

fn manifest(api_version: &str, kind: &str, name: &str) -> Value {
    let object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
    json!({"chart": "./manifest", "values": [json!({"object": object}).to_string()]})
}

#[test]
fn a_manifest_is_judged_by_its_object() {
    for (api_version, kind, expected) in [
        ("v1", "Namespace", DataLoss),
        ("v1", "PersistentVolumeClaim", DataLoss),
        ("apiextensions.k8s.io/v1", "CustomResourceDefinition", DataLoss),
        ("apps/v1", "StatefulSet", DataLoss),
        ("apps/v1", "Deployment", Outage),
        ("example.com/v1", "Deployment", DataLoss),
        ("policy/v1", "PodDisruptionBudget", None),
    ] {
        assert_eq!(
            impact([deletion("helm_release.a", manifest(api_version, kind, "a"))]),
            expected,
            "{kind}"
        );
    }
    let mut of_a_chart = manifest("v1", "LimitRange", "a");
    of_a_chart["chart"] = "oci://example.com/manifest".into();
    assert_eq!(impact([deletion("helm_release.a", of_a_chart)]), DataLoss);

    let claim = |api_version, name| manifest(api_version, "PersistentVolumeClaim", name);
    let edited = |after| impact([change("helm_release.a", Action::Update, claim("v1", "a"), after)]);
    assert_eq!([edited(claim("v2", "a")), edited(claim("v1", "b"))], [Restart, DataLoss]);
}

#[test]
fn an_edit_of_a_manifest_is_judged_by_what_it_takes_away() {
    let release = |kind: &str, mut object: Value| {
        (object["apiVersion"], object["kind"]) = ("v1".into(), kind.into());
        json!({"chart": "./manifest", "values": [json!({"object": object}).to_string()]})
    };
    let spec = |key: &str, value: Value| json!({"spec": {key: value}});
    let labels = |labels: Value| json!({"metadata": {"labels": labels}});
    for (kind, before, after, expected) in [
        ("Service", spec("type", json!("LoadBalancer")), spec("type", json!("ClusterIP")), DataLoss),
        ("Service", spec("type", json!("ClusterIP")), spec("type", json!("LoadBalancer")), Restart),
        ("Service", spec("ports", json!([{"port": 1}])), spec("ports", json!([{"port": 2}])), Outage),
        (
            "Service",
            spec("ports", json!([{"port": 1}])),
            spec("ports", json!([{"port": 1, "name": "a"}])),
            Restart,
        ),
        ("Ingress", spec("ingressClassName", json!("a")), spec("ingressClassName", json!("b")), DataLoss),
        ("Deployment", spec("replicas", json!(2)), spec("replicas", json!(0)), Outage),
        ("Deployment", spec("replicas", json!(2)), spec("replicas", json!(1)), Restart),
        ("NetworkPolicy", spec("ingress", json!([{}])), spec("ingress", json!([])), Outage),
        ("Role", json!({"rules": [1, 2]}), json!({"rules": [2]}), Outage),
        ("Role", json!({"rules": [{"verbs": [1]}]}), json!({"rules": [{"verbs": [2, 1]}]}), Restart),
        ("Namespace", labels(json!({"a": "1"})), labels(json!({})), Outage),
    ] {
        let edit = change("helm_release.a", Action::Update, release(kind, before), release(kind, after));
        assert_eq!(impact([edit]), expected, "{kind}");
    }
}

#[test]
fn a_new_network_policy_or_security_standard_is_an_outage_except_in_a_new_root_module() {
    let policy = manifest("networking.k8s.io/v1", "NetworkPolicy", "a");
    let labels = json!({"labels": {"pod-security.kubernetes.io/enforce": "restricted"}});
    for (address, after) in [("helm_release.a", policy), ("kubernetes_labels.a", labels)] {
        let new = change(address, Action::Create, Value::Null, after);
        assert_eq!(
            [impact([new.clone()]), impact([new, kept("helm_release.b", &json!({}))])],
            [None, Outage]
        );
    }
}

#[test]
fn the_cni_may_gain_a_subnet_for_pods_but_not_lose_one() {
    let values = |ids: &[&str]| Value::from(json!({"eniConfig": {"subnets": ids}}).to_string());
    let before = values(&["subnet-1"]);
    let to = |after| impact([update("aws_eks_addon.a", "configuration_values", &before, &after)]);
    let afters = [values(&["subnet-1", "subnet-2"]), values(&["subnet-2"]), json!("{}")];
    assert_eq!(afters.map(to), [Restart, Outage, Outage]);
}

#[test]
fn a_namespace_may_gain_a_label_but_not_lose_one() {
    let to = |after| impact([update("kubernetes_labels.a", "labels", &json!({"a": "1"}), &after)]);
    assert_eq!([json!({"a": "1", "b": "2"}), json!({"a": "2"}), json!({})].map(to), [None, Outage, Outage]);
}

#[test]
fn an_update_is_judged_by_its_attributes() {
    let policy = |actions: &[&str]| {
        json!({"Statement": [{"Effect": "Allow", "Action": actions, "Resource": "*"}]}).to_string().into()
    };
    let private = |is_on: bool| json!([{"endpoint_private_access": is_on}]);
    let taint = |effect| json!([{"key": "a", "effect": effect}]);
    for (address, attribute, before, after, expected) in [
        ("aws_cloudwatch_log_group.a", "retention_in_days", json!(90), json!(30), DataLoss),
        ("aws_cloudwatch_log_group.a", "retention_in_days", json!(0), json!(365), DataLoss),
        ("aws_cloudwatch_log_group.a", "retention_in_days", json!(90), json!(0), None),
        ("helm_release.a", "chart", json!("postgres"), json!("redis"), DataLoss),
        ("helm_release.a", "chart", json!("postgres"), json!("oci://mirror/postgres"), Restart),
        ("helm_release.a", "timeout", json!(300), json!(600), None),
        (
            "aws_eks_cluster.a",
            "compute_config",
            json!([{"enabled": true}]),
            json!([{"enabled": false}]),
            DataLoss,
        ),
        ("aws_eks_cluster.a", "vpc_config", private(true), private(false), Outage),
        ("aws_eks_cluster.a", "vpc_config", private(false), private(true), None),
        ("aws_eks_node_group.a", "taint", json!([]), taint("NO_EXECUTE"), Outage),
        ("aws_eks_node_group.a", "taint", taint("NO_EXECUTE"), taint("NO_SCHEDULE"), None),
        ("aws_iam_role_policy.account_a", "policy", policy(&["s3:Get"]), policy(&["s3:Put", "s3:Get"]), None),
        (
            "aws_iam_role_policy.account_a",
            "policy",
            policy(&["s3:Put", "s3:Get"]),
            policy(&["s3:Get"]),
            Outage,
        ),
        ("aws_iam_role_policy.account_a", "policy", policy(&["s3:Get"]), Value::Null, Outage),
        ("aws_iam_role_policy.addon_a", "policy", policy(&["s3:Get"]), policy(&["s3:*"]), None),
        ("aws_iam_role_policy.addon_a", "policy", policy(&["s3:*"]), policy(&["s3:Get"]), Outage),
        ("aws_eks_addon.a", "pod_identity_association", json!([]), json!([{"role_arn": "arn:a"}]), Restart),
        ("aws_eks_addon.a", "pod_identity_association", json!([{"role_arn": "arn:a"}]), json!([]), Outage),
        ("aws_route.a", "nat_gateway_id", json!("nat-1"), json!("nat-2"), Outage),
        ("aws_vpc_endpoint.a", "subnet_ids", json!(["a"]), json!(["a", "b"]), None),
        ("aws_db_instance.a", "tags", json!({}), json!({"a": "b"}), None),
        ("aws_db_instance.a", "instance_class", json!("small"), json!("large"), Restart),
    ] {
        assert_eq!(
            impact([update(address, attribute, &before, &after)]),
            expected,
            "{address} {before} {after}"
        );
    }
}

#[test]
fn a_value_that_only_becomes_unknown_counts() {
    let tagged = change(
        "aws_eks_node_group.managed_a",
        Action::Update,
        json!({"tags": {}, "launch_template": [{"id": "lt-1", "version": "1"}]}),
        json!({"tags": {"a": "b"}, "launch_template": [{"id": "lt-1"}]}),
    );
    let after_unknown = json!({"launch_template": [{"version": true}]});
    assert_eq!(impact([Change { after_unknown, ..tagged }]), Restart);
}

#[test]
fn a_rule_may_go_if_its_traffic_stays_allowed_or_is_no_workloads() {
    let rule = |cidr: &str, from: u16, to: u16| json!({"security_group_id": "sg-1", "cidr_ipv4": cidr, "ip_protocol": "tcp", "from_port": from, "to_port": to});
    let named = |name: &str| {
        deletion(&format!("aws_vpc_security_group_ingress_rule.{name}"), rule("10.1.0.0/16", 80, 90))
    };
    let beside = |other: Value| impact([named("a"), kept("aws_vpc_security_group_ingress_rule.b", &other)]);
    assert_eq!(impact([named("range_10_1_0_0_16_to_nodes_tcp_80_90")]), Outage);
    assert_eq!(impact([named("nodes_to_control_plane_tcp_443")]), Outage);
    assert_eq!(impact([named("range_10_1_0_0_16_to_control_plane_tcp_443")]), None);
    assert_eq!(impact([named("a"), deletion("aws_security_group.a", json!({"id": "sg-1"}))]), None);
    assert_eq!(beside(rule("10.0.0.0/8", 1, 100)), None);
    assert_eq!([beside(rule("10.1.1.0/24", 80, 90)), beside(rule("10.0.0.0/8", 80, 89))], [Outage; 2]);

    let firewall =
        |sources: &[&str]| json!({"source_ranges": sources, "allow": [{"protocol": "tcp", "ports": ["80"]}]});
    let edit = |before, after| {
        change("google_compute_firewall.a", Action::Update, firewall(before), firewall(after))
    };
    assert_eq!(impact([edit(&["10.0.0.0/8"], &["10.0.0.0/8", "192.0.2.0/24"])]), None);
    assert_eq!(impact([edit(&["10.0.0.0/8", "192.0.2.0/24"], &["10.0.0.0/8"])]), Outage);
}

#[test]
fn a_cluster_or_a_launch_template_that_leaves_a_security_group_is_an_outage() {
    let config = |ids: Value| json!([{"security_group_ids": ids}]);
    let cluster = |ids| update("aws_eks_cluster.a", "vpc_config", &config(json!(["sg-1"])), &config(ids));
    let template = |ids| update("aws_launch_template.a", "vpc_security_group_ids", &json!(["sg-1"]), &ids);
    for (ids, expected) in [(json!(["sg-2"]), Outage), (Value::Null, Outage), (json!(["sg-2", "sg-1"]), None)]
    {
        assert_eq!([impact([cluster(ids.clone())]), impact([template(ids)])], [expected; 2]);
    }

    let private = json!({"vpc_security_group_ids": ["sg-1"], "network_interfaces": []});
    let public = json!({"vpc_security_group_ids": [], "network_interfaces": [{"security_groups": ["sg-1"]}]});
    assert_eq!(impact([change("aws_launch_template.a", Action::Update, private, public)]), None);
}

#[test]
fn a_rule_that_moves_to_another_group_or_closes_the_port_of_a_kept_addon_is_an_outage() {
    let rule = |peer: &str| json!({"security_group_id": "sg-1", "referenced_security_group_id": peer, "description": "The API server calls a, b"});
    let address = "aws_vpc_security_group_ingress_rule.control_plane_to_nodes_tcp_9443";
    let moved = change(address, Action::Update, rule("sg-2"), rule("sg-3"));
    assert_eq!(impact([moved, deletion("aws_security_group.a", json!({"id": "sg-2"}))]), Outage);

    let addon = json!({"addon_name": "b"});
    assert_eq!(impact([deletion(address, rule("sg-2")), kept("aws_eks_addon.b", &addon)]), Outage);
    assert_eq!(impact([deletion(address, rule("sg-2")), deletion("aws_eks_addon.b", addon)]), None);
}

#[test]
fn a_component_loses_a_policy_harmlessly_only_with_its_role() {
    for name in ["addon_ebs_csi", "capability_aws", "cluster", "control_plane"] {
        let policy = deletion(&format!("aws_iam_role_policy_attachment.{name}"), json!({"role": "a"}));
        assert_eq!(impact([policy.clone()]), Outage, "{name}");
        assert_eq!(impact([policy, deletion("aws_iam_role.a", json!({"name": "a"}))]), None, "{name}");
    }
}

#[test]
fn a_hand_edit_that_has_the_cloud_replace_machines_is_an_outage() {
    let edit = |address: &str, attribute: &str, setting: Value| {
        let [mut before, mut after] = [setting.clone(), setting];
        (before[attribute], after[attribute]) = (json!("old"), json!("new"));
        impact([change(address, Action::Update, before, after)])
    };
    let manager = "google_compute_instance_group_manager.pool_a_b";
    assert_eq!(edit(manager, "version", json!({"update_policy": [{"type": "OPPORTUNISTIC"}]})), None);
    assert_eq!(edit(manager, "version", json!({"update_policy": [{"type": "PROACTIVE"}]})), Outage);
    assert_eq!(edit("aws_autoscaling_group.a", "launch_template", json!({"instance_refresh": [{}]})), Outage);
    let stoppable = json!({"allow_stopping_for_update": true});
    assert_eq!(edit("google_compute_instance.control_plane_1", "machine_type", stoppable), Outage);
}

#[test]
fn a_pool_may_leave_its_target_group_only_to_a_successor() {
    let attached = json!({"autoscaling_group_name": "g", "lb_target_group_arn": "arn"});
    let attachment = deletion("aws_autoscaling_attachment.a", attached);
    let group =
        deletion("aws_eks_node_group.a", json!({"resources": [{"autoscaling_groups": [{"name": "g"}]}]}));
    let successor = kept("aws_autoscaling_group.b", &json!({"target_group_arns": ["arn"]}));
    assert_eq!(impact([attachment.clone(), group.clone()]), Outage);
    assert_eq!(impact([attachment, group, successor]), None);
}

#[test]
fn a_route_may_go_only_with_its_subnet() {
    let association = deletion("aws_route_table_association.a", json!({"subnet_id": "subnet-1"}));
    assert_eq!(impact([association.clone()]), Outage);
    assert_eq!(impact([association, deletion("aws_subnet.a", json!({"id": "subnet-1"}))]), None);

    let (gateway, route) =
        (deletion("aws_nat_gateway.a", json!({"id": "nat-1"})), json!({"nat_gateway_id": "nat-1"}));
    assert_eq!(impact([gateway.clone()]), Outage);
    assert_eq!(impact([gateway.clone(), kept("aws_route.a", &route)]), Outage);
    assert_eq!(impact([gateway, deletion("aws_route.a", route)]), None);
}

#[test]
fn a_step_is_covered_by_one_for_the_same_pool_whatever_its_size() {
    let roll = |pool: &str, count| {
        Description::draining(
            format!("Roll {count} of {pool}"),
            [PoolNodes::new(pool, Fate::Replaced, count, 1)],
        )
    };
    assert!(roll("web", 7).is_covered_by(&[roll("web", 5)]));
    assert!(!roll("batch", 5).is_covered_by(&[roll("web", 5)]));
    assert!(!Description { impact: Outage, ..roll("web", 5) }.is_covered_by(&[roll("web", 5)]));
}
