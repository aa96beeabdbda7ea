//! EC2 machines: their types, how many there are and how they are bought, their disk and their key pair.

use crate::catalog::machines::{self, Hardware};
use crate::catalog::regions;
use crate::cluster::{Check, is_word, refuse};
use crate::diagnostic::{Code, did_you_mean};
use crate::spec::{self, DiskType, Form, Located, Reference, SpotStrategy};

#[derive(Debug, Clone, Copy)]
pub struct Disk {
    pub gib: u32,
    pub kind: DiskType,
    pub iops: Option<u32>,
    pub throughput: Option<u32>,
}

#[derive(Debug, Clone)]
pub enum SshKey {
    Existing(Reference),
    Public(String),
}

pub fn types(spec: &spec::Pool, managed: bool, check: &mut Check) -> (Vec<String>, Hardware) {
    check.not_empty(&spec.machine_types, "list at least one, such as `[m6i.large]`");
    check.no_duplicates(spec.machine_types.items());
    check.at_most(&spec.machine_types, if managed { 20 } else { 40 });
    let written = spec.machine_types.items();
    let Some(first) = written.first() else {
        let default = regions::default_instance_type(&check.region);
        return (vec![default.to_owned()], Hardware::of(default));
    };
    let hardware = Hardware::of(first);
    for name in written {
        if !machines::is_known(name) {
            // Suggesting a name is slow, and is wasted once further diagnostics are no longer shown.
            let known = if check.is_flooded() { Vec::new() } else { machines::all() };
            let guess = did_you_mean(name, known.iter().map(String::as_str));
            if !is_type_name(name) {
                let help = guess.unwrap_or_else(|| "write it like `m6i.large`".to_owned());
                check.invalid(&name.span, format!("`{name}` is not an EC2 instance type"), help);
                continue;
            }
            let help = guess.unwrap_or_else(|| "check the spelling; a new type works as it is".to_owned());
            let message = format!("this terrakeel does not know `{name}`");
            check.warn(Code::NotInCatalog, &name.span, message, help);
        }
        if Hardware::of(name) != hardware && is_type_name(first) {
            let message = format!(
                "`{name}` is {}, and `{first}` is {hardware}; one AMI cannot boot both",
                Hardware::of(name)
            );
            check.error(Code::MixedMachineTypes, &name.span, message, "give each kind a pool of its own");
        }
    }
    (written.iter().map(|name| name.value.clone()).collect(), hardware)
}

fn is_type_name(name: &str) -> bool {
    let is_part = |part: &str| is_word(part, "-", 32) && part == part.to_lowercase();
    name.split_once('.').is_some_and(|(family, size)| is_part(family) && is_part(size))
}

pub fn disk(disk: &spec::Disk, smallest: u32, check: &mut Check) -> Disk {
    let kind = disk.r#type.or(DiskType::Gp3);
    let on_this_type = format!("on a {kind} disk");
    let iops = match kind {
        DiskType::Gp2 => {
            check.ineffective(&disk.iops, &on_this_type, "use `type: gp3`");
            None
        }
        DiskType::Gp3 => check.within(&disk.iops, 3000..=80_000),
        DiskType::Io1 | DiskType::Io2 => {
            let at = disk.r#type.span_or(&check.top).clone();
            check.required(&disk.iops, &at, "iops: 2000");
            check.within(&disk.iops, 100..=if kind == DiskType::Io1 { 64_000 } else { 256_000 })
        }
    };
    if kind != DiskType::Gp3 {
        check.ineffective(&disk.throughput, &on_this_type, "use `type: gp3`");
    }
    let gib = check.within(&disk.size, smallest..=16_384).unwrap_or(40);
    let resolved = Disk { gib, kind, iops, throughput: check.within(&disk.throughput, 125..=2000) };
    verify_ratios(resolved, disk, check);
    resolved
}

/// EC2 accepts such a launch template, and then fails every launch.
fn verify_ratios(disk: Disk, written: &spec::Disk, check: &mut Check) {
    const GP3_BASE_IOPS: u32 = 3000;
    const IOPS_PER_MIB: u32 = 4;
    let per_gib = match disk.kind {
        DiskType::Gp2 => return,
        DiskType::Gp3 => 500,
        DiskType::Io1 => 50,
        DiskType::Io2 => 1000,
    };
    if let Some(iops) = written.iops.get().filter(|iops| iops.value > disk.gib.saturating_mul(per_gib)) {
        let message = format!("{} gives at most {per_gib} IOPS for each GiB", disk.kind);
        check.invalid(&iops.span, message, format!("lower it, or set `size: {}`", iops.div_ceil(per_gib)));
    }
    if let Some(throughput) = written.throughput.get()
        && disk.kind == DiskType::Gp3
    {
        let needed = throughput.saturating_mul(IOPS_PER_MIB);
        if needed > disk.iops.unwrap_or(GP3_BASE_IOPS) {
            let message = format!("gp3 needs {IOPS_PER_MIB} IOPS for each MiB/s");
            check.invalid(&throughput.span, message, format!("lower it, or set `iops: {needed}`"));
        }
    }
}

pub fn ssh_key(key: &Located<Reference>, check: &mut Check) -> SshKey {
    let Some(text) = key.literal().map(str::trim) else { return SshKey::Existing(key.value.clone()) };
    if (text.starts_with("ssh-ed25519 ") || text.starts_with("ssh-rsa ")) && !text.contains('\n') {
        return SshKey::Public(text.to_owned());
    }
    let is_name = (1..=255).contains(&text.len()) && text.chars().all(|c| c == ' ' || c.is_ascii_graphic());
    if !is_name
        || text.starts_with(['~', '/', '.', '-'])
        || text.starts_with("ecdsa-")
        || text.contains(" AAAA")
    {
        let help = if text.starts_with(['~', '/', '.']) {
            "on EKS, put the path of the `.pub` file in `sshKeyFile`; on kops, write the line in that file here"
        } else {
            "write the name of an EC2 key pair, or the line in an Ed25519 or RSA `.pub` file; never a private key"
        };
        check.invalid(&key.span, "this is neither a key pair's name nor a public key that EC2 accepts", help);
    }
    SshKey::Existing(Reference::Literal(text.to_owned()))
}

#[derive(Debug, Clone, Copy)]
pub struct Size {
    pub min: u32,
    pub desired: u32,
    pub max: u32,
    /// Whether something other than Terraform scales the pool, so that `desired` is only the initial size.
    pub is_scaled_externally: bool,
}

#[derive(Debug, Clone)]
pub struct Spot {
    pub strategy: SpotStrategy,
    pub on_demand_base: u32,
    pub on_demand_percent: u32,
    pub max_price: Option<String>,
    pub pools: Option<u32>,
}

pub fn size(spec: &spec::Pool, managed: bool, has_autoscaler: bool, check: &mut Check) -> Size {
    let fixed = |count| Size { min: count, desired: count, max: count, is_scaled_externally: false };
    let Some(written) = spec.size.get() else { return fixed(2) };
    let size = match &written.value {
        Form::Short(count) => fixed(*count),
        Form::Long(range) => {
            let min = check.required(&range.min, &written.span, "min: 1");
            let max = check.required(&range.max, &written.span, "max: 5");
            let Some((min, max)) = min.zip(max).map(|(min, max)| (min.value, max.value)) else {
                return fixed(2);
            };
            let is_scaled_externally = min < max && (has_autoscaler || !range.desired.is_written());
            Size { min, desired: range.desired.or(min), max, is_scaled_externally }
        }
    };
    let Size { min, desired, max, .. } = size;
    let mut refuse =
        |message: String, help: &str| check.error(Code::InvalidSize, &written.span, message, help);
    if min > max {
        refuse(format!("min is {min}, which is above the max of {max}"), "lower `min` or raise `max`");
    } else if !(min..=max).contains(&desired) {
        refuse(format!("desired is {desired}, which is outside {min} to {max}"), "move it into the range");
    } else if managed && max == 0 {
        refuse(
            "EKS needs a maximum size of at least one node".to_owned(),
            "write `size: {min: 0, desired: 0, max: 1}`",
        );
    }
    size
}

pub fn spot(spec: &spec::Pool, managed: bool, size: Size, check: &mut Check) -> Option<Spot> {
    let settings = spec.spot.value()?.enabled()?;
    if managed {
        let why = ("on a managed pool, where EKS decides it", "set `managed: false`");
        refuse!(check, settings, why, strategy, on_demand_base, on_demand_percent, max_price);
    }
    if settings.strategy.value() != Some(&SpotStrategy::LowestPrice) {
        check.ineffective(&settings.pools, "with this strategy", "set `strategy: lowest-price`");
    }
    let help = "write dollars an hour, above 0.001 and with no sign, such as `0.05`";
    check.verify(settings.max_price.get(), is_price, "`{}` is not a spot price", help);
    Some(Spot {
        strategy: settings.strategy.or(SpotStrategy::PriceCapacityOptimized),
        on_demand_base: check.within(&settings.on_demand_base, 0..=size.max).unwrap_or(0),
        on_demand_percent: check.within(&settings.on_demand_percent, 0..=100).unwrap_or(0),
        max_price: settings.max_price.value().cloned(),
        pools: check.within(&settings.pools, 1..=20),
    })
}

fn is_price(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_digit() || c == '.')
        && text.parse::<f64>().is_ok_and(|dollars| dollars > 0.001)
}
