//! What a pool's instances are launched with for GPU training: adapters, placement, reserved capacity and volumes.

use crate::catalog::interfaces::Interfaces;
use crate::cluster::{Check, Unique, consists_of};
use crate::diagnostic::{Code, Span};
use crate::platform::aws::arn::Shape;
use crate::platform::aws::{Disk, Instances, machines};
use crate::spec::{self, Form, Os, Reference, Tier};

#[derive(Debug, Clone)]
pub struct Launch {
    pub adapters: Option<Adapters>,
    pub placement_group: Option<PlacementGroup>,
    pub reservation: Option<Reservation>,
    /// By device name.
    pub volumes: Vec<(String, Disk)>,
}

/// A node's Elastic Fabric Adapters, each on a network card of its own.
#[derive(Debug, Clone, Copy)]
pub struct Adapters {
    pub count: u32,
    pub first_card: u32,
}

#[derive(Debug, Clone)]
pub enum PlacementGroup {
    New,
    Existing(Reference),
}

#[derive(Debug, Clone)]
pub struct Reservation {
    pub id: Reference,
    pub is_block: bool,
}

impl Launch {
    pub fn has_capacity_block(&self) -> bool {
        self.reservation.as_ref().is_some_and(|reservation| reservation.is_block)
    }
}

pub fn resolve(spec: &spec::Pool, instances: &Instances, os: Os, check: &mut Check) -> Launch {
    let efa = spec.efa.get().filter(|wanted| wanted.value);
    let adapters = efa.map(|written| adapters(instances, &written.span, check));
    let reservation = reservation(spec, instances, check);
    // Karpenter replaces its nodes in its own time, so Terraform could never delete a group that it made for them.
    let is_karpenters = spec.karpenter.value().and_then(Form::enabled).is_some();
    let placement_group = match spec.placement_group.get() {
        None => (efa.is_some() && reservation.is_none() && !is_karpenters).then_some(PlacementGroup::New),
        Some(written) => match written.literal().map(str::to_lowercase).as_deref() {
            Some("false") => None,
            Some("true") => {
                require_one_zone(instances, "a cluster placement group", &written.span, check);
                if reservation.is_some() {
                    let help = "name the group that the capacity was reserved in, or remove this";
                    check.error(
                        Code::ConflictingFields,
                        &written.span,
                        "reserved capacity is not in a new group",
                        help,
                    );
                } else if is_karpenters {
                    let message = "terrakeel creates no placement group for a Karpenter pool";
                    check.error(Code::ConflictingFields, &written.span, message, "name an existing group");
                }
                Some(PlacementGroup::New)
            }
            Some(name) if !consists_of(name, " -_.:/()#,@[]+=&;{}!$*", 255) => {
                check.invalid(
                    &written.span,
                    "this cannot be a placement group's name",
                    "write its name, or `true`",
                );
                None
            }
            _ => Some(PlacementGroup::Existing(written.value.clone())),
        },
    };
    Launch { adapters, placement_group, reservation, volumes: volumes(spec, os, check) }
}

fn adapters(instances: &Instances, at: &Span, check: &mut Check) -> Adapters {
    require_one_zone(instances, "EFA traffic", at, check);
    let mut counts = Vec::new();
    for name in &instances.machine_types {
        match Interfaces::of(name).and_then(|interfaces| interfaces.adapters) {
            Some(0) => {
                let help = "use a type that has one, such as `p5.48xlarge`, `g6e.8xlarge` or `c6in.32xlarge`";
                check.error(
                    Code::ConflictingFields,
                    at,
                    format!("`{name}` has no Elastic Fabric Adapter"),
                    help,
                );
            }
            Some(count) => counts.push(count),
            None => {
                let message =
                    format!("terrakeel does not know how many adapters `{name}` has, so it gets one");
                check.warn(Code::NotInCatalog, at, message, "add the others to the pool's launch template");
                counts.push(1);
            }
        }
    }
    // The first card of this type takes only a plain interface.
    let skips_a_card = |name: &String| name.starts_with("p6-b300.");
    let types = &instances.machine_types;
    let count = counts.first().copied().unwrap_or(1);
    if counts.iter().any(|other| *other != count)
        || types.iter().any(skips_a_card) != types.iter().all(skips_a_card)
    {
        let message = "these types have different adapters, and a launch template has one layout of them";
        check.error(Code::MixedMachineTypes, at, message, "give each type a pool of its own");
    } else if count > 1 && instances.tier == Tier::Public {
        let message = "EC2 gives no public address to an instance with several interfaces";
        check.error(Code::NoWayOut, at, message, "put the pool in private subnets");
    }
    Adapters { count, first_card: types.iter().any(skips_a_card).into() }
}

fn reservation(spec: &spec::Pool, instances: &Instances, check: &mut Check) -> Option<Reservation> {
    let is_block = spec.capacity_block.is_written();
    if is_block {
        check.ineffective(&spec.capacity_reservation, "beside `capacityBlock`", "");
    }
    let written = spec.capacity_block.get().or(spec.capacity_reservation.get())?;
    require_one_zone(instances, "reserved capacity", &written.span, check);
    if spec.machine_types.items().len() != 1 {
        let help = "list that type, and no other, in `machineTypes`";
        check.error(
            Code::ConflictingFields,
            &written.span,
            "capacity is reserved for one instance type",
            help,
        );
    }
    if instances.spot.is_some() {
        let message = "Spot Instances cannot use reserved capacity";
        check.error(Code::ConflictingFields, &written.span, message, "remove `spot`");
    }
    Some(Reservation { id: check.reference(written, Shape::Id("cr")), is_block })
}

/// `what` starts the sentence "... is limited to one zone".
fn require_one_zone(instances: &Instances, what: &str, at: &Span, check: &mut Check) {
    if !instances.subnets.is_empty() && !super::network::is_in_one_zone(&instances.subnets) {
        let help = "give the pool one zone in `zones`, or one subnet in `subnets`";
        check.error(Code::InvalidZone, at, format!("{what} is limited to one zone"), help);
    }
}

fn volumes(spec: &spec::Pool, os: Os, check: &mut Check) -> Vec<(String, Disk)> {
    let first_free = if os == Os::Bottlerocket { 'c' } else { 'b' };
    let (mut volumes, mut letters) = (Vec::new(), Unique::default());
    for (device, written) in spec.volumes.items() {
        let letter = device.strip_prefix("/dev/xvd").or(device.strip_prefix("/dev/sd")).unwrap_or_default();
        if letter.parse().is_ok_and(|letter: char| (first_free..='z').contains(&letter)) {
            letters.insert(&format!("/dev/xvd{letter}"), device, &device.span, check);
        } else {
            let help = format!(
                "use one from `/dev/xvd{first_free}` to `/dev/xvdz`; `disk` sets the AMI's own volume"
            );
            check.invalid(&device.span, format!("`{device}` cannot be an additional volume's device"), help);
        }
        check.required(&written.size, &written.span, "size: 500");
        let spec::EbsVolume { size, r#type, iops, throughput } = written.value.clone();
        let disk = spec::Disk { size, r#type, iops, throughput, ..spec::Disk::default() };
        let smallest = if disk.iops.is_written() { 4 } else { 1 };
        volumes.push((device.value.clone(), machines::disk(&disk, smallest, check)));
    }
    volumes.sort_by(|left, right| left.0.cmp(&right.0));
    volumes
}
