//! Changes that plan cleanly, and that EKS would refuse half-way through the apply.

use terrakeel_clients::terraform::{Action, Change, Plan, has_mark};
use terrakeel_core::catalog::versions::Minor;
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};
use terrakeel_core::platform::eks::render::CLUSTER;
use terrakeel_core::platform::eks::render::versions::POOL_VERSION;

use crate::resources::{Capability, EksAddon, EksCluster, ManagedGroup, Network, PodIdentity, planned};

/// EKS's names for the modes and the spec's, in the one order in which a cluster can take them.
const MODES: [(&str, &str); 3] =
    [("CONFIG_MAP", "configMap"), ("API_AND_CONFIG_MAP", "both"), ("API", "accessEntries")];

const RESTORE_KEY: &str = "restore `eks.secretsEncryption`, or create a new cluster beside this one";

pub fn check(plan: &Plan) -> Result<Diagnostics> {
    let mut found = Diagnostics::default();
    let (clusters, mut is_rollback) = (planned::<EksCluster>(plan)?, false);
    for cluster in clusters.iter().filter(|cluster| cluster.action == Action::Update) {
        let back = downgrade(&cluster.before.version, &cluster.after.version);
        is_rollback |= back.is_some();
        if let Some((from, to)) = back.filter(|(from, to)| to.0 + 1 < from.0) {
            let help = format!("set `kubernetes: \"{from}\"`, or create a new cluster beside this one");
            return Ok(impossible(
                format!("the cluster runs {from}, and cannot go back to {to}: EKS rolls back only one minor version"),
                help,
            )
            .into());
        }
        let mode = |cluster: &EksCluster| {
            MODES.iter().position(|(name, _)| cluster.access_config.authentication_mode == *name)
        };
        if let (Some(from), Some(to)) = (mode(&cluster.before), mode(&cluster.after))
            && (to < from || to > from + 1)
        {
            let next = MODES[if to < from { from } else { from + 1 }].1;
            found.push(impossible(
                format!("EKS cannot change authentication from `{}` to `{}`", MODES[from].1, MODES[to].1),
                format!("it moves one step at a time from `configMap` to `both` to `accessEntries`; set `eks.authentication: {next}`"),
            ));
        }
        // The provider ignores the change, and then deletes the old key if it created that.
        let [old_key, new_key] =
            [&cluster.before, &cluster.after].map(|it| &it.encryption_config.provider.key_arn);
        if !old_key.is_empty() && old_key != new_key {
            found.push(impossible(
                format!("EKS cannot change the key that encrypts the cluster's Secrets, which is {old_key}"),
                RESTORE_KEY.to_owned(),
            ));
        }
    }
    if let Some(refusal) = removal_of_ipv6(plan)? {
        found.push(refusal);
    }
    if let Some(cluster) = clusters.iter().find(|cluster| cluster.action == Action::Replace) {
        found.append(replacement(cluster, plan).into_iter().collect());
        return Ok(found);
    }
    for addon in planned::<EksAddon>(plan)? {
        // The provider would send an empty ARN, which EKS rejects.
        if addon.action == Action::Update
            && !addon.before.service_account_role_arn.is_empty()
            && addon.after.service_account_role_arn.is_empty()
            && addon.after_unknown["service_account_role_arn"] != true
        {
            found.push(impossible(
                format!("Terraform cannot take the IRSA role from {}", addon.address),
                "keep `identity: irsa` for this add-on, or first move it to Pod Identity with \
                 `aws eks update-addon --pod-identity-associations`"
                    .to_owned(),
            ));
        }
    }
    found.append(removals_of_target_roles(plan)?);
    found.append(removals_of_argo_cd_endpoints(plan)?);
    for group in planned::<ManagedGroup>(plan)? {
        if let Some((from, to)) = downgrade(&group.before.version, &group.after.version)
            && !is_rollback
        {
            found.push(impossible(
                format!("{} runs {from}, and a pool cannot go back to {to}", group.address),
                format!("restore its version, or `{POOL_VERSION}`, in infra/"),
            ));
        }
    }
    Ok(found)
}

/// The provider sends no target role, so EKS keeps the old one, which the pods' role may then no longer assume.
fn removals_of_target_roles(plan: &Plan) -> Result<Diagnostics> {
    let mut found = Diagnostics::default();
    for association in planned::<PodIdentity>(plan)? {
        let PodIdentity { cluster_name, association_id, target_role_arn } = &association.before;
        if association.action == Action::Update
            && !target_role_arn.is_empty()
            && association.after.target_role_arn.is_empty()
            && association.after_unknown["target_role_arn"] != true
        {
            found.push(impossible(
                format!("Terraform cannot take the target role from {}", association.address),
                format!(
                    "keep `targetRole: {target_role_arn}`, or first run `aws eks delete-pod-identity-association \
                     --cluster-name {cluster_name} --association-id {association_id}` and then `terrakeel up`; \
                     the pods get no credentials in between"
                ),
            ));
        }
    }
    Ok(found)
}

/// The provider sends no `networkAccess`, so EKS keeps the endpoints, and every plan would show the change again.
fn removals_of_argo_cd_endpoints(plan: &Plan) -> Result<Diagnostics> {
    let is_private = |it: &Capability| !it.configuration.argo_cd.network_access.vpce_ids.is_empty();
    let mut found = Diagnostics::default();
    for change in planned::<Capability>(plan)? {
        if change.action == Action::Update
            && is_private(&change.before)
            && !is_private(&change.after)
            && !has_mark(&change.after_unknown["configuration"][0]["argo_cd"][0]["network_access"])
        {
            let Capability { cluster_name, capability_name, .. } = &change.before;
            found.push(impossible(
                format!("Terraform cannot take the last VPC endpoint from {}", change.address),
                format!(
                    "to keep Argo CD private, list its endpoints under `argocd.endpoints`; to make it public, first run \
                     `aws eks update-capability --cluster-name {cluster_name} --capability-name {capability_name} \
                     --configuration 'argoCd={{networkAccess={{vpceIds=[]}}}}'`"
                ),
            ));
        }
    }
    Ok(found)
}

/// The provider leaves the subnets their IPv6 CIDRs, and EC2 then refuses to remove the VPC's.
fn removal_of_ipv6(plan: &Plan) -> Result<Option<Diagnostic>> {
    let networks = planned::<Network>(plan)?;
    let Some(vpc) = networks.iter().find(|vpc| {
        vpc.action == Action::Update
            && vpc.before.assign_generated_ipv6_cidr_block
            && !vpc.after.assign_generated_ipv6_cidr_block
    }) else {
        return Ok(None);
    };
    let subnet = networks
        .iter()
        .find(|subnet| subnet.before.vpc_id == vpc.before.id && !subnet.before.ipv6_cidr_block.is_empty());
    Ok(subnet.map(|subnet| {
        impossible(
            format!("{} cannot give up its IPv6 CIDR while {} has a part of it", vpc.address, subnet.address),
            "restore `network.ipv6`, or first remove each subnet's with `aws ec2 disassociate-subnet-cidr-block`"
                .to_owned(),
        )
    }))
}

/// The name of the new cluster is the old one's, so Terraform does not know that what is in the cluster goes with it.
/// EKS refuses to delete a cluster that has node groups, and to create a second of the same name.
fn replacement(cluster: &Change, plan: &Plan) -> Option<Diagnostic> {
    let is_in_cluster = |change: &&Change| {
        change.kind.starts_with("aws_eks_") && change.kind != cluster.kind && change.action != Action::Create
    };
    let part = plan.changes.iter().find(is_in_cluster)?;
    // A tainted cluster has no such attribute. `plan` warns of it, and `up` keeps it.
    let cause = cluster.replace_paths.first()?;
    Some(impossible(
        format!("the plan replaces {} because of {cause}, and Terraform cannot do that while it has {}", cluster.address, part.address),
        "undo the change that causes it; for the new setting, create a cluster under another name and move the \
         workloads to it, or run `terrakeel down` first"
            .to_owned(),
    ))
}

/// Terraform cannot even plan the cluster's replacement if something that the old one uses is deleted too.
pub fn explain_cycle(error: Diagnostic) -> Diagnostic {
    let destroys = |address: &str| error.message.contains(&format!("{address} (destroy"));
    if !error.message.starts_with("Cycle:") || !destroys(CLUSTER) {
        return error;
    }
    if destroys("aws_kms_key.secrets") {
        return impossible(
            "EKS cannot stop encrypting the cluster's Secrets".to_owned(),
            RESTORE_KEY.to_owned(),
        );
    }
    impossible(
        format!("the plan would replace {CLUSTER}, and Terraform cannot order that ({})", error.message),
        "undo the change that causes it, or create a new cluster beside this one".to_owned(),
    )
}

fn downgrade(before: &str, after: &str) -> Option<(Minor, Minor)> {
    match (before.parse(), after.parse()) {
        (Ok(from), Ok(to)) if to < from => Some((from, to)),
        _ => None,
    }
}

fn impossible(message: String, help: String) -> Diagnostic {
    Diagnostic::error(Code::ImpossibleChange, message, help)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{change, plan};

    fn is_refused(before: (&str, &str), after: (&str, &str)) -> bool {
        let cluster = |(version, mode)| json!({ "version": version, "access_config": [{ "authentication_mode": mode }] });
        check(&plan([change("aws_eks_cluster.main", Action::Update, cluster(before), cluster(after))]))
            .unwrap()
            .has_errors()
    }

    #[test]
    fn only_a_rollback_takes_versions_back() {
        assert!(!is_refused(("1.35", "API"), ("1.36", "API")));
        assert!(!is_refused(("1.35", "API"), ("1.37", "API")));
        let versions = [json!({ "version": "1.35" }), json!({ "version": "1.34" })];
        for action in [Action::Update, Action::Replace] {
            let [before, after] = versions.clone();
            assert!(
                check(&plan([change("aws_eks_node_group.a", action, before, after)])).unwrap().has_errors()
            );
        }
        assert!(!is_refused(("1.35", "API"), ("1.34", "API")));
        assert!(is_refused(("1.35", "API"), ("1.33", "API")));
    }

    #[test]
    fn a_target_role_can_be_set_and_changed_but_not_removed() {
        let is_refused = |before: Option<&str>, after: Option<&str>| {
            let [before, after] = [before, after].map(|arn| json!({ "target_role_arn": arn }));
            let update = change("aws_eks_pod_identity_association.a", Action::Update, before, after);
            check(&plan([update])).unwrap().has_errors()
        };
        assert!(!is_refused(None, Some("arn:a")) && !is_refused(Some("arn:a"), Some("arn:b")));
        assert!(is_refused(Some("arn:a"), None));
    }

    #[test]
    fn argo_cd_keeps_its_last_endpoint() {
        let is_refused = |before: Value, after: Value| {
            let [before, after] = [before, after]
                .map(|access| json!({ "configuration": [{ "argo_cd": [{ "network_access": access }] }] }));
            check(&plan([change("aws_eks_capability.cd", Action::Update, before, after)]))
                .unwrap()
                .has_errors()
        };
        let through = |id: &str| json!([{ "vpce_ids": [id] }]);
        assert!(
            !is_refused(json!([]), through("vpce-1")) && !is_refused(through("vpce-1"), through("vpce-2"))
        );
        assert!(is_refused(through("vpce-1"), json!([])));
    }

    #[test]
    fn an_addon_keeps_its_irsa_role() {
        let is_refused = |after: &str| {
            let [before, after] = ["arn:a", after].map(|arn| json!({ "service_account_role_arn": arn }));
            check(&plan([change("aws_eks_addon.a", Action::Update, before, after)])).unwrap().has_errors()
        };
        assert!(is_refused("") && !is_refused("arn:b"));
    }

    #[test]
    fn a_vpc_keeps_ipv6_while_a_subnet_has_it() {
        let is_refused = |cidr: &str| {
            let [on, off] =
                [true, false].map(|it| json!({ "id": "vpc-1", "assign_generated_ipv6_cidr_block": it }));
            let subnet = json!({ "vpc_id": "vpc-1", "ipv6_cidr_block": cidr });
            let vpc = change("aws_vpc.main", Action::Update, on, off);
            let kept = change("aws_subnet.a", Action::Keep, subnet.clone(), subnet);
            check(&plan([vpc, kept])).unwrap().has_errors()
        };
        assert!(is_refused("2001:db8::/64") && !is_refused(""));
    }

    #[test]
    fn only_an_empty_cluster_is_replaced() {
        let is_refused = |paths: &[&str], action| {
            let mut cluster = change("aws_eks_cluster.main", Action::Replace, json!({}), json!({}));
            cluster.replace_paths = paths.iter().map(ToString::to_string).collect();
            let addon = change("aws_eks_addon.coredns", action, json!({}), json!({}));
            check(&plan([cluster, addon])).unwrap().has_errors()
        };
        assert!(is_refused(&["role_arn"], Action::Keep) && !is_refused(&["role_arn"], Action::Create));
        assert!(!is_refused(&[], Action::Import), "it is only tainted");
    }

    #[test]
    fn the_key_of_secrets_is_set_only_once() {
        let is_refused = |before: Option<&str>, after: Option<&str>| {
            let cluster = |key| json!({ "encryption_config": [{ "provider": [{ "key_arn": key }] }] });
            let update = change("aws_eks_cluster.main", Action::Update, cluster(before), cluster(after));
            check(&plan([update])).unwrap().has_errors()
        };
        assert!(!is_refused(None, Some("a")) && !is_refused(Some("a"), Some("a")));
        assert!(is_refused(Some("a"), Some("b")) && is_refused(Some("a"), None));
    }

    #[test]
    fn a_cycle_that_replaces_the_cluster_is_an_impossible_change() {
        let explained = |message: &str| explain_cycle(Diagnostic::error(Code::EngineFailed, message, ""));
        let replaced = "Cycle: aws_eks_cluster.main (destroy deposed 1363a214), aws_eks_cluster.main";
        assert_eq!(explained(replaced).code, Code::ImpossibleChange);
        assert_eq!(explained(&format!("{replaced}, aws_kms_key.secrets (destroy)")).help, RESTORE_KEY);
        assert_eq!(explained("Cycle: aws_eks_cluster.main, aws_iam_role.mine").code, Code::EngineFailed);
    }

    #[test]
    fn authentication_moves_one_way_by_one() {
        assert!(!is_refused(("1.35", "CONFIG_MAP"), ("1.35", "API_AND_CONFIG_MAP")));
        assert!(!is_refused(("1.35", "API_AND_CONFIG_MAP"), ("1.35", "API")));
        assert!(is_refused(("1.35", "CONFIG_MAP"), ("1.35", "API")));
        assert!(is_refused(("1.35", "API"), ("1.35", "API_AND_CONFIG_MAP")));
    }
}
