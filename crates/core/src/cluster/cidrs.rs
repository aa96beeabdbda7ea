//! IPv4 CIDR blocks.

use std::net::Ipv4Addr;
use std::ops::RangeInclusive;

use ipnet::Ipv4Net;

use super::check::Check;
use crate::diagnostic::{Code, Span};
use crate::spec::{Field, Located};

pub const ANYWHERE: Ipv4Net = of([0, 0, 0, 0], 0);
const PRIVATE: [Ipv4Net; 4] =
    [of([10, 0, 0, 0], 8), of([172, 16, 0, 0], 12), of([192, 168, 0, 0], 16), of([100, 64, 0, 0], 10)];

/// For constants, so that a prefix length above 32 fails the build.
pub const fn of(address: [u8; 4], prefix_length: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::from_bits(u32::from_be_bytes(address)), prefix_length)
}

pub fn parse(text: &str, at: &Span, check: &mut Check) -> Option<Ipv4Net> {
    let Ok(cidr) = text.parse::<Ipv4Net>() else {
        let help = match text.parse::<Ipv4Addr>() {
            Ok(address) => format!("for this one address, write `{address}/32`"),
            Err(_) => "write it like `10.0.0.0/16`".to_owned(),
        };
        check.error(Code::InvalidRange, at, format!("`{text}` is not an IPv4 CIDR"), help);
        return None;
    };
    if cidr != cidr.trunc() {
        let help =
            format!("write `{}` for the network, or `{}/32` for the one address", cidr.trunc(), cidr.addr());
        check.error(Code::InvalidRange, at, format!("`{text}` has host bits set"), help);
    }
    Some(cidr.trunc())
}

/// As `parse`, for a CIDR that works with only some prefix lengths.
pub fn parse_sized(field: &Field<String>, lengths: RangeInclusive<u8>, check: &mut Check) -> Option<Ipv4Net> {
    let Located { value: text, span: at } = field.get()?;
    let cidr = parse(text, at, check)?;
    if !lengths.contains(&cidr.prefix_len()) {
        let help = format!("use a CIDR from /{} to /{}", lengths.start(), lengths.end());
        check.error(Code::InvalidRange, at, format!("a /{} does not work here", cidr.prefix_len()), help);
    }
    Some(cidr)
}

/// Whether the CIDR is one that the internet does not route.
pub fn is_private(cidr: Ipv4Net) -> bool {
    PRIVATE.iter().any(|private| private.contains(&cidr))
}

pub fn overlap(left: Ipv4Net, right: Ipv4Net) -> bool {
    left.contains(&right) || right.contains(&left)
}
