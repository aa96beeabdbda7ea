//! The network interfaces of EC2 instance types, and how many pods the VPC CNI fits on them.

const TABLE: &str = include_str!("ec2-interfaces.txt");
/// A prefix is a /28.
const PREFIX_ADDRESSES: u32 = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Interfaces {
    /// On the first network card, which is the one that the VPC CNI uses.
    count: u32,
    addresses_each: u32,
    has_30_vcpus: bool,
    /// The number of Elastic Fabric Adapters. `None` if it is not known.
    pub adapters: Option<u32>,
}

impl Interfaces {
    pub fn of(machine_type: &str) -> Option<Self> {
        let (family, size) = machine_type.split_once('.')?;
        let mut rows =
            TABLE.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(": "));
        let (_, sizes) = rows.find(|(families, _)| families.split(' ').any(|name| name == family))?;
        let entry = sizes.split(' ').find_map(|entry| entry.strip_prefix(size)?.strip_prefix('='))?;
        let (interfaces, adapters) = entry.split_once('/').unwrap_or((entry, "0"));
        let (count, addresses) = interfaces.trim_end_matches('+').split_once('x')?;
        Some(Self {
            count: count.parse().ok()?,
            addresses_each: addresses.parse().ok()?,
            has_30_vcpus: interfaces.ends_with('+'),
            adapters: adapters.parse().ok(),
        })
    }

    /// The pods that get an address, and the two that use the node's. With subnets of their own, pods cannot use the
    /// node's first interface.
    pub fn addressable_pods(self, has_pod_subnets: bool, has_prefixes: bool) -> u32 {
        let slots = self.count.saturating_sub(has_pod_subnets.into()) * self.addresses_each.saturating_sub(1);
        slots * if has_prefixes { PREFIX_ADDRESSES } else { 1 } + 2
    }

    /// The addresses that a node takes from its subnet once it runs a pod: the CNI keeps a spare interface or prefix.
    pub fn addresses_taken(self, has_prefixes: bool) -> u32 {
        if has_prefixes { 1 + 2 * PREFIX_ADDRESSES } else { self.count.min(2) * self.addresses_each }
    }

    /// The most pods that AWS recommends for a node of this size.
    pub fn recommended_pods(self) -> u32 {
        if self.has_30_vcpus { 250 } else { 110 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pods_follow_from_the_interfaces() {
        let pods = |name, has_subnets, has_prefixes| {
            Interfaces::of(name).unwrap().addressable_pods(has_subnets, has_prefixes)
        };
        assert_eq!([pods("m5.large", false, false), pods("m5.large", true, false)], [29, 20]);
        assert_eq!([pods("m5.large", false, true), pods("t3.micro", true, true)], [434, 18]);
        assert_eq!(
            ["m5.large", "p5.48xlarge"].map(|name| Interfaces::of(name).unwrap().adapters),
            [Some(0), Some(32)]
        );
        assert_eq!(Interfaces::of("m5.arge"), None);
    }
}

#[cfg(test)]
mod comparison {
    use super::*;
    use crate::catalog::testing::shared;

    #[test]
    #[ignore = "needs ../shared"]
    fn agrees_with_the_published_pod_limits() {
        let published = shared("instances/aws-instance-types.csv");
        let rows = published.lines().skip(1).map(|line| line.split(',').collect::<Vec<_>>());
        for row in rows.filter(|row| !row[3].ends_with("_mac")) {
            let interfaces = Interfaces::of(row[0]).unwrap();
            assert_eq!(interfaces.addressable_pods(false, false).to_string(), row[8], "{}", row[0]);
            assert_eq!(interfaces.has_30_vcpus, row[1].parse::<u32>().unwrap() >= 30, "{}", row[0]);
        }
    }
}
