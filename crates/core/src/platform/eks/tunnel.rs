//! `api.tunnel`: a jump host that Session Manager connects to, and everything that it needs.

use super::Cluster;
use crate::cluster::{Flow, Peer, Pins, Traffic, names};
use crate::cost::machines::{DISKS, Disk, Machines};
use crate::cost::usage::{self, Count};
use crate::hcl::{Block, Object, code, list};
use crate::platform::aws::CLUSTER_TAG;
use crate::platform::aws::deployer::PolicyBuilder;
use crate::platform::aws::render::firewall::{address, group};
use crate::platform::aws::render::{iam, network};
use crate::render::ignore_changes;
use crate::requirements::flow::flow;
use crate::requirements::{Grant, Purpose, Role, Trust, with_purpose};
use crate::spec::Tier;

/// AWS's document for a session that forwards a port of another host.
pub const DOCUMENT: &str = "AWS-StartPortForwardingSessionToRemoteHost";
/// The name in Terraform of the instance, its group and its role.
const JUMP_HOST: &str = "jump_host";
const MACHINE_TYPE: &str = "t3.micro";
/// The size of the AMI.
const DISK_GIB: u64 = 8;
/// Amazon Linux comes with the agent.
const AMI: &str = "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64";

pub fn instance_name(cluster: &str) -> String {
    names::regional(cluster, JUMP_HOST)
}

impl Cluster {
    /// Where `terrakeel tunnel` listens. Each cluster has its own port, below those that the system hands out.
    pub fn tunnel_port(&self) -> u16 {
        let digest = names::digest(format!("{} {}", self.name, self.region).as_bytes());
        20_000 + digest.bytes().fold(0, |sum, digit| (sum * 3 + u16::from(digit)) % 10_000)
    }

    /// What a kubeconfig has as its `proxy-url`.
    pub fn tunnel_url(&self) -> Option<String> {
        self.api.tunnel.then(|| format!("http://127.0.0.1:{}", self.tunnel_port()))
    }
}

pub(super) fn flows(cluster: &Cluster) -> Vec<Flow> {
    if !cluster.api.tunnel {
        return Vec::new();
    }
    let to_api = ("tunnel", "The tunnel leads to the private endpoint", "terrakeel and kubectl time out");
    let out = ("tunnel", "The jump host calls Session Manager and the API", "no session can be opened");
    vec![
        flow(Peer::JumpHost, Peer::ControlPlane, Traffic::tcp(443), to_api).with_vital(&[]),
        flow(Peer::JumpHost, Peer::ANYWHERE, Traffic::tcp(443), out).with_vital(&[]),
    ]
}

/// `AmazonSSMManagedInstanceCore` would also let it read every parameter in the account.
pub(super) fn role(cluster: &Cluster) -> Option<Role<'static>> {
    let channels = "CreateControlChannel CreateDataChannel OpenControlChannel OpenDataChannel";
    let grant = Grant::new("The agent connects to Session Manager", "ssm", "UpdateInstanceInformation");
    let grants = with_purpose(
        Purpose::new("SSM agent", "no session can be opened"),
        [grant.and("ssmmessages", channels)],
    );
    cluster.api.tunnel.then_some(Role {
        resource_name: JUMP_HOST,
        trust: Trust::JumpHost,
        policies: Vec::new(),
        grants,
    })
}

pub(super) fn machine(cluster: &Cluster) -> Option<Machines> {
    let disk = Disk::new(DISKS, "gp3", DISK_GIB);
    cluster.api.tunnel.then(|| Machines::new(usage::JUMP_HOST, MACHINE_TYPE, Count::ONE, disk))
}

/// `dependencies` give the private subnets their egress. The role is rendered with the others.
pub(super) fn blocks(cluster: &Cluster, pins: &Pins, mut dependencies: Vec<String>) -> Vec<Block> {
    let regional = cluster.network.tier(Tier::Private).filter(|subnet| !subnet.zone.is_local());
    let (Some(subnet), Some(role)) = (regional.min_by_key(|subnet| pins.slot(&subnet.zone)), role(cluster))
    else {
        return Vec::new();
    };
    let subnet_id = if subnet.is_list {
        format!("{}[0]", network::subnet_ids([subnet]))
    } else {
        format!("{}.id", network::subnet_address(subnet))
    };
    dependencies.extend(iam::permissions(&role));
    dependencies.extend(flows(cluster).iter().map(address));
    let instance = Block::resource("aws_instance", JUMP_HOST)
        .about("It holds nothing, and its group admits nobody: its agent calls Session Manager.")
        .set("ami", code(format!("data.aws_ssm_parameter.{JUMP_HOST}.insecure_value")))
        .set("instance_type", MACHINE_TYPE)
        .set("subnet_id", code(subnet_id))
        .set("vpc_security_group_ids", list([code(format!("aws_security_group.{JUMP_HOST}.id"))]))
        .set("associate_public_ip_address", false)
        .set("iam_instance_profile", code(format!("aws_iam_instance_profile.{JUMP_HOST}.name")))
        .set("tags", Object::new().set("Name", instance_name(&cluster.name)))
        .nest(
            Block::new("metadata_options")
                .set("http_tokens", "required")
                .set("http_put_response_hop_limit", 1),
        )
        .nest(Block::new("root_block_device").set("encrypted", true))
        .nest(ignore_changes(
            &["ami"],
            "A newer AMI would replace it during any run. Use `-replace` to update it.",
        ))
        .depends_on(dependencies);
    vec![
        group(cluster, JUMP_HOST, "Jump host"),
        iam::instance_profile(cluster, JUMP_HOST, None),
        Block::data("aws_ssm_parameter", JUMP_HOST).set("name", AMI),
        instance,
    ]
}

pub(super) fn add_permissions(policy: &mut PolicyBuilder) {
    if !policy.stack.has("aws_instance") {
        return;
    }
    let (reason, name) = ("Opens the tunnel", &policy.cluster.name);
    let start = |arn| Grant::new(reason, "ssm", "StartSession").on([arn]);
    let on_instance = start(policy.arn("ec2", "instance/*"))
        .when(&format!("ssm:resourceTag/{CLUSTER_TAG}"), name)
        .when("ssm:resourceTag/Name", &instance_name(name));
    let document =
        format!("arn:{}:ssm:{}::document/{DOCUMENT}", policy.cluster.partition(), policy.cluster.region);
    let of_own = Grant::new("Resumes and ends its own sessions", "ssm", "ResumeSession TerminateSession")
        .on([policy.arn("ssm", "session/*")])
        .when_matches("StringLike", "ssm:resourceTag/aws:ssmmessages:session-id", &["${aws:userid}*"]);
    for grant in [on_instance, start(document), Grant::new(reason, "ssmmessages", "OpenDataChannel"), of_own]
    {
        policy.read(grant);
    }
}
