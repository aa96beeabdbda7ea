//! The output folder's README: what is here, and how to do without terrakeel what it does.

use super::firewall;
use super::kubernetes::AWS_AUTH;
use super::{CLUSTER, Root};
use crate::catalog::addons::Kind;
use crate::cluster::aws::Vpc;
use crate::cluster::eks::{Cluster, Pool};
use crate::render::rbac::namespace_address;
use crate::render::readme::{apply, contents, create_state, flows_to_open, shell};
use crate::spec::Tier;

pub fn readme(cluster: &Cluster, roots: &[Root]) -> String {
    let (name, region, kubernetes) = (&cluster.name, &cluster.region, cluster.kubernetes);
    let sections = [
        format!(
            "# {name}\n\n\
             Kubernetes {kubernetes} on EKS in {region}, as plain Terraform. terrakeel wrote this folder, and it is\n\
             yours: commit it, add files, edit these. `terrakeel render` merges your edits with changes to the spec.\n"
        ),
        diagram(cluster),
        contents(roots, "Network, IAM, control plane and pools"),
        flows_to_open(&firewall::left_to_the_user(cluster)),
        "## Without terrakeel\n\nRun these here, with OpenTofu and the AWS CLI. For Terraform, write `terraform` for `tofu`.\n".to_owned(),
        format!("### Create\n\n{}", shell(&create(cluster, roots))),
        format!("### Connect\n\n{}", shell(&[format!("aws eks update-kubeconfig --name {name} --region {region}"), "kubectl get nodes".to_owned()])),
        format!("### Change\n\n{}{}", shell(&cluster_roots(roots).flat_map(apply).collect::<Vec<_>>()), caveats(cluster)),
        format!("### Upgrade\n\n{UPGRADE}\n{}", shell(&upgrade(cluster, roots))),
        format!(
            "### Remove\n\nFirst delete Ingresses and Services of type LoadBalancer: their load balancers are not Terraform's.\n\n{}",
            shell(&remove(cluster, roots))
        ),
    ];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

const UPGRADE: &str = "\
Go up one minor version at a time. Raise the defaults in `infra/variables.tf`, and any image or add-on version that
the files name. Replace every node before you go on to the next version.
";

fn upgrade(cluster: &Cluster, roots: &[Root]) -> Vec<String> {
    let mut commands = vec![
        "# The control plane first, since no node may be newer than it.".to_owned(),
        format!("tofu -chdir=infra apply -target {CLUSTER}"),
    ];
    commands.extend(cluster_roots(roots).map(|root| format!("tofu -chdir={root} apply")));
    if !cluster.fargate.is_empty() {
        commands.push("# A pod on Fargate keeps its kubelet until it is made again.".to_owned());
        commands.push(
            "kubectl drain --selector=eks.amazonaws.com/compute-type=fargate --delete-emptydir-data"
                .to_owned(),
        );
    }
    commands
}

fn diagram(cluster: &Cluster) -> String {
    let api = &cluster.api;
    let ranges: Vec<String> = api.public_ranges.iter().map(ToString::to_string).collect();
    let clients = if ranges.is_empty() { "private network".to_owned() } else { ranges.join("<br>") };
    let vpc = match &cluster.network.vpc {
        Vpc::New { range, .. } if cluster.network.is_isolated => format!("VPC {range}, endpoints only"),
        Vpc::New { range, nat } => format!("VPC {range}, NAT {nat}"),
        Vpc::Existing(_) | Vpc::Around(_) => "Existing VPC".to_owned(),
    };
    let mut lines = vec![
        "flowchart LR".to_owned(),
        format!("  clients([\"{clients}\"]) -- 443 --> api[\"EKS control plane\"]"),
        format!("  subgraph vpc [\"{vpc}\"]"),
    ];
    let boxes = boxes(cluster);
    for tier in [Tier::Public, Tier::Private] {
        let here = boxes.iter().filter(|(_, own, _)| *own == tier);
        let pools: Vec<String> = here.map(|(id, _, text)| format!("      {id}[\"{text}\"]")).collect();
        if !pools.is_empty() {
            lines.push(format!("    subgraph {tier} [\"{tier} subnets\"]\n{}\n    end", pools.join("\n")));
        }
    }
    lines.push("  end".to_owned());
    lines.extend(boxes.iter().map(|(id, ..)| format!("  api <--> {id}")));
    format!("```mermaid\n{}\n```\n", lines.join("\n"))
}

/// The places where pods run, each with an id and a text.
fn boxes(cluster: &Cluster) -> Vec<(String, Tier, String)> {
    let pools = cluster.all_pools().map(|pool| (pool.stem.clone(), pool.tier, pool_text(pool)));
    let fargate = cluster.fargate.iter().map(|profile| {
        (format!("fargate_{}", profile.stem), Tier::Private, format!("{}<br>Fargate", profile.name))
    });
    let usual = cluster.network.subnets.iter().map(|subnet| subnet.tier).max().unwrap_or(Tier::Private);
    let auto_mode =
        cluster.auto_mode.as_ref().map(|_| ("auto_mode".to_owned(), usual, "Auto Mode".to_owned()));
    pools.chain(fargate).chain(auto_mode).collect()
}

fn pool_text(pool: &Pool) -> String {
    let (min, max) = (pool.size.min, pool.size.max);
    let size = if min == max { min.to_string() } else { format!("{min} to {max}") };
    let machines = match pool.karpenter {
        Some(_) => "Karpenter".to_owned(),
        None => format!("{size} of {}", pool.machine_types.join(", ")),
    };
    format!("{}<br>{machines}{}", pool.name, if pool.spot.is_some() { ", spot" } else { "" })
}

fn cluster_roots(roots: &[Root]) -> impl DoubleEndedIterator<Item = Root> {
    roots.iter().copied().filter(|root| *root != Root::State)
}

fn create(cluster: &Cluster, roots: &[Root]) -> Vec<String> {
    let mut commands = Vec::new();
    for &root in roots {
        let [init, apply] = apply(root);
        match root {
            Root::State => commands.extend(create_state()),
            Root::Kubernetes
                if cluster.writes_aws_auth()
                    && (cluster.pools.iter().any(|pool| pool.managed) || !cluster.fargate.is_empty()) =>
            {
                let import = format!("tofu -chdir={root} import {AWS_AUTH} kube-system/aws-auth");
                commands.extend([
                    init,
                    format!(
                        "# EKS made aws-auth with the first {}.",
                        if cluster.fargate.is_empty() { "managed pool" } else { "Fargate profile" }
                    ),
                    import,
                    apply,
                ]);
            }
            _ => commands.extend([init, apply]),
        }
    }
    commands
}

fn remove(cluster: &Cluster, roots: &[Root]) -> Vec<String> {
    let (name, region) = (&cluster.name, &cluster.region);
    let mut commands = Vec::new();
    if cluster.control_plane.deletion_protection {
        commands.push(format!(
            "aws eks update-cluster-config --name {name} --region {region} --no-deletion-protection"
        ));
        commands.push(format!("aws eks wait cluster-active --name {name} --region {region}"));
    }
    if cluster.addon(Kind::Karpenter).is_some() {
        commands.push("# Karpenter's nodes are not Terraform's, and only Karpenter ends them.".to_owned());
        commands.push("kubectl delete nodepools,nodeclaims,ec2nodeclasses --all".to_owned());
    }
    let mut going_with_the_cluster: Vec<String> =
        cluster.namespaces().into_iter().map(namespace_address).collect();
    going_with_the_cluster.extend(cluster.writes_aws_auth().then(|| AWS_AUTH.to_owned()));
    if !going_with_the_cluster.is_empty() {
        commands.push(
            "# These go with the cluster. Deleting them first could lock you out, or delete volumes."
                .to_owned(),
        );
        commands.push(format!("tofu -chdir=kubernetes state rm {}", going_with_the_cluster.join(" ")));
    }
    commands.extend(cluster_roots(roots).rev().map(|root| format!("tofu -chdir={root} destroy")));
    commands
}

/// What `terrakeel up` does between applies.
fn caveats(cluster: &Cluster) -> String {
    let mut caveats = vec!["- Before you remove a pool, add its successor and `kubectl drain` its nodes.\n"];
    if cluster.pools.iter().any(|pool| !pool.managed) {
        caveats.push(
            "- A change to a self-managed pool reaches only new nodes. For each old one, run `kubectl drain`, then\n  \
             `aws autoscaling terminate-instance-in-auto-scaling-group --no-should-decrement-desired-capacity --instance-id ID`.\n",
        );
    }
    if cluster.pools.iter().any(|pool| pool.managed && pool.size.scaled_outside) {
        caveats.push("- Before you move a managed pool's range past its current size, resize it with `aws eks update-nodegroup-config`.\n");
    }
    if !cluster.fargate.is_empty() {
        caveats.push(
            "- A changed Fargate profile is replaced, which stops its pods. Add its successor first.\n",
        );
    }
    format!("\n{}", caveats.concat())
}
