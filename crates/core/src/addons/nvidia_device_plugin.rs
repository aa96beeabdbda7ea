//! The NVIDIA device plugin.

use serde_json::json;

use super::{Chart, Definition, Install, Release};
use crate::catalog::machines::Accelerator;
use crate::hcl::Object;
use crate::spec::Os;

pub const ADDON: Definition = Definition {
    name: "nvidia-device-plugin",
    package: "nvidia-device-plugin",
    purpose: "Offers GPUs to pods; the AL2023 AMI has the driver but not this plugin",
    chart: Some(Chart {
        repository: "https://nvidia.github.io/k8s-device-plugin",
        version: "0.20.0",
        values,
    }),
    install: Install::OnPools(|pool| pool.os == Os::Al2023 && pool.accelerator == Some(Accelerator::Nvidia)),
    ..Definition::HELM
};

fn values(release: &Release) -> Object {
    Object::new()
        .set("affinity", release.pool_affinity())
        .set("tolerations", &json!([{ "operator": "Exists" }]))
}
