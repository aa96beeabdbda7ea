//! The flags and admission plugins of the control plane's programs, by version.

use std::ops::RangeInclusive;

use super::versions::Minor;

const TABLE: &str = include_str!("component-flags.txt");
/// The newest version that the table was made from.
pub const NEWEST: Minor = Minor(34);
/// The type of an admission plugin's row.
pub const PLUGIN: &str = "plugin";

#[derive(Debug, Clone)]
pub struct Entry {
    pub name: &'static str,
    /// `bool`, `duration`, `int`, `text` or `plugin`.
    pub kind: &'static str,
    minors: RangeInclusive<u32>,
}

impl Entry {
    /// What the newest version in the table has counts as present in later ones.
    pub fn is_in(&self, version: Minor) -> bool {
        self.minors.contains(&version.min(NEWEST).0)
    }

    pub fn is_removed_in(&self, version: Minor) -> bool {
        version.min(NEWEST).0 > *self.minors.end()
    }
}

pub fn of(program: &str) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (heading, names) in TABLE.lines().filter_map(|line| line.split_once(": ")) {
        if let [owner, kind, first, last] = heading.split(' ').collect::<Vec<_>>()[..]
            && owner == program
            && let (Ok(first), Ok(last)) = (first.parse(), last.parse())
        {
            entries.extend(names.split(' ').map(|name| Entry { name, kind, minors: first..=last }));
        }
    }
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_ends_at_the_newest_version() {
        for program in ["kube-apiserver", "kube-controller-manager", "kube-scheduler"] {
            assert_eq!(of(program).iter().map(|entry| *entry.minors.end()).max(), Some(NEWEST.0));
        }
    }
}
