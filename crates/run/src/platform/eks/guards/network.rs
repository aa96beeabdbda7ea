//! A running cluster cannot leave its VPC, and its nodes cannot do without their subnets and security groups.
//! Terraform would delete the rules and routes first, and fail only then.

use terrakeel_clients::terraform::{Action, Change, Plan};
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};

use crate::resources::{EksCluster, Network, NetworkUser, planned};

pub fn check(plan: &Plan) -> Result<Diagnostics> {
    let clusters = planned::<EksCluster>(plan)?;
    let Some(cluster) =
        clusters.iter().find(|cluster| cluster.action != Action::Create && !cluster.destroys())
    else {
        return Ok(Diagnostics::default());
    };
    let vpc = &cluster.before.vpc_config.vpc_id;
    let mut removals = planned::<Network>(plan)?;
    removals.retain(|change| change.destroys());

    if let Some(change) = removals.iter().find(|change| change.kind == "aws_vpc" && change.before.id == *vpc)
    {
        let help = "restore `network`; for another VPC or CIDR, create a cluster under another name and move the \
                    workloads to it, or run `terrakeel down` first";
        return Ok(refusal(change, "a cluster cannot leave its VPC", help).into());
    }
    let is_pod_cidr = |change: &&Change| {
        change.kind == "aws_vpc_ipv4_cidr_block_association" && change.has_name_like("pods")
    };
    if let Some(change) = plan.changes.iter().filter(is_pod_cidr).find(|change| change.destroys()) {
        let help = "restore `network.podCidr`; for another, create a cluster under another name and move the workloads";
        return Ok(refusal(change, "the running pods have their addresses in it", help).into());
    }
    let (users, mut found) = (planned::<NetworkUser>(plan)?, Diagnostics::default());
    for change in removals.iter().filter(|change| change.kind != "aws_vpc") {
        if change.replace_paths.iter().any(|path| path == "vpc_id") && change.before.vpc_id == *vpc {
            let help = "restore `network.vpc`; for another VPC, create a cluster under another name and move the \
                        workloads to it, or run `terrakeel down` first";
            return Ok(refusal(change, "a cluster cannot leave its VPC", help).into());
        }
        let help = if change.kind == "aws_subnet" {
            "restore the subnet; to leave it, add a new one, move the pools and the control plane there with one \
             `up`, and remove it with the next"
        } else {
            "restore the group; to leave it, add a new one under another address, and remove this one once nothing \
             uses it"
        };
        // A deletion waits until its users have moved out, so only those that stay count. A replacement does not wait.
        let is_replaced = change.action == Action::Replace;
        let user = users
            .iter()
            .find(|user| runs_in(if is_replaced { &user.before } else { &user.after }, &change.before.id));
        if let Some(user) = user {
            found.push(refusal(change, &format!("{} runs in it", user.address), help));
        }
    }
    Ok(found)
}

/// `id` is a subnet's or a security group's.
fn runs_in(user: &NetworkUser, id: &String) -> bool {
    let lists =
        [&user.vpc_config.subnet_ids, &user.subnet_ids, &user.vpc_zone_identifier, &user.security_groups()];
    !id.is_empty() && (user.subnet_id == *id || lists.iter().any(|ids| ids.contains(id)))
}

fn refusal(change: &Change, reason: &str, help: &str) -> Diagnostic {
    let what = match change.action {
        Action::Replace if !change.replace_paths.is_empty() => {
            format!("replaces {} because of {}", change.address, change.replace_paths.join(", "))
        }
        Action::Replace => format!("replaces {}", change.address),
        _ => format!("deletes {}", change.address),
    };
    Diagnostic::error(Code::ImpossibleChange, format!("the plan {what}, and {reason}"), help)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{change, codes, plan};

    fn cluster(action: Action, subnet_after: &str) -> Change {
        let config = |subnet| json!({ "vpc_config": [{ "vpc_id": "vpc-1", "subnet_ids": [subnet], "security_group_ids": ["sg-1"] }] });
        change("aws_eks_cluster.main", action, config("subnet-1"), config(subnet_after))
    }

    fn removal(address: &str, action: Action, id: &str) -> Change {
        change(address, action, json!({ "id": id, "vpc_id": "vpc-1" }), Value::Null)
    }

    fn refusals(changes: impl IntoIterator<Item = Change>) -> usize {
        let found = codes(&check(&plan(changes)).unwrap());
        assert!(found.iter().all(|code| *code == Code::ImpossibleChange));
        found.len()
    }

    #[test]
    fn a_cluster_that_stays_keeps_its_vpc() {
        for action in [Action::Replace, Action::Delete] {
            let network =
                || [removal("aws_vpc.main", action, "vpc-1"), removal("aws_subnet.a", action, "subnet-1")];
            let under = |cluster: Change| refusals(network().into_iter().chain([cluster]));
            assert_eq!(under(cluster(Action::Update, "subnet-2")), 1);
            assert_eq!(under(cluster(Action::Keep, "subnet-1")), 1);
            assert_eq!(under(cluster(Action::Replace, "subnet-2")), 0);
        }
        let another = removal("aws_vpc.own", Action::Replace, "vpc-2");
        assert_eq!(refusals([another, cluster(Action::Keep, "subnet-1")]), 0);
    }

    #[test]
    fn a_move_between_existing_vpcs_is_one_refusal() {
        let moved = |address, id| Change {
            replace_paths: vec!["vpc_id".to_owned()],
            ..removal(address, Action::Replace, id)
        };
        let groups = [moved("aws_security_group.a", "sg-1"), moved("aws_security_group.b", "sg-2")];
        assert_eq!(refusals(groups.into_iter().chain([cluster(Action::Update, "subnet-2")])), 1);
    }

    #[test]
    fn a_subnet_or_group_in_use_is_not_replaced_and_is_deleted_only_once_it_is_left() {
        let subnet = |action, id| removal("aws_subnet.a", action, id);
        assert_eq!(refusals([subnet(Action::Replace, "subnet-1"), cluster(Action::Update, "subnet-2")]), 1);
        assert_eq!(refusals([subnet(Action::Delete, "subnet-1"), cluster(Action::Keep, "subnet-1")]), 1);
        assert_eq!(refusals([subnet(Action::Delete, "subnet-1"), cluster(Action::Update, "subnet-2")]), 0);
        assert_eq!(refusals([subnet(Action::Replace, "subnet-9"), cluster(Action::Keep, "subnet-1")]), 0);

        let groups = json!({ "vpc_security_group_ids": ["sg-2"] });
        let template = change("aws_launch_template.a", Action::Update, groups, json!({}));
        let group = removal("aws_security_group.nodes", Action::Replace, "sg-2");
        assert_eq!(refusals([group, template, cluster(Action::Keep, "subnet-1")]), 1);
    }
}
