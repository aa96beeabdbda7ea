//! How the providers of `kubernetes/` reach the cluster.

use crate::addons::infra_output;
use crate::cluster::Pins;
use crate::hcl::{Block, Expr, Object, code, list};
use crate::platform::aws::render::providers;
use crate::platform::eks::Cluster;
use crate::render::{AWS, HELM, KUBERNETES, Provider, Root, secret_values, terraform};

/// The variable that holds the command which prints a token.
pub const TOKEN_COMMAND: &str = "token_command";

/// The command line of the AWS CLI's credential plugin, after `aws`.
pub fn aws_cli_token_arguments(cluster: &str, region: &str) -> Vec<String> {
    ["eks", "get-token", "--cluster-name", cluster, "--region", region, "--output", "json"]
        .map(str::to_owned)
        .to_vec()
}

/// What the providers run for a token, or for a module what its caller passes.
pub fn variable(cluster: &Cluster) -> Block {
    if cluster.is_module {
        let description = "All outputs of the module in infra/";
        return Block::named("variable", "infra").set("description", description).set("type", code("any"));
    }
    let mut arguments = aws_cli_token_arguments(&cluster.name, &cluster.region);
    if let Some(role) = &cluster.assume_role {
        arguments.extend(["--role-arn".to_owned(), role.clone()]);
    }
    Block::named("variable", TOKEN_COMMAND)
        .set(
            "description",
            "Prints a token for the API. terrakeel passes its own, so that it needs no AWS CLI",
        )
        .set("type", code("list(string)"))
        .set("default", list(std::iter::once("aws".to_owned()).chain(arguments)))
}

/// Both providers are always there: removing a provider's last resource still needs the provider.
pub fn blocks(cluster: &Cluster, pins: &Pins) -> Vec<Block> {
    let has_addons = pins.late_addons_in_kubernetes_root;
    let calls_aws = has_addons || secret_values::provider(&cluster.releases).is_some();
    let required: &[Provider] = if calls_aws { &[AWS, HELM, KUBERNETES] } else { &[HELM, KUBERNETES] };
    if cluster.is_module {
        let outputs = Block::new("locals").set("infra", code("var.infra"));
        return vec![providers::terraform(cluster, Root::Kubernetes, required), outputs];
    }
    let connection = [
        ("host", infra_output("endpoint")),
        ("cluster_ca_certificate", code("base64decode(local.infra.certificate_authority)")),
    ];
    let exec = [
        ("api_version", "client.authentication.k8s.io/v1beta1".into()),
        ("command", code(format!("var.{TOKEN_COMMAND}[0]"))),
        ("args", code(format!("slice(var.{TOKEN_COMMAND}, 1, length(var.{TOKEN_COMMAND}))"))),
    ];
    let fill = |block: Block, attributes: &[(&str, Expr)]| {
        attributes.iter().fold(block, |block, (name, value)| block.set(name, value.clone()))
    };
    let mut blocks = vec![
        providers::terraform(cluster, Root::Kubernetes, required),
        terraform::infra_state(cluster),
        Block::new("locals").set("infra", code("data.terraform_remote_state.infra.outputs")),
        fill(Block::named("provider", "kubernetes"), &connection)
            .about("A token lasts 15 minutes, so the provider requests one when it needs it, and no plan stores one.")
            .nest(fill(Block::new("exec"), &exec)),
        Block::named("provider", "helm").set(
            "kubernetes",
            connection.into_iter().collect::<Object>().set("exec", exec.into_iter().collect::<Object>()),
        ),
    ];
    if has_addons {
        blocks.push(providers::aws(cluster, &cluster.region));
    }
    blocks
}
