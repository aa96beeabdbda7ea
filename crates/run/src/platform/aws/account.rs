//! Whether the credentials, the spec and the state are all about one cluster.
//!
//! With credentials for another account, Terraform finds nothing, drops it all from the state, and reports
//! success while everything keeps running. With a spec for another region, it changes the cluster in the state.

use terrakeel_clients::aws::Caller;
use terrakeel_clients::terraform::{State, StateResource};
use terrakeel_core::cluster::Cluster;
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::platform::aws::{Arn, Base, CLUSTER_TAG};
use terrakeel_core::platform::eks::render::CLUSTER;
use terrakeel_core::platform::kops::render::MANIFESTS;
use terrakeel_core::spec::Platform;

use crate::output::OutputDirectory;

const ALWAYS_OURS: [(&str, &str); 3] =
    [("aws_eks_cluster", "main"), ("aws_vpc", "main"), ("aws_security_group", "control_plane")];

pub fn verify_caller(caller: &Caller, cluster: &Base, output: &OutputDirectory) -> Result<()> {
    for account in [cluster.account.as_deref(), output.lock.account()].into_iter().flatten() {
        verify(caller, account)?;
    }
    Ok(())
}

/// The state's key has only the cluster's name, so a shared bucket may hold another cluster's state under it.
pub fn verify_state(cluster: &Cluster, caller: &Caller, state: &State) -> Result<()> {
    let always_ours = |resource: &&StateResource| ALWAYS_OURS.contains(&(&resource.kind, &resource.name));
    let mut evidence: Vec<&StateResource> = state.resources().filter(always_ours).collect();
    if evidence.is_empty() {
        // What a failed `up` or `down` leaves. The user's own resources may be elsewhere, so one match will do.
        let tagged = state.resources().filter(|it| cluster_tag(it).is_some() && region_of(it).is_some());
        evidence.extend(tagged.max_by_key(|resource| region_of(resource) == cluster.region()));
    }
    for resource in evidence {
        if let Some(arn) = arn_of(resource).filter(|arn| !arn.account.is_empty()) {
            verify(caller, arn.account)?;
        }
        verify_same("region", region_of(resource), cluster.region())?;
        verify_same("cluster", cluster_tag(resource), Some(cluster.name()))?;
    }
    let platform = if state.resources().any(|resource| resource.address == CLUSTER) {
        Platform::Eks
    } else if !state.output(MANIFESTS).is_null() {
        Platform::Kops
    } else {
        return Ok(());
    };
    verify_same("platform", Some(&platform.to_string()), Some(&cluster.platform().to_string()))
}

fn arn_of(resource: &StateResource) -> Option<Arn<'_>> {
    Arn::parse(resource.attributes["arn"].as_str()?)
}

/// `None` for a global resource, such as a role.
fn region_of(resource: &StateResource) -> Option<&str> {
    let in_arn = arn_of(resource).map(|arn| arn.region).filter(|region| !region.is_empty());
    in_arn.or(resource.attributes["region"].as_str())
}

fn cluster_tag(resource: &StateResource) -> Option<&str> {
    resource.attributes["tags_all"][CLUSTER_TAG].as_str()
}

fn verify_same(what: &str, in_state: Option<&str>, in_spec: Option<&str>) -> Result<()> {
    match (in_state, in_spec) {
        (Some(in_state), Some(in_spec)) if in_state != in_spec => {
            let message =
                format!("the state of infra/ belongs to {what} {in_state}, and the spec says {in_spec}");
            let help = "clusters that share a state bucket need different names: for a new cluster, choose another \
                        `name` or `state.bucket`; for the one in the state, correct the spec";
            Err(Diagnostic::error(Code::StateMismatch, message, help).into())
        }
        _ => Ok(()),
    }
}

pub fn verify(caller: &Caller, account: &str) -> Result<()> {
    if caller.account == account {
        return Ok(());
    }
    let message =
        format!("the cluster is in account {account}, and these credentials are for {}", caller.account);
    let help = format!(
        "you are {}; set AWS_PROFILE, or the keys, to account {account}, or name a role there in `aws.assumeRole`",
        caller.arn
    );
    Err(Diagnostic::error(Code::WrongAccount, message, help).into())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{cluster, state};

    fn tagged(region: &str, name: &str) -> Value {
        json!({"arn": format!("arn:aws:ec2:{region}:123456789012:a/b"), "tags_all": {CLUSTER_TAG: name}})
    }

    fn refusal(platform: &str, resources: &[(&str, Value)]) -> Option<String> {
        let version = if platform == "eks" { "1.36" } else { "1.36.4" };
        let spec = format!("name: shop\nplatform: {platform}\nregion: eu-west-1\nkubernetes: '{version}'");
        let caller = Caller { account: "123456789012".to_owned(), arn: String::new() };
        let errors = verify_state(&cluster(&spec), &caller, &state(resources)).err()?;
        errors.into_iter().next().map(|error| error.message)
    }

    #[test]
    fn the_state_of_another_region_name_or_platform_is_refused() {
        assert_eq!(refusal("eks", &[(CLUSTER, tagged("eu-west-1", "shop"))]), None);
        for (platform, resource, words) in [
            ("eks", (CLUSTER, tagged("us-east-1", "shop")), "region us-east-1, and the spec says eu-west-1"),
            ("eks", ("aws_vpc.main", tagged("eu-west-1", "blog")), "cluster blog"),
            ("eks", ("aws_subnet.public_a", tagged("us-east-1", "shop")), "region us-east-1"),
            ("kops", (CLUSTER, tagged("eu-west-1", "shop")), "platform eks"),
        ] {
            assert!(refusal(platform, &[resource]).is_some_and(|message| message.contains(words)), "{words}");
        }
    }

    #[test]
    fn a_resource_of_the_users_may_be_in_another_region() {
        let certificate = ("aws_acm_certificate.cdn", tagged("us-east-1", "shop"));
        for own in [CLUSTER, "aws_subnet.public_a"] {
            assert_eq!(refusal("eks", &[certificate.clone(), (own, tagged("eu-west-1", "shop"))]), None);
        }
    }
}
