//! The output folder's README: what is here, and how to do without terrakeel what it does.

use super::Root;
use super::firewall;
use super::kubernetes::AWS_AUTH;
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
        format!(
            "### Remove\n\nFirst delete Ingresses and Services of type LoadBalancer: their load balancers are not Terraform's.\n\n{}",
            shell(&remove(cluster, roots))
        ),
    ];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

fn diagram(cluster: &Cluster) -> String {
    let api = &cluster.api;
    let ranges: Vec<String> = api.public_ranges.iter().map(ToString::to_string).collect();
    let clients = if ranges.is_empty() { "private network".to_owned() } else { ranges.join("<br>") };
    let vpc = match &cluster.network.vpc {
        Vpc::New { range, nat } => format!("VPC {range}, NAT {nat}"),
        Vpc::Existing(_) => "Existing VPC".to_owned(),
    };
    let mut lines = vec![
        "flowchart LR".to_owned(),
        format!("  clients([\"{clients}\"]) -- 443 --> api[\"EKS control plane\"]"),
        format!("  subgraph vpc [\"{vpc}\"]"),
    ];
    for tier in [Tier::Public, Tier::Private] {
        let pools: Vec<String> =
            cluster.pools.iter().filter(|pool| pool.tier == tier).map(pool_box).collect();
        if !pools.is_empty() {
            lines.push(format!("    subgraph {tier} [\"{tier} subnets\"]\n{}\n    end", pools.join("\n")));
        }
    }
    lines.push("  end".to_owned());
    lines.extend(cluster.pools.iter().map(|pool| format!("  api <--> {}", pool.stem)));
    format!("```mermaid\n{}\n```\n", lines.join("\n"))
}

fn pool_box(pool: &Pool) -> String {
    let (min, max) = (pool.size.min, pool.size.max);
    let size = if min == max { min.to_string() } else { format!("{min} to {max}") };
    let spot = if pool.spot.is_some() { ", spot" } else { "" };
    format!("      {}[\"{}<br>{size} of {}{spot}\"]", pool.stem, pool.name, pool.machine_types.join(", "))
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
                if cluster.control_plane.authentication.uses_config_map()
                    && cluster.pools.iter().any(|pool| pool.managed) =>
            {
                let import = format!("tofu -chdir={root} import {AWS_AUTH} kube-system/aws-auth");
                commands.extend([
                    init,
                    "# EKS made aws-auth with the first managed pool.".to_owned(),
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
    let mut going_with_the_cluster: Vec<String> =
        cluster.namespaces().into_iter().map(namespace_address).collect();
    going_with_the_cluster
        .extend(cluster.control_plane.authentication.uses_config_map().then(|| AWS_AUTH.to_owned()));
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
    format!("\n{}", caveats.concat())
}
