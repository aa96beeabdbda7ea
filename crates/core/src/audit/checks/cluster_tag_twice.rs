//! EKS nodes with more than one security group that has the cluster tag.

use crate::audit::aws::{cluster_tag, modules};
use crate::audit::{Answer, Check, Findings, Fix, InUp, Inventory, Resource, SECURITY_GROUP, Target, Tracer};
use crate::diagnostic::{Code, Severity};
use crate::hcl::code;

pub const CHECK: Check = Check {
    code: Code::ClusterTagTwice,
    description: "Two of a node's security groups have the cluster tag, which breaks load balancers.",
    remedy: "Keep the tag `kubernetes.io/cluster/NAME` on exactly one of the node's security groups, and \
             remove it from the others.",
    severity: Severity::Error,
    in_up: InUp::Blocks,
    find,
};

fn find(Inventory { eks, tracer, .. }: &Inventory, findings: &mut Findings) {
    for cluster in eks {
        let key = cluster_tag(cluster.name);
        for nodes in &cluster.node_groups {
            let mut tagged: Vec<_> =
                nodes.security_groups.certain().filter_map(|group| tagged_by(tracer, group, &key)).collect();
            let possible =
                nodes.security_groups.possible().filter_map(|group| tagged_by(tracer, group, &key));
            if tagged.len() < 2 && possible.count() > 1 {
                findings.add_unknown(format!(
                    "whether {} has two groups with the tag {key}",
                    nodes.resource.address
                ));
            }
            // EKS restores the tag on the cluster security group, and a data source cannot be edited.
            tagged.sort_by_key(|resource| (resource.kind != "aws_eks_cluster", !resource.is_data));
            for extra in tagged.iter().skip(1) {
                let message = format!(
                    "{} has two security groups with the tag {key}\n\
                     Load balancer controllers need exactly one. The other is {}.",
                    nodes.resource.address, tagged[0].address
                );
                let fix = if extra.kind == "aws_ec2_tag" {
                    Fix::delete(extra)
                } else {
                    let argument =
                        if extra.name == "node" { "node_security_group_tags" } else { "security_group_tags" };
                    let fix = modules::merge(tracer, extra, "", argument, (&key, code("null")));
                    fix.unwrap_or_else(|| Fix::set_tag(extra, &key, None))
                };
                findings.add(&extra.address, message, fix);
            }
        }
    }
}

/// The resource that puts the tag on a security group.
fn tagged_by<'d>(tracer: &Tracer<'d>, group: &Target<'d>, key: &str) -> Option<&'d Resource> {
    if let Some(group) = group.resource()
        && (group.kind == "aws_eks_cluster" || (group.kind != "aws_vpc" && group.tag(key).is_some()))
    {
        return Some(group);
    }
    tracer.document.all("aws_ec2_tag").find(|tag| {
        tag.text("key") == Some(key)
            && tracer.follow(tag, "resource_id", SECURITY_GROUP).contains(group) == Answer::Yes
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::audit::testing::*;

    fn in_both_groups(changes: serde_json::Value) -> serde_json::Value {
        with(
            eks(changes),
            json!({ "aws_launch_template.nodes": { "vpc_security_group_ids": ["sg-nodes", "sg-eks"] } }),
        )
    }

    #[test]
    fn the_fix_removes_the_tag_from_the_group_that_eks_did_not_create() {
        let tags = json!({ "kubernetes.io/cluster/demo": "owned", "team": "web" });
        let tagged = json!({ "aws_security_group.nodes": { "tags": tags } });
        assert_eq!(findings(&audit_state(&CHECK, &eks(tagged.clone()))), NONE);
        assert_eq!(findings(&audit_state(&CHECK, &in_both_groups(json!({})))), NONE);

        let report = audit_state(&CHECK, &in_both_groups(tagged));
        assert_eq!(findings(&report), ["Error aws_security_group.nodes"]);
        let fix = &report.findings[0].fix.hcl;
        assert!(fix.contains("team") && !fix.contains("kubernetes.io"), "{fix}");
    }

    #[test]
    fn a_separate_tag_resource_counts() {
        let tag =
            json!({ "aws_ec2_tag.a": { "resource_id": "sg-nodes", "key": "kubernetes.io/cluster/demo" } });
        assert_eq!(findings(&audit_state(&CHECK, &in_both_groups(tag))), ["Error aws_ec2_tag.a"]);
    }
}
