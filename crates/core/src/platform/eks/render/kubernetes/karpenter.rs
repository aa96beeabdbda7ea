//! Karpenter's CRDs, its controller, and the objects of its pools.

use serde_json::json;

use super::releases;
use crate::addons::infra_output;
use crate::addons::karpenter::{CRD_RELEASE, POOLS_RELEASE};
use crate::catalog::machines::Architecture;
use crate::cluster::{Pins, Taint};
use crate::hcl::{Block, Expr, Object, call, code, list};
use crate::platform::aws::Disk;
use crate::platform::eks::render::launch_template::instance_tags;
use crate::platform::eks::{Addon, Cluster, Karpenter, Pool};
use crate::render::{Module, helm};
use crate::spec::{Os, Tier};

const CRDS: &str = "helm_release.karpenter_crd";

pub fn render(module: &mut Module, cluster: &Cluster, pins: &Pins, addon: &Addon, dependencies: &[String]) {
    let crds = releases::of_chart("karpenter_crd", (CRD_RELEASE, CRD_RELEASE), addon, pins)
        .about("The CRDs have their own chart, since Helm never upgrades those in the controller's chart.")
        .depends_on(dependencies);
    let controller = releases::release(cluster, pins, addon, &[CRDS.to_owned()]);
    let mut blocks = vec![crds, controller];
    if !cluster.karpenter_pools.is_empty() {
        blocks.push(pools(module, cluster));
    }
    module.terraform(&addon.name, blocks);
}

fn pools(module: &mut Module, cluster: &Cluster) -> Block {
    let mut values = Vec::new();
    let document = |objects: Object| call("yamlencode", Object::new().set("objects", objects));
    for pool in &cluster.karpenter_pools {
        let Some(own) = &pool.karpenter else { continue };
        let keys = [format!("class-{}", pool.name), format!("pool-{}", pool.name)];
        let object = |group: &str, kind: &str, spec: Object| {
            Object::new()
                .set("apiVersion", format!("{group}/v1"))
                .set("kind", kind)
                .set("metadata", Object::new().set("name", &pool.name))
                .set("spec", spec)
        };
        let class = object("karpenter.k8s.aws", "EC2NodeClass", node_class(cluster, pool));
        let node_pool = object("karpenter.sh", "NodePool", node_pool(cluster, pool, own));
        values.push(document(keys.iter().zip([class, node_pool]).collect()));
        let overlays =
            keys.iter().zip([&own.node_class, &own.node_pool]).filter(|(_, spec)| !spec.is_empty());
        let overlays: Vec<_> =
            overlays.map(|(key, spec)| (key, Expr::from(&json!({ "spec": spec })))).collect();
        if !overlays.is_empty() {
            values.push(document(Object::from_iter(overlays)));
        }
    }
    Block::resource("helm_release", "karpenter_pools")
        .about(
            "These are in a chart, since Terraform cannot plan an object whose CRD the same apply creates.",
        )
        .set("name", POOLS_RELEASE)
        .set("namespace", "kube-system")
        .set("chart", helm::chart_of_objects(module, "karpenter-pools"))
        .set("atomic", true)
        .set("values", list(values))
        .depends_on(["helm_release.karpenter"])
}

fn node_pool(cluster: &Cluster, pool: &Pool, own: &Karpenter) -> Object {
    let one_of = |key: &str, values: &[&str]| json!({ "key": key, "operator": "In", "values": values });
    let architecture = if pool.hardware.architecture == Architecture::Arm { "arm64" } else { "amd64" };
    // If both are allowed, Karpenter uses spot while it is available.
    let capacity: &[&str] = match (&pool.spot, &pool.launch.reservation) {
        (Some(_), _) => &["spot", "on-demand"],
        (None, Some(_)) => &["reserved"],
        (None, None) => &["on-demand"],
    };
    let mut requirements =
        vec![one_of("kubernetes.io/arch", &[architecture]), one_of("karpenter.sh/capacity-type", capacity)];
    if own.chooses_types {
        requirements.push(one_of("karpenter.k8s.aws/instance-category", &["c", "m", "r"]));
        requirements.push(one_of("karpenter.k8s.aws/instance-hypervisor", &["nitro"]));
        // Only this size has too few interfaces for the pool's `maxPods`.
        if cluster.pods.has_prefixes {
            let size = "karpenter.k8s.aws/instance-size";
            requirements.push(json!({ "key": size, "operator": "NotIn", "values": ["medium"] }));
        }
    } else {
        let types: Vec<&str> = pool.machine_types.iter().map(String::as_str).collect();
        requirements.push(one_of("node.kubernetes.io/instance-type", &types));
    }
    let taints: Vec<_> = pool.taints.iter().map(Taint::to_json).collect();
    let class = json!({ "group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": pool.name });
    let spec = json!({ "nodeClassRef": class, "requirements": requirements, "taints": taints });
    Object::new().set("template", &json!({ "metadata": { "labels": pool.labels }, "spec": spec }))
}

fn node_class(cluster: &Cluster, pool: &Pool) -> Object {
    let fact = |name: &str| infra_output(&format!("karpenter.pools[\"{}\"].{name}", pool.name));
    let by_id = |name: &str| code(format!("[for id in {} : {{ id = id }}]", fact(name)));
    let device = |name: &str, volume: Object| {
        let key = pool.disk_key.as_ref().map(|_| fact("disk_key"));
        Object::new()
            .set("deviceName", name)
            .set("ebs", volume.set("encrypted", true).set_some("kmsKeyID", key))
    };
    let volume =
        |gib: u32, kind: &str| Object::new().set("volumeSize", format!("{gib}Gi")).set("volumeType", kind);
    let of_disk = |disk: &Disk| {
        volume(disk.gib, &disk.kind.to_string())
            .set_some("iops", disk.iops)
            .set_some("throughput", disk.throughput)
    };
    let data = of_disk(&pool.disk);
    let (family, mut devices) = match pool.os {
        Os::Al2023 => ("AL2023", vec![device("/dev/xvda", data)]),
        Os::Bottlerocket => {
            ("Bottlerocket", vec![device("/dev/xvda", volume(4, "gp3")), device("/dev/xvdb", data)])
        }
    };
    for (name, disk) in &pool.launch.volumes {
        devices.push(device(name, of_disk(disk).set("deleteOnTermination", true)));
    }
    let placement =
        pool.launch.placement_group.as_ref().map(|_| Object::new().set("name", fact("placement_group")));
    let reserved = pool
        .launch
        .reservation
        .as_ref()
        .map(|_| list([Object::new().set("id", fact("capacity_reservation"))]));
    let metadata = Object::new()
        .set("httpTokens", pool.metadata_tokens.to_string())
        .set("httpPutResponseHopLimit", pool.metadata_hop_limit);
    let has_user_data = !pool.startup.is_empty() || !pool.os_config.is_empty();
    Object::new()
        .set("amiFamily", family)
        .set("amiSelectorTerms", list([Object::new().set("id", fact("image"))]))
        .set("instanceProfile", infra_output("karpenter.instance_profile"))
        .set("subnetSelectorTerms", by_id("subnets"))
        .set("securityGroupSelectorTerms", by_id("security_groups"))
        .set_some("placementGroupSelector", placement)
        .set_some("capacityReservationSelectorTerms", reserved)
        .set("associatePublicIPAddress", pool.tier == Tier::Public)
        .set_some("detailedMonitoring", pool.detailed_monitoring.then_some(true))
        .set("metadataOptions", metadata)
        .set("blockDeviceMappings", list(devices))
        .set_some("kubelet", (!pool.kubelet.is_empty()).then(|| pool.kubelet.iter().collect::<Object>()))
        .set_some("userData", has_user_data.then(|| fact("user_data")))
        .set("tags", instance_tags(cluster, pool).iter().collect::<Object>())
}
