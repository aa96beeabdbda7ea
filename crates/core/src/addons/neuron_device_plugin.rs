//! The Neuron device plugin, for Inferentia and Trainium.

use serde_json::json;

use super::{Chart, Definition, Install, Release};
use crate::catalog::machines::Accelerator;
use crate::hcl::Object;

pub const ADDON: Definition = Definition {
    name: "neuron-device-plugin",
    package: "neuron-helm-chart",
    purpose: "Offers Inferentia and Trainium chips to pods; the AMI has the driver but not this plugin",
    chart: Some(Chart { repository: "oci://public.ecr.aws/neuron", version: "1.10.0", values }),
    install: Install::OnPools(|pool| pool.accelerator == Some(Accelerator::Neuron)),
    ..Definition::HELM
};

fn values(release: &Release) -> Object {
    let plugin = Object::new()
        .set("affinity", release.pool_affinity())
        .set("tolerations", &json!([{ "operator": "Exists" }]));
    Object::new()
        .set("devicePlugin", plugin)
        .note("The chart would also install a privileged node problem detector.")
        .set("npd", Object::new().set("enabled", false))
}
