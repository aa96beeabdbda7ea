//! The parts of the README's diagram that EKS and kops share.

use crate::cluster::Peer;
use crate::platform::aws::{Instances, Network, Vpc};
use crate::spec::Tier;

/// A box in the diagram where pods run.
pub struct Place {
    pub id: String,
    pub tier: Tier,
    pub text: String,
}

impl Place {
    pub fn of_pool(id: &str, name: &str, machines: &str, pool: &Instances) -> Self {
        let spot = if pool.spot.is_some() { ", spot" } else { "" };
        Self { id: id.to_owned(), tier: pool.tier, text: format!("{name}<br>{machines}{spot}") }
    }
}

/// Such as `1 to 3 of m6i.large`.
pub fn machines(min: u32, max: u32, pool: &Instances) -> String {
    let size = if min == max { min.to_string() } else { format!("{min} to {max}") };
    format!("{size} of {}", pool.machine_types.join(", "))
}

/// The diagram's lines for a VPC: `first`, and then the places in their subnets.
pub fn vpc_box(network: &Network, first: Option<String>, places: &[Place]) -> Vec<String> {
    let title = match &network.vpc {
        Vpc::New { cidr, .. } if network.is_isolated => format!("VPC {cidr}, endpoints only"),
        Vpc::New { cidr, nat } => format!("VPC {cidr}, NAT {nat}"),
        Vpc::Existing(_) | Vpc::Around(_) => "Existing VPC".to_owned(),
    };
    let mut lines = vec![format!("  subgraph vpc [\"{title}\"]")];
    lines.extend(first);
    for tier in [Tier::Public, Tier::Private] {
        let here = places.iter().filter(|place| place.tier == tier);
        let boxes: Vec<String> =
            here.map(|Place { id, text, .. }| format!("      {id}[\"{text}\"]")).collect();
        if !boxes.is_empty() {
            lines.push(format!("    subgraph {tier} [\"{tier} subnets\"]\n{}\n    end", boxes.join("\n")));
        }
    }
    lines.push("  end".to_owned());
    lines
}

/// Clients in `cidrs`, or else those of `nearby`, call `api`; `lines` follow.
pub fn flowchart(cidrs: &[Peer], nearby: &str, api: &str, lines: &[String]) -> String {
    let cidrs: Vec<String> = cidrs.iter().map(Peer::in_diagram).collect();
    let clients = if cidrs.is_empty() { nearby.to_owned() } else { cidrs.join("<br>") };
    format!(
        "```mermaid\nflowchart LR\n  clients([\"{clients}\"]) -- 443 --> {api}\n{}\n```\n",
        lines.join("\n")
    )
}
