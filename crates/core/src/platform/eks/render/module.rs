//! `terraform.module`: what the provider block would have done, and a README for the caller.

use hcl_edit::Span;
use hcl_edit::structure::Body;

use super::kubernetes::AWS_AUTH;
use crate::hcl::{self, Block, Expr, Object, Setting};
use crate::platform::aws::render::providers;
use crate::platform::eks::Cluster;
use crate::render::readme::{contents, flows_to_open, introduction, join};
use crate::render::{AWS, Files, Module, Root, postcondition};

const TAGS: &str = "local.cluster_tags";

/// The types that have no `tags`. Validating the output fails if one is missing here.
const UNTAGGED: [&str; 12] = [
    "aws_autoscaling_attachment",
    "aws_autoscaling_group",
    "aws_autoscaling_group_tag",
    "aws_cloudwatch_event_target",
    "aws_ec2_tag",
    "aws_eks_access_policy_association",
    "aws_iam_role_policy",
    "aws_iam_role_policy_attachment",
    "aws_route",
    "aws_route_table_association",
    "aws_sqs_queue_policy",
    "aws_vpc_ipv4_cidr_block_association",
];

pub(super) fn convert(files: &mut Files, cluster: &Cluster, roots: &[Root]) {
    let terraform = providers::terraform(cluster, Root::Infra, &[AWS]);
    Module { root: Root::Infra, files }
        .terraform("providers", [terraform].into_iter().chain(checks(cluster)));
    for &root in roots {
        let (directory, mut has_tags) = (format!("{root}/"), false);
        for (path, text) in files.iter_mut() {
            if path.starts_with(&directory) && path.rsplit('.').next() == Some("tf") {
                has_tags |= add_tags(text);
            }
        }
        let tags = Block::new("locals")
            .note("The caller's provider adds its own default tags to these.")
            .set(TAGS.trim_start_matches("local."), cluster.all_tags().iter().collect::<Object>());
        Module { root, files }.terraform("tags", has_tags.then_some(tags));
    }
    files.insert("README.md".to_owned(), readme(cluster, roots));
}

/// The region is written into names, zones and policies.
fn checks(cluster: &Cluster) -> Vec<Block> {
    let check = |kind: &str, attribute: &str, what: &str, wanted: &str| {
        let message = format!("Cluster {} needs an AWS provider for {what} {wanted}.", cluster.name);
        let condition = postcondition(&format!("self.{attribute} == {}", Expr::from(wanted)), message);
        Block::data(kind, "provider")
            .about("tflint-ignore: terraform_unused_declarations")
            .nest(Block::new("lifecycle").nest(condition))
    };
    let mut blocks = vec![check("aws_region", "region", "region", &cluster.region)];
    blocks.extend(cluster.account.iter().map(|id| check("aws_caller_identity", "account_id", "account", id)));
    blocks
}

/// Gives every resource in the file the cluster's tags, and returns whether it has any that takes them.
fn add_tags(file: &mut String) -> bool {
    let Ok(body) = file.parse::<Body>() else { return false };
    let mut edits = Vec::new();
    for block in body.get_blocks("resource") {
        let [kind, name] = &block.labels[..] else { continue };
        if !kind.starts_with("aws_") || UNTAGGED.contains(&kind.as_str()) {
            continue;
        }
        let value = match block.body.get_attribute("tags").and_then(|own| own.value.span()) {
            Some(own) => format!("merge({TAGS}, {})", &file[own]),
            None => TAGS.to_owned(),
        };
        edits.push((format!("{}.{}", kind.as_str(), name.as_str()), format!("tags = {value}")));
    }
    for (resource, text) in &edits {
        if let Some(changed) = (Setting { resource, path: "tags" }).replace(file, text) {
            *file = changed;
        }
    }
    !edits.is_empty()
}

fn readme(cluster: &Cluster, roots: &[Root]) -> String {
    let (name, region, kubernetes) = (&cluster.name, &cluster.region, cluster.kubernetes);
    let mut calls = vec![
        Block::named("provider", "aws").set("region", region),
        Block::named("module", "infra").set("source", format!("./{name}/infra")),
    ];
    if roots.contains(&Root::Kubernetes) {
        let call = Block::named("module", "kubernetes")
            .about("This needs the kubernetes and helm providers for the cluster, so it is best in a second root module.")
            .set("source", format!("./{name}/kubernetes"))
            .set("infra", hcl::code("module.infra"));
        calls.push(call);
    }
    if cluster.writes_aws_auth()
        && (cluster.pools.iter().any(|pool| pool.managed) || !cluster.fargate.is_empty())
    {
        let import = Block::new("import")
            .about("EKS creates aws-auth with the first managed pool or Fargate profile, and only a root module can import.")
            .set("to", hcl::code(format!("module.kubernetes.{AWS_AUTH}")))
            .set("id", "kube-system/aws-auth");
        calls.push(import);
    }
    let (_, left_to_user) = super::firewall::flows(cluster);
    join(vec![
        introduction(name, &format!("Kubernetes {kubernetes} on EKS in {region}, as Terraform modules.")),
        contents(roots, "Network, IAM, control plane and pools"),
        flows_to_open(&left_to_user),
        format!("## Call the modules\n\n```hcl\n{}```\n\n{CAVEATS}", hcl::file(calls)),
    ])
}

const CAVEATS: &str = "\
Terraform drains no node, and asks for no name before it deletes data. terrakeel's guide `guides/modules.md` has the
providers' settings, and lists what you have to do yourself.

- `terrakeel render --pin` pins the AMIs and the add-ons' versions.
- `terrakeel audit plan.json --fail-on outage` fails if a plan would cut workloads off or lose data.
";
