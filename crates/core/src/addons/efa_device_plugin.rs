//! The device plugin for Elastic Fabric Adapters.

use serde_json::json;

use super::{Chart, Definition, Install, Release};
use crate::cluster::POOL_LABEL;
use crate::hcl::Object;

pub const ADDON: Definition = Definition {
    name: "efa-device-plugin",
    package: "aws-efa-k8s-device-plugin",
    purpose: "Offers Elastic Fabric Adapters to pods",
    chart: Some(Chart { repository: "https://aws.github.io/eks-charts", version: "v0.5.30", values }),
    install: Install::OnPools(|pool| pool.has_efa),
    ..Definition::HELM
};

fn values(release: &Release) -> Object {
    Object::new()
        .note("The chart's own list of instance types would include pools that have no adapter.")
        .set("supportedInstanceLabels", &json!({ "keys": [POOL_LABEL], "values": release.pools }))
        .set("tolerations", &json!([{ "operator": "Exists" }]))
}
