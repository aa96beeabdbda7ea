use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use serde_json::{Value, json};
use terrakeel_core::spec::Effect;

use super::pod::value;
use super::*;

fn node(name: &str, labels: Value, spec: Value) -> Node {
    let mut labels = labels;
    labels[HOSTNAME] = name.into();
    let allocatable = json!({"cpu": "2", "memory": "4Gi", "pods": "3"});
    let status = json!({"allocatable": allocatable, "conditions": [{"type": "Ready", "status": "True"}]});
    let mut node = json!({"metadata": {"name": name, "labels": labels}, "status": status});
    node["spec"] = spec;
    serde_json::from_value(node).unwrap()
}

fn plain(name: &str) -> Node {
    node(name, json!({}), json!({}))
}

/// A replica of `web`.
fn pod(name: &str, node: &str, cpu: &str, mut spec: Value) -> Pod {
    spec["nodeName"] = node.into();
    spec["containers"] = json!([{"name": "app", "resources": {"requests": {"cpu": cpu}}}]);
    let owner =
        json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1", "controller": true});
    let metadata =
        json!({"name": name, "namespace": "shop", "labels": {"app": "web"}, "ownerReferences": [owner]});
    serde_json::from_value(json!({"metadata": metadata, "spec": spec, "status": {"phase": "Running"}}))
        .unwrap()
}

/// Why each pod of node `old` would stay Pending.
fn reasons(others: Vec<Node>, pods: Vec<Pod>, added: &[NewNodes]) -> Vec<&'static str> {
    let zone = json!({"key": "topology.ebs.csi.aws.com/zone", "operator": "In", "values": ["eu-west-1a"]});
    let volume = json!({"spec": {
        "claimRef": {"namespace": "shop", "name": "data"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [zone]}]}},
    }, "metadata": {}});
    let nodes = std::iter::once(plain("old")).chain(others).collect();
    let snapshot = Snapshot { nodes, pods, volumes: vec![serde_json::from_value(volume).unwrap()] };
    snapshot.unschedulable(&["old".to_owned()], added).unwrap().iter().map(|pod| pod.reason).collect()
}

#[test]
fn a_pod_needs_a_node_that_passes_every_filter() {
    let taint = json!({"taints": [{"key": "gpu", "value": "yes", "effect": "NoSchedule"}]});
    let volume = json!({"volumes": [{"name": "d", "persistentVolumeClaim": {"claimName": "data"}}]});
    let in_zone = |zone: &str| node("b", json!({"topology.ebs.csi.aws.com/zone": zone}), json!({}));
    let gpu = json!({"initContainers": [{"name": "i", "resources": {"requests": {"nvidia.com/gpu": "1"}}}]});
    for (other, spec, expected) in [
        (plain("b"), json!({}), ""),
        (node("b", json!({}), json!({"unschedulable": true})), json!({}), "taints"),
        (node("b", json!({}), taint.clone()), json!({}), "taints"),
        (
            node("b", json!({}), taint.clone()),
            json!({"tolerations": [{"key": "gpu", "value": "no"}]}),
            "taints",
        ),
        (node("b", json!({}), taint), json!({"tolerations": [{"operator": "Exists"}]}), ""),
        (plain("b"), json!({"nodeSelector": {"team": "a"}}), "node selector"),
        (node("b", json!({"team": "a"}), json!({})), json!({"nodeSelector": {"team": "a"}}), ""),
        (in_zone("eu-west-1b"), volume.clone(), "volume"),
        (in_zone("eu-west-1a"), volume, ""),
        (plain("b"), gpu, "room"),
    ] {
        let found = reasons(vec![other], vec![pod("p", "old", "100m", spec.clone())], &[]).concat();
        assert!(found.contains(expected) && found.is_empty() == expected.is_empty(), "{spec}: {found}");
    }
    assert_eq!(reasons(vec![], vec![pod("p", "old", "0", json!({}))], &[]), ["no other node is Ready"]);
}

#[test]
fn evicted_pods_share_the_room_that_is_left() {
    let pending = |requests: &[&str]| {
        let mut pods = vec![pod("there", "b", "700m", json!({}))];
        pods.extend(requests.iter().map(|cpu| pod(cpu, "old", cpu, json!({}))));
        reasons(vec![plain("b")], pods, &[]).len()
    };
    assert_eq!([pending(&["1", "300m"]), pending(&["1", "301m"]), pending(&["0", "0", "0"])], [0, 1, 1]);
}

#[test]
fn a_replica_that_avoids_its_sibling_is_pending_but_is_not_the_last() {
    let term = json!({"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": "web"}}});
    let spec =
        json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}});
    let pods = vec![pod("p", "old", "0", spec.clone()), pod("q", "b", "0", spec)];
    let snapshot = Snapshot { nodes: vec![plain("old"), plain("b")], pods, volumes: Vec::new() };
    let last = |drained: &[&str]| {
        let drained: Vec<String> = drained.iter().map(ToString::to_string).collect();
        snapshot.unschedulable(&drained, &[]).unwrap().iter().map(|pod| pod.is_last).collect::<Vec<_>>()
    };
    assert_eq!(last(&["old"]), [false]);
    assert_eq!(last(&["old", "b"]), [true, true]);
}

#[test]
fn a_new_node_is_judged_by_what_is_known_of_it() {
    let new = NewNodes { count: 1, labels: Some(Tags::new()), ..NewNodes::default() };
    let of_type = |name: &str| NewNodes { machine_types: vec![name.to_owned()], ..new.clone() };
    let in_zone = |name: &str| NewNodes { zones: vec![name.to_owned()], ..new.clone() };
    let taint = cluster::Taint { key: "gpu".to_owned(), value: String::new(), effect: Effect::NoSchedule };
    let volume = json!({"volumes": [{"name": "d", "persistentVolumeClaim": {"claimName": "data"}}]});
    let selecting = |key: &str, value: &str| json!({"nodeSelector": {key: value}});
    for (added, spec, fits) in [
        (new.clone(), json!({}), true),
        (NewNodes { count: 0, ..new.clone() }, json!({}), false),
        (NewNodes { taints: vec![taint], ..new.clone() }, json!({}), false),
        (of_type("m6i.large"), json!({}), false),
        (of_type("m6i.xlarge"), json!({}), true),
        (of_type("m7g.xlarge"), selecting("kubernetes.io/arch", "amd64"), false),
        (new.clone(), selecting("kubernetes.io/os", "linux"), true),
        (
            NewNodes { has_assigned_labels: true, ..new.clone() },
            selecting("eks.amazonaws.com/nodegroup", "old"),
            false,
        ),
        (of_type("m6i.xlarge"), selecting(MACHINE_TYPE, "m5.xlarge"), false),
        (of_type("m6i.xlarge"), selecting(MACHINE_TYPE, "m6i.xlarge"), true),
        (new.clone(), selecting("team", "a"), false),
        (NewNodes { labels: None, ..new.clone() }, selecting("team", "a"), true),
        (NewNodes { labels: None, ..new.clone() }, selecting(HOSTNAME, "old"), false),
        (in_zone("eu-west-1a"), volume.clone(), true),
        (in_zone("eu-west-1b"), volume.clone(), false),
        (in_zone("euw1-az2"), volume, true),
    ] {
        let found = reasons(vec![], vec![pod("p", "old", "3", spec.clone())], std::slice::from_ref(&added));
        assert_eq!(found.is_empty(), fits, "{added:?} {spec}");
    }
}

#[test]
fn a_volume_is_local_if_only_its_node_has_the_data() {
    let is_lost = |mut spec: Value, rule: Option<(&str, &str)>, is_mounted: bool| {
        spec["claimRef"] = json!({"namespace": "shop", "name": "data"});
        if let Some((key, value)) = rule {
            let rule = json!({"key": key, "operator": "In", "values": [value]});
            spec["nodeAffinity"] = json!({"required": {"nodeSelectorTerms": [{"matchExpressions": [rule]}]}});
        }
        let mount = json!({"volumes": [{"name": "d", "persistentVolumeClaim": {"claimName": "data"}}]});
        let snapshot = Snapshot {
            nodes: vec![node("old", json!({"zone": "a", "topolvm.io/node": "old"}), json!({})), plain("b")],
            pods: vec![pod("p", "old", "0", if is_mounted { mount } else { json!({}) })],
            volumes: vec![serde_json::from_value(json!({"metadata": {"name": "pv"}, "spec": spec})).unwrap()],
        };
        !snapshot.local_volumes(&["old".to_owned()]).is_empty()
    };
    let (local, host_path) = (json!({"local": {"path": "/d"}}), json!({"hostPath": {"path": "/d"}}));
    let csi = json!({"csi": {"driver": "d", "volumeHandle": "h"}});
    assert!(is_lost(local.clone(), Some((HOSTNAME, "old")), false));
    assert!(!is_lost(local, Some((HOSTNAME, "b")), false));
    assert!(is_lost(host_path.clone(), None, true) && !is_lost(host_path, None, false));
    assert!(is_lost(csi.clone(), Some(("topolvm.io/node", "old")), false));
    assert!(!is_lost(csi, Some(("zone", "a")), true));
}

#[test]
fn quantities_have_their_values() {
    for (text, expected) in
        [("250m", 0.25), ("2", 2.0), ("1Ki", 1024.0), ("1k", 1e3), ("3G", 3e9), ("1e3", 1e3)]
    {
        assert!((value(&Quantity(text.to_owned())).unwrap() - expected).abs() < 1e-9, "{text}");
    }
}

#[test]
fn a_request_that_cannot_be_read_is_an_error() {
    for node in ["old", "b"] {
        let pods = vec![pod("p", node, "2cores", json!({}))];
        let snapshot = Snapshot { nodes: vec![plain("old"), plain("b")], pods, volumes: Vec::new() };
        let errors = snapshot.unschedulable(&["old".to_owned()], &[]).unwrap_err();
        assert!(errors.iter().any(|error| error.message.contains("cpu of pod shop/p")), "{node}");
    }
}

#[test]
fn a_controller_is_known_by_its_labels_and_not_by_its_name() {
    let runs = |name: &str, label: &str, value: &str| {
        let mut pod = pod(name, "b", "0", json!({}));
        pod.labels_mut().insert(label.to_owned(), value.to_owned());
        Snapshot { nodes: Vec::new(), pods: vec![pod], volumes: Vec::new() }.runs(&["karpenter"])
    };
    assert!(runs("scaler-1", "app.kubernetes.io/name", "karpenter") && runs("scaler-1", "app", "karpenter"));
    assert!(!runs("karpenter-dashboard-1", "app.kubernetes.io/name", "karpenter-dashboard"));
    assert!(!runs("karpenter-1", "team", "karpenter"));
}
