//! The add-ons that terrakeel knows. Everything particular to one is in its own file.

mod definition;
pub(crate) mod generic;

pub(crate) use definition::{
    CRITICAL_TAINT, Compute, Install, OwnField, PermissionSet, PoolTraits, Release, Tagging, infra_output,
    map_at, set_default,
};
pub use definition::{Chart, Definition, Delivery};

macro_rules! registry {
    ($($module:ident,)+) => {
        $(pub mod $module;)+

        /// In the order in which the generated Terraform declares those that come before the nodes.
        pub const ALL: &[&Definition] = &[$(&$module::ADDON),+];
    };
}

registry! {
    pod_identity_agent,
    vpc_cni,
    kube_proxy,
    coredns,
    ebs_csi,
    efs_csi,
    metrics_server,
    cloudwatch,
    xray,
    cluster_autoscaler,
    karpenter,
    aws_load_balancer_controller,
    external_dns,
    cert_manager,
    external_secrets,
    velero,
    aws_node_termination_handler,
    nvidia_device_plugin,
    neuron_device_plugin,
    efa_device_plugin,
}

/// Finds an add-on by a name that a spec may use for it.
pub fn find(name: &str) -> Option<&'static Definition> {
    ALL.iter().copied().find(|addon| addon.name == name || addon.alias == Some(name))
}

/// The add-ons that kops can install, sorted by name, each with its block in the Cluster manifest.
pub(crate) fn on_kops() -> Vec<(&'static str, &'static str)> {
    let mut addons: Vec<_> = ALL.iter().filter_map(|addon| Some((addon.name, addon.kops_block?))).collect();
    addons.sort_unstable();
    addons
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_definition_is_complete_and_found_by_its_names() {
        for addon in ALL {
            let name = addon.name;
            assert!(!name.is_empty() && !addon.package.is_empty(), "{addon:?}");
            assert_ne!(addon.purpose, Definition::DEFAULT.purpose, "{name}");
            assert_eq!(addon.chart.is_some(), addon.delivery == Delivery::Helm, "{name}");
            assert_eq!(addon.permissions.is_some(), addon.service_account.is_some(), "{name}");
            for known_as in [name].into_iter().chain(addon.alias) {
                assert_eq!(find(known_as).unwrap().package, addon.package);
            }
        }
    }
}
