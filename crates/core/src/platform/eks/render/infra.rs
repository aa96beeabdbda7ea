//! The `infra/` root module.

use super::references::permissions;
use super::{
    Cluster, access, addons, capabilities, control_plane, fargate, firewall, karpenter, launch_template,
    managed_pool, network, outputs, pods, self_managed_pool, user_data, versions,
};
use crate::addons::Delivery;
use crate::cluster::Pins;
use crate::platform::aws::render::{iam, network_blocks, providers};
use crate::platform::eks::{Pool, requirements, tunnel};
use crate::render::{AWS, Module, Root};
use crate::requirements::{Role, Trust};
use crate::spec::Tier;

pub fn render(module: &mut Module, cluster: &Cluster, pins: &Pins) {
    let roles = requirements::roles(cluster);
    let terraform = providers::terraform(cluster, Root::Infra, &[AWS]);
    module.terraform("providers", [terraform, providers::aws(cluster, &cluster.region)]);
    module.terraform("variables", versions::variables(cluster));
    module.terraform(
        "network",
        network_blocks(cluster, pins).into_iter().chain(network::load_balancer_tags(cluster)),
    );
    module.terraform("pod-subnets", pods::blocks(cluster, pins));
    module.terraform("endpoints", network::endpoints(cluster));
    module.terraform("firewall", firewall::blocks(cluster));
    let outside_pools = roles.iter().filter(|role| !matches!(role.trust, Trust::Nodes(_)));
    let blocks =
        outside_pools.flat_map(|role| iam::blocks(cluster, role)).chain(access::pod_identities(cluster));
    module.terraform("iam", blocks);
    module.terraform("cluster", control_plane::blocks(cluster, pins, &roles));
    let private: Vec<_> = cluster.network.tier(Tier::Private).cloned().collect();
    module.terraform("jump-host", tunnel::blocks(cluster, pins, network::egress(cluster, &private)));
    module.terraform("access", access::blocks(cluster, pins));
    module.terraform("addons", addons::in_infra(cluster, pins, &roles));
    for pool in &cluster.pools {
        render_pool(module, cluster, pins, &roles, pool);
    }
    module.terraform("fargate", fargate::blocks(cluster, &roles));
    karpenter::render(module, cluster, pins);
    module.terraform("hybrid-nodes", cluster.hybrid_nodes.iter().flat_map(access::hybrid_nodes));
    let blocks = cluster.capabilities.iter().flat_map(|one| capabilities::blocks(cluster, &roles, one));
    module.terraform("capabilities", blocks);
    module.terraform("outputs", outputs::blocks(cluster, &roles));
}

/// `pool-NAME.tf`.
fn render_pool(module: &mut Module, cluster: &Cluster, pins: &Pins, roles: &[Role], pool: &Pool) {
    let mut dependencies = permissions(roles, &pool.resource_name);
    dependencies.extend(network::egress(cluster, &pool.subnets));
    dependencies.extend(firewall::needed_to_join(cluster));
    dependencies.extend(cluster.addons_by(Delivery::BeforeNodes).map(addons::address));

    let role = roles.iter().find(|role| role.resource_name == pool.resource_name);
    let mut blocks = role.map(|role| iam::blocks(cluster, role)).unwrap_or_default();
    if pool.managed {
        blocks.extend(launch_template::blocks(cluster, pins, pool));
        blocks.extend(managed_pool::blocks(cluster, pins, pool, dependencies));
    } else {
        blocks.extend(self_managed_pool::identity(cluster, pool));
        blocks.extend(launch_template::blocks(cluster, pins, pool));
        blocks.push(self_managed_pool::group(cluster, pool, dependencies));
    }
    module.terraform(&format!("pool-{}", pool.name), blocks);
    module.text(&user_data::script_name(pool), user_data::script(pool));
}
