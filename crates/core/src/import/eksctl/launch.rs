//! A node group's Elastic Fabric Adapters, placement group, reserved capacity and additional volumes.

use super::{Draft, Field, Group, Record, copy_scalars};

/// eksctl's size for a volume that has none.
const DEFAULT_GIB: u32 = 80;

pub fn convert(group: Group, pool: &mut Draft) {
    pool.set("efa", group.get("efaEnabled").if_true(true));
    pool.set("placementGroup", group.get("placement.groupName").scalar());

    let id = group.get("capacityReservation.capacityReservationTarget.capacityReservationID");
    let market = group.get("instanceMarketOptions.marketType");
    if market.text() == Some("capacity-block") && id.text().is_some() {
        pool.set("capacityBlock", id.scalar().map(|id| id.origin(market)));
    } else {
        pool.set("capacityReservation", id.scalar());
        market.dropped(
            "it is not that of a Capacity Block with an ID",
            "set the pool's `capacityBlock` or `spot`",
        );
    }

    for volume in group.get("additionalVolumes").items() {
        let device = volume.get("volumeName");
        match device.text() {
            _ if !volume.get("snapshotID").is_blank() => {
                volume.dropped(
                    "a pool's volumes start empty",
                    "add it to the launch template in the pool's .tf file",
                );
            }
            Some(name)
                if pool.get("volumes").is_none_or(|all| all.entries().all(|(other, _)| other != name)) =>
            {
                *pool.at("volumes").entry(name) = self::volume(volume, group).origin(device);
            }
            _ => volume.dropped("it has no device name of its own", "add it to the pool's `volumes`"),
        }
    }
}

fn volume(source: Field, group: Group) -> Draft {
    let mut volume = Draft::map();
    volume.set("size", source.get("volumeSize").scalar().unwrap_or_else(|| DEFAULT_GIB.into()));
    copy_scalars(
        source,
        &mut volume,
        &[("volumeType", "type"), ("volumeIOPS", "iops"), ("volumeThroughput", "throughput")],
    );
    let encrypted = source.get("volumeEncrypted");
    encrypted.changed_if(encrypted.is_false(), "every volume is encrypted");
    let key = source.get("volumeKmsKeyID");
    if key.equals(group.get("volumeKmsKeyID")) {
        key.carried("every volume has the key of the pool's `disk`");
    } else {
        key.dropped("every volume has the key of the pool's `disk`", "set `disk.key`");
    }
    volume
}
