//! Nodes on EC2 that do not require IMDSv2.

use crate::audit::aws::modules;
use crate::audit::{Check, Findings, Fix, InUp, Inventory, Resource, Tracer, value};
use crate::diagnostic::{Code, Severity};
use crate::hcl::{Object, code};

pub const CHECK: Check = Check {
    code: Code::Imdsv1,
    description: "Instance metadata can be read without a session token.",
    remedy: "Set `http_tokens = \"required\"` in the launch template's `metadata_options`. In a spec, \
             remove `metadataTokens: optional` from the pool.",
    severity: Severity::Warning,
    in_up: InUp::Warns,
    find,
};

fn find(inventory: &Inventory, findings: &mut Findings) {
    let of_eks = inventory.eks.iter().flat_map(|cluster| &cluster.node_groups).map(|nodes| (nodes, true));
    for (nodes, is_eks) in of_eks.chain(inventory.self_built_nodes().map(|nodes| (nodes, false))) {
        // AL2023, the default for managed node groups, requires IMDSv2 by default.
        let is_al2023 = !nodes.is_self_managed()
            && nodes.resource.text("ami_type").is_none_or(|ami| ami.starts_with("AL2023"));
        for template in nodes.template.managed() {
            let problem = match template.text("metadata_options.0.http_tokens") {
                Some("optional") => "instance metadata answers IMDSv1",
                None if !is_eks => {
                    findings.add_unknown(format!("whether the AMI of {} requires IMDSv2", template.block()));
                    continue;
                }
                None if !is_al2023 => "nothing requires IMDSv2, so the AMI's default applies",
                _ => continue,
            };
            let message = format!(
                "{problem}\nWith IMDSv1, one forged request from a pod leaks the node's credentials."
            );
            findings.add(&template.address, message, fix(&inventory.tracer, template));
        }
    }
}

fn fix(tracer: &Tracer, template: &Resource) -> Fix {
    let hops = value::integer(template.get("metadata_options.0.http_put_response_hop_limit"));
    let hops = hops.filter(|hops| *hops > 0).map(|hops| code(hops.to_string()));
    let options =
        Object::new().set("http_tokens", "required").set_some("http_put_response_hop_limit", hops.clone());
    modules::set(tracer, template, "", &[("metadata_options", options.into())]).unwrap_or_else(|| {
        let hop_limit =
            hops.map(|hops| format!("http_put_response_hop_limit = {hops}\n")).unwrap_or_default();
        Fix::set(
            &template.address,
            &format!("metadata_options {{\nhttp_tokens = \"required\"\n{hop_limit}}}"),
        )
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::audit::testing::*;

    #[test]
    fn without_a_setting_the_ami_type_decides() {
        for (tokens, ami_type, expected) in [
            ("required", "AL2_x86_64", 0),
            ("optional", "AL2023_x86_64_STANDARD", 1),
            (COMPUTED, "AL2_x86_64", 1),
            (COMPUTED, "AL2023_x86_64_STANDARD", 0),
        ] {
            let plan = eks(json!({
                "aws_launch_template.nodes": { "metadata_options": [{ "http_tokens": tokens }] },
                "aws_eks_node_group.main": { "ami_type": ami_type },
            }));
            assert_eq!(audit_plan(&CHECK, &plan).findings.len(), expected, "{tokens} on {ami_type}");
        }
    }

    #[test]
    fn the_fix_keeps_the_hop_limit() {
        let options = json!([{ "http_tokens": "optional", "http_put_response_hop_limit": 2 }]);
        let report = audit_state(
            &CHECK,
            &eks(json!({ "aws_launch_template.nodes": { "metadata_options": options } })),
        );
        assert_eq!(findings(&report), ["Warning aws_launch_template.nodes"]);
        assert!(report.findings[0].fix.hcl.contains("http_put_response_hop_limit = 2"));
    }
}
