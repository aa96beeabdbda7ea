//! Terraform addresses and AWS names. They come from the user's names and never from positions.
//!
//! Changing anything here renames users' resources.

use std::fmt::Write;

use sha2::{Digest, Sha256};

const HASH_BYTES: usize = 4;

/// A Terraform identifier in snake case.
pub fn identifier(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let joined = words.collect::<Vec<_>>().join("_").to_lowercase();
    if joined.starts_with(|c: char| c.is_ascii_alphabetic()) { joined } else { format!("_{joined}") }
}

/// The AWS name of a regional resource. The length limit is that of launch templates.
pub fn regional(cluster: &str, resource_name: &str) -> String {
    shorten(&format!("{cluster}-{}", resource_name.replace('_', "-")), 125)
}

/// EC2 refuses a security group whose name starts with `sg-`.
pub fn security_group(cluster: &str, resource_name: &str) -> String {
    let name = regional(cluster, resource_name);
    if name.to_lowercase().starts_with("sg-") { format!("cluster-{name}") } else { name }
}

/// Truncates a name to `limit`. The hash distinguishes names that differ only in the truncated part.
pub fn shorten(name: &str, limit: usize) -> String {
    if name.len() <= limit {
        return name.to_owned();
    }
    let kept: String = name.chars().take(limit - 2 * HASH_BYTES - 1).collect();
    format!("{}-{}", kept.trim_end_matches(['-', '.']), &digest(name.as_bytes())[..2 * HASH_BYTES])
}

/// SHA-256, in hexadecimal.
pub fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_ends_in_the_start_of_its_sha256() {
        // printf abcdefghijklmnopqrstuvwxyz | sha256sum
        assert_eq!(shorten("abcdefghijklmnopqrstuvwxyz", 20), "abcdefghijk-71c480df");
        assert_eq!(shorten("abcdefghijklmnopqrstuvwxyz", 26), "abcdefghijklmnopqrstuvwxyz");
    }

    #[test]
    fn identifiers_are_valid_whatever_the_text() {
        assert_eq!(identifier("Team-A.b@c"), "team_a_b_c");
        assert_eq!(identifier("10.0.0.0/16"), "_10_0_0_0_16");
    }
}
