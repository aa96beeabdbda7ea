//! The flows that several platforms share.

pub(crate) use crate::cluster::flow::{Why, flow};
use crate::cluster::{Flow, Peer, Ports, Traffic};
use crate::hcl::{Expr, code, list};

pub const DNS: [Traffic; 2] = [Traffic::tcp(53), Traffic::Udp(Ports::one(53))];

pub fn to_api_server(port: u16) -> Flow {
    let why = ("kubelet", "Kubelets and pods call the API server", "no node joins");
    flow(Peer::Nodes, Peer::ControlPlane, Traffic::tcp(port), why)
}

pub fn between_pods() -> Flow {
    let why = (
        "pod network",
        "Pods reach DNS and each other across nodes",
        "DNS works only on the nodes that run CoreDNS",
    );
    flow(Peer::Nodes, Peer::Nodes, Traffic::All, why).with_vital(&DNS)
}

pub fn egress(reason: &str) -> Flow {
    let why = ("containerd", reason, "no image can be pulled, and no node becomes Ready");
    flow(Peer::Nodes, Peer::ANYWHERE, Traffic::All, why).with_vital(&[Traffic::tcp(443)])
}

/// An allow-list as a Terraform list of CIDRs, followed by `more`.
pub fn cidr_list(peers: &[Peer], more: Vec<Expr>) -> Expr {
    let mut items = Vec::new();
    for peer in peers {
        match peer {
            Peer::Cidr(cidr) => items.push(cidr.to_string().into()),
            Peer::CidrExpression(one) => items.push(code(one)),
            Peer::CidrList(all) if more.is_empty() => return code(format!("tolist({all})")),
            Peer::CidrList(all) => return code(format!("concat(tolist({all}), {})", list(more))),
            _ => {}
        }
    }
    list(items.into_iter().chain(more))
}
