//! Region, account, the role to assume, tags and the state bucket.

use std::collections::HashMap;

use super::arn::{self, Arn, Shape};
use crate::catalog::regions::{self, partition};
use crate::cluster::{Check, State, Storage, Tags, state};
use crate::diagnostic::Code;
use crate::spec::{self, Aws, Field, Located, Named};

pub fn region_name(region: &Located<String>, check: &mut Check) -> Option<String> {
    let parts: Vec<&str> = region.split('-').collect();
    let lower_case = |part: &&str| !part.is_empty() && part.chars().all(|c| c.is_ascii_lowercase());
    let is_well_formed = matches!(&parts[..], [words @ .., number]
        if words.len() >= 2 && words.iter().all(lower_case) && number.parse::<u8>().is_ok());
    let known: Vec<&str> = regions::names().collect();
    check.region_of("an AWS", &known, region, is_well_formed, "eu-west-1")
}

/// The account that the spec names, itself or through the role to assume.
pub fn account(aws: &Aws, region: &str, check: &mut Check) -> Option<String> {
    let help = "write its 12 digits, with no hyphens";
    check.verify(aws.account.get(), arn::is_account, "`{}` is not an account id", help);
    let named = aws.account.value().map(String::as_str).filter(|account| arn::is_account(account));
    let role = aws.assume_role.get().filter(|role| is_arn(role, arn::ROLE, region, named, check));
    named.or(role.and_then(|role| Arn::parse(role)).map(|role| role.account)).map(str::to_owned)
}

/// For an ARN that is needed before Terraform runs, and so cannot be an expression. Reports one that does not fit.
fn is_arn(
    text: &Located<String>,
    shape: Shape,
    region: &str,
    account: Option<&str>,
    check: &mut Check,
) -> bool {
    let Err((message, help)) = shape.verify(text, region, account) else { return true };
    check.invalid(&text.span, message, help.trim_end_matches(", or as `{terraform: EXPRESSION}`"));
    false
}

pub fn tags(field: &Field<Named<String>>, check: &mut Check) -> Tags {
    // AWS allows 50, and terrakeel and the platform add some of their own.
    check.at_most(field, 40);
    let mut keys = HashMap::new();
    for (key, value) in field.items() {
        let lower = key.to_lowercase();
        if let Some(first) = keys.insert(lower.clone(), key) {
            let message = format!("IAM treats `{first}` and `{key}` as one tag, and refuses both on a role");
            check.warn(Code::Duplicate, &key.span, message, "keep one of them");
        }
        if lower.starts_with("kubernetes.io/cluster/") {
            let message =
                "this tag would be on several of a node's security groups, and only one may have it";
            check.invalid(&key.span, message, "remove it; terrakeel sets it on the right group");
        } else if let Some(prefix) =
            ["aws:", "terrakeel/"].into_iter().find(|prefix| lower.starts_with(prefix))
        {
            let message = format!("tags that start with `{prefix}` are reserved");
            check.invalid(&key.span, message, "use another key");
        }
        for (text, lengths) in [(key, 1..=128), (value, 0..=256)] {
            if !lengths.contains(&text.chars().count()) {
                let help = "a key has 1 to 128 characters, and a value at most 256";
                check.invalid(&text.span, "AWS does not accept a tag of this length", help);
            } else if let Some(invalid) =
                text.chars().find(|c| !c.is_alphanumeric() && !" _.:/=+-@".contains(*c))
            {
                let help = "use letters, digits, spaces and _ . : / = + - @";
                let message = format!("IAM and EKS refuse {invalid:?} in a tag");
                check.warn(Code::InvalidValue, &text.span, message, help);
            }
        }
    }
    field.to_map()
}

pub fn state(field: &Field<spec::State>, aws: &Aws, cluster_region: &str, check: &mut Check) -> State {
    let of_bucket = |written: &Located<String>, check: &mut Check| {
        let region = region_name(written, check)?;
        if !cluster_region.is_empty() && partition(&region) != partition(cluster_region) {
            let message = format!(
                "{region} and {cluster_region} are not in one partition, so no credentials work in both"
            );
            let help = "keep the state in the cluster's partition";
            check.error(Code::ConflictingFields, &written.span, message, help);
        }
        Some(region)
    };
    let mut state = state::resolve(field, Storage::S3, cluster_region, of_bucket, check);
    let (Some(written), Some(bucket)) = (field.value(), &mut state.bucket) else { return state };
    if let Some(role) = written.role.get() {
        is_arn(role, arn::ROLE, cluster_region, None, check);
    } else if state.create {
        // The bucket is then in that role's account, where other credentials have no access to it.
        bucket.role = aws.assume_role.value().cloned();
    }
    if let Some(key) = written.kms_key.get() {
        match Arn::parse(key).map(|arn| arn.region) {
            Some(region) if !region.is_empty() && !bucket.region.is_empty() && region != bucket.region => {
                let message = format!("this key is in {region}, and the bucket is in {}", bucket.region);
                check.invalid(
                    &key.span,
                    message,
                    "name a key in the bucket's region, or correct `state.region`",
                );
            }
            _ => _ = is_arn(key, arn::KEY, &bucket.region, None, check),
        }
    }
    state
}
