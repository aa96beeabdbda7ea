//! A pool's network interfaces, placement group and reserved capacity.

use crate::cluster::names;
use crate::hcl::{Block, Expr, code};
use crate::platform::eks::{Adapters, Cluster, PlacementGroup, Pool};

/// Empty if the instance needs only EC2's default interface.
pub fn interfaces(pool: &Pool, groups: &Expr, asks_for_address: bool) -> Vec<Block> {
    let interface = |is_first: bool| {
        Block::new("network_interfaces")
            .set_some("associate_public_ip_address", (is_first && asks_for_address).then_some(true))
            .set("delete_on_termination", true)
            .set("security_groups", groups.clone())
    };
    let Some(Adapters { count, first_card }) = pool.launch.adapters else {
        return Vec::from_iter(asks_for_address.then(|| interface(true)));
    };
    let on_card = |card: u32| {
        // Only the first interface takes an address.
        let kind = match card {
            0 if first_card == 0 => "efa",
            0 => "interface",
            _ => "efa-only",
        };
        interface(card == 0)
            .set("network_card_index", card)
            .set("device_index", card.min(1))
            .set("interface_type", kind)
    };
    (0..first_card + count).map(on_card).collect()
}

/// The group's name. A new group is added to `blocks`.
pub fn placement_group(cluster: &Cluster, pool: &Pool, blocks: &mut Vec<Block>) -> Option<Expr> {
    if let PlacementGroup::Existing(name) = pool.launch.placement_group.as_ref()? {
        return Some(name.into());
    }
    let place = pool.subnets.first().map_or("", |subnet| &subnet.resource_name);
    let resource_name = format!("{}_{place}", pool.resource_name);
    blocks.push(
        Block::resource("aws_placement_group", &resource_name)
            .about("A group stays in the zone of its first instance, so another subnet needs another group.")
            .set("name", names::regional(&cluster.name, &resource_name))
            .set("strategy", "cluster")
            .nest(Block::new("lifecycle").set("create_before_destroy", true)),
    );
    Some(code(format!("aws_placement_group.{resource_name}.name")))
}

pub fn reservation(pool: &Pool) -> Vec<Block> {
    let Some(reservation) = &pool.launch.reservation else { return Vec::new() };
    let target = Block::new("capacity_reservation_target").set("capacity_reservation_id", &reservation.id);
    let mut blocks = vec![Block::new("capacity_reservation_specification").nest(target)];
    if reservation.is_block {
        blocks.push(Block::new("instance_market_options").set("market_type", "capacity-block"));
    }
    blocks
}
