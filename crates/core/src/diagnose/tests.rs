//! Each case breaks one thing in a cluster whose facts are otherwise sound, and names the link that must be blamed.
#![expect(
    clippy::semicolon_if_nothing_returned,
    reason = "rustfmt puts braces around the tables' longer closures"
)]

use serde_json::{Value, json};

use super::facts::*;
use super::testing::*;
use super::*;

type Change = fn(&mut Facts);
type Case = (Change, Link, &'static str);

fn only_finding(facts: &Facts) -> Finding {
    let mut findings = diagnose(facts).findings;
    assert_eq!(findings.len(), 1, "{findings:#?}");
    findings.remove(0)
}

fn assert_blamed(base: fn() -> Facts, cases: &[Case]) {
    for (change, link, words) in cases {
        let mut facts = base();
        change(&mut facts);
        let finding = only_finding(&facts);
        let state = finding.links.iter().find(|it| Some(it.link) == finding.first_broken).map(|it| &it.state);
        let is_named = matches!(state, Some(State::Broken { cause, fix, .. }) if cause.contains(words) && !fix.is_empty());
        assert!(
            is_named && finding.first_broken == Some(*link),
            "expected {link:?} with `{words}`: {finding:#?}"
        );
    }
}

#[test]
fn a_healthy_cluster_has_no_finding() {
    let diagnosis = diagnose(&healthy());
    assert!(diagnosis.findings.is_empty() && diagnosis.unchecked.is_empty(), "{diagnosis:#?}");
    assert!(suspects(&healthy()).is_empty());
}

#[test]
fn other_ways_to_set_up_a_node_are_sound_too() {
    let variants: [Change; 7] = [
        |_| {},
        |f| _ = f.isolate(),
        |f| f.aws_auth("arn:aws:iam::1:role/nodes", "system:node:{{EC2PrivateDNSName}}"),
        |f| (f.routes(0)[0].target, f.instance().public_ip) = ("igw-1".into(), "192.0.2.7".parse().ok()),
        |f| (f.eks().has_private_endpoint, f.eks().public_cidrs) = (false, vec!["192.0.2.0/24".into()]),
        |f| {
            f.pool().has_merged_user_data = true;
            f.user_data("");
        },
        |f| f.console("[  OK  ] Finished nodeadm-config.service - EKS Nodeadm Config.\n+ echo Kernel panic"),
    ];
    for change in variants {
        let mut facts = booting();
        change(&mut facts);
        let finding = only_finding(&facts);
        assert!(finding.links.iter().all(|link| link.state == State::Sound), "{finding:#?}");
    }
}

#[test]
fn a_pool_that_cannot_launch() {
    assert_blamed(
        healthy,
        &[
            (
                |f| {
                    f.launch_fails(
                        "We currently do not have sufficient m5.large capacity in the Availability Zone",
                    )
                },
                Link::Launch,
                "no capacity",
            ),
            (
                |f| {
                    f.launch_fails("You have requested more vCPU capacity than your current vCPU limit of 32")
                },
                Link::Launch,
                "quota of vCPUs",
            ),
            (
                |f| {
                    f.launch_fails(
                        "Client.InvalidKMSKey.InvalidState: The KMS key provided is in an incorrect state",
                    )
                },
                Link::Launch,
                "KMS key",
            ),
            (
                |f| f.launch_fails("The image id '[ami-1]' does not exist. Launching EC2 instance failed."),
                Link::Launch,
                "AMI does not exist",
            ),
            (
                |f| f.launch_fails("There are not enough free addresses in subnet 'subnet-a'"),
                Link::Addresses,
                "no free address",
            ),
            (|f| f.launch_fails("Something new"), Link::Launch, "AWS reports a failure"),
            (|f| (f.pool().desired, f.pool().is_launch_suspended) = (2, true), Link::Launch, "suspended"),
            (
                |f| {
                    (f.pool().status, f.pool().issues) =
                        (Some("DEGRADED".into()), vec!["Ec2SecurityGroupNotFound: sg-1".into()])
                },
                Link::Launch,
                "security group",
            ),
            (
                |f| f.eks().issues.push("Ec2SubnetNotFound: subnet-a".into()),
                Link::ControlPlane,
                "EKS reports",
            ),
        ],
    );
}

#[test]
fn an_instance_that_boots_wrongly() {
    assert_blamed(
        booting,
        &[
            (
                |f| set(&mut f.aws().images, "ami-1", Some("al2023-ami-2023.6-x86_64".into())),
                Link::Image,
                "has no kubelet",
            ),
            (
                |f| set(&mut f.aws().images, "ami-1", Some("bottlerocket-aws-k8s-1.36".into())),
                Link::UserData,
                "takes Bottlerocket's TOML",
            ),
            (|f| f.user_data("#!/bin/sh\n/etc/eks/bootstrap.sh shop"), Link::UserData, "takes a NodeConfig"),
            (|f| f.user_data(""), Link::UserData, "lacks the cluster's name"),
            (|f| f.user_data("kind: NodeConfig\nspec: ["), Link::UserData, "not valid YAML"),
            (|f| f.user_data(&NODE_CONFIG.replace("shop", "old")), Link::UserData, "names the cluster old"),
            (|f| f.user_data(&NODE_CONFIG.replace("//api", "//old")), Link::UserData, "API endpoint"),
            (|f| f.user_data(&NODE_CONFIG.replace("QQ", "Qg")), Link::UserData, "certificate authority"),
            (|f| f.user_data(&NODE_CONFIG.replace("cidr", "x")), Link::UserData, "service CIDR"),
            (
                |f| {
                    f.user_data(&format!(
                        "{NODE_CONFIG}  kubelet: {{flags: ['--node-labels=node-role.kubernetes.io/a=b']}}"
                    ))
                },
                Link::UserData,
                "node-role.kubernetes.io/a",
            ),
            (
                |f| {
                    f.console("[\u{1b}[0;1;31mFAILED\u{1b}[0m] Failed to start \u{1b}[0;1;39mnodeadm-co…\u{1b}[0m - EKS Nodeadm Config.")
                },
                Link::Console,
                "nodeadm failed",
            ),
            (|f| f.console("[ 2.1] Kernel panic - not syncing: VFS"), Link::Console, "panicked"),
        ],
    );
}

#[test]
fn an_instance_that_may_not_join() {
    assert_blamed(
        booting,
        &[
            (|f| f.instance().profile = None, Link::Role, "no instance profile"),
            (|f| set(&mut f.aws().profiles, "profile", None), Link::Role, "has no role"),
            (
                |f| f.role(ROLE).trust = trust("Service", "eks.amazonaws.com", "sts:AssumeRole"),
                Link::Role,
                "does not trust ec2",
            ),
            (|f| _ = f.role(ROLE).policies.pop(), Link::Role, "not allowed `ecr:"),
            (
                |f| f.role(ROLE).policies.push(policy("Deny", "ec2:Describe*")),
                Link::Role,
                "denies `ec2:DescribeInstances`",
            ),
            (|f| f.role(ROLE).boundary = Some(policy("Allow", "ec2:*")), Link::Role, "boundary"),
            (|f| set(&mut f.aws().access_entries, ROLE, None), Link::Access, "has no access entry"),
            (
                |f| set(&mut f.aws().access_entries, ROLE, Some("STANDARD".into())),
                Link::Access,
                "type STANDARD",
            ),
            (|f| f.aws_auth("arn:aws:iam::1:role/other", "x"), Link::Access, "is not in aws-auth"),
            (|f| f.aws_auth(ROLE, "system:node:{{EC2PrivateDNSName}}"), Link::Access, "with its path"),
            (|f| f.aws_auth("arn:aws:iam::1:role/nodes", "admin"), Link::Access, "other than a node"),
            (|f| f.aws_auth("'", "x"), Link::Access, "not a YAML list"),
        ],
    );
}

#[test]
fn an_instance_that_cannot_connect() {
    assert_blamed(
        booting,
        &[
            (|f| f.routes(0).clear(), Link::Routes, "no default route"),
            (|f| f.routes(0)[0].is_blackhole = true, Link::Routes, "gone or detached"),
            (|f| f.routes(0)[0].target = "igw-1".into(), Link::Routes, "no public address"),
            (|f| f.routes(1).clear(), Link::Routes, "no route to an internet gateway"),
            (|f| known(&mut f.net().nat_gateways)[0].state = "failed".into(), Link::Routes, "is failed"),
            (|f| _ = f.isolate().remove(2), Link::Routes, "no VPC endpoint for ecr.dkr"),
            (|f| f.isolate()[3].route_tables.clear(), Link::Routes, "no VPC endpoint for s3"),
            (|f| f.eks().has_private_endpoint = false, Link::Routes, "lacks 192.0.2.1"),
            (|f| f.instance().vpc = "vpc-2".into(), Link::Routes, "is in vpc-2"),
            (
                |f| known(&mut f.net().security_groups)[0].egress = vec![all_traffic("10.0.0.0/16")],
                Link::SecurityGroups,
                "egress to the internet",
            ),
            (
                |f| known(&mut f.net().security_groups)[1].ingress[0].ports = (Some(80), Some(80)),
                Link::SecurityGroups,
                "ingress to the control plane",
            ),
            (
                |f| f.isolate()[0].security_groups = vec!["sg-nodes".into()],
                Link::SecurityGroups,
                "VPC endpoint vpce-ec2",
            ),
            (
                |f| {
                    known(&mut f.net().acls)[0].entries.push(AclEntry {
                        number: 1,
                        is_egress: true,
                        allows: false,
                        traffic: all_traffic("0.0.0.0/0"),
                    })
                },
                Link::NetworkAcl,
                "outbound",
            ),
            (|f| _ = known(&mut f.net().acls)[0].entries.pop(), Link::NetworkAcl, "the answers"),
            (|f| known(&mut f.net().vpc).has_dns_support = false, Link::Dns, "DNS resolution"),
            (|f| known(&mut f.net().vpc).has_dns_hostnames = false, Link::Dns, "DNS hostnames"),
            (|f| f.isolate()[1].has_private_dns = false, Link::Dns, "ecr.api has private DNS turned off"),
            (|f| known(&mut f.net().subnets)[0].free_addresses = 0, Link::Addresses, "no free address"),
        ],
    );
}

#[test]
fn a_node_without_a_pod_network() {
    fn pods() -> Value {
        trust("Service", "pods.eks.amazonaws.com", "sts:*")
    }
    fn irsa(subject: &str) -> Value {
        let mut trust = trust("Federated", PROVIDER, "sts:AssumeRoleWithWebIdentity");
        trust["Statement"][0]["Condition"] = json!({ "StringLike": { "oidc.example/id/1:sub": subject } });
        trust
    }
    let base = || {
        let mut facts = healthy();
        facts.not_ready(NO_NETWORK);
        facts
    };
    assert_blamed(
        base,
        &[
            (|f| known(&mut f.eks().addons).clear(), Link::Cni, "no CNI plugin"),
            (
                |f| f.role(ROLE).policies[0] = policy("Allow", "ec2:Describe*"),
                Link::Cni,
                "`ec2:AssignPrivateIpAddresses`",
            ),
            (|f| f.cni_role(true, pods()), Link::Cni, "agent is not installed"),
            (
                |f| f.cni_role(false, irsa("system:serviceaccount:default:*")),
                Link::Cni,
                "does not trust the service account",
            ),
            (
                |f| f.cni_role(false, irsa("system:serviceaccount:kube-system:*")),
                Link::Cni,
                "the role cni is not allowed",
            ),
            (
                |f| {
                    f.cni_role(false, irsa("*"));
                    set(&mut f.aws().oidc_providers, PROVIDER, None);
                },
                Link::Cni,
                "no OIDC provider",
            ),
            (
                |f| {
                    f.cni_role(false, irsa("*"));
                    f.isolate();
                },
                Link::Cni,
                "no VPC endpoint for sts",
            ),
            (
                |f| f.workload("DaemonSet", "aws-node", &waiting("ErrImagePull", "403 Forbidden")),
                Link::Cni,
                "refused by its registry",
            ),
            (|f| f.not_ready("Kubelet stopped posting node status."), Link::Kubelet, "no longer reports"),
        ],
    );
}

#[test]
fn an_addon_that_is_pending() {
    assert_blamed(
        healthy,
        &[
            (
                |f| f.pending("0/2 nodes are available: 2 node(s) had untolerated taint {a: b}."),
                Link::Scheduling,
                "taint",
            ),
            (
                |f| {
                    f.pending("0/2 nodes are available: 1 Insufficient cpu, 1 node(s) had untolerated taint {a: b}.")
                },
                Link::Scheduling,
                "no node has room",
            ),
            (|f| f.pending("0/1 nodes are available: 1 Too many pods."), Link::Scheduling, "limit of pods"),
            (
                |f| {
                    f.pending(
                        "1 node(s) didn't match Pod's node affinity/selector. preemption: 1 Insufficient cpu",
                    )
                },
                Link::Scheduling,
                "node selector",
            ),
            (
                |f| f.pending("pod has unbound immediate PersistentVolumeClaims"),
                Link::Scheduling,
                "PersistentVolumeClaim",
            ),
            (
                |f| {
                    f.pending("no nodes");
                    f.cloud = None;
                    f.kubernetes.nodes = Ok(vec![]);
                },
                Link::Scheduling,
                "no node is Ready",
            ),
        ],
    );
}

#[test]
fn an_addon_that_does_not_start() {
    assert_blamed(
        healthy,
        &[
            (
                |f| {
                    f.workload("Deployment", "a", &waiting("ImagePullBackOff", "Back-off"));
                    f.warn("a", "Failed", "Failed to pull image \"app:1\": not found");
                },
                Link::ImagePull,
                "app:1 does not exist",
            ),
            (
                |f| {
                    f.workload(
                        "Deployment",
                        "a",
                        &waiting("CreateContainerConfigError", "secret \"db\" not found"),
                    )
                },
                Link::PodStart,
                "Secret",
            ),
            (
                |f| {
                    f.workload("Deployment", "a", &waiting("ContainerCreating", ""));
                    f.warn("a", "FailedCreatePodSandBox", "failed to assign an IP address to container");
                },
                Link::PodStart,
                "no address",
            ),
            (|f| f.workload("Deployment", "a", &crashing("OOMKilled")), Link::Container, "out of memory"),
            (|f| f.workload("Deployment", "a", &crashing("Error")), Link::Container, "status 2"),
            (
                |f| f.workload("Deployment", "ebs-csi-controller-sa", &crashing("Error")),
                Link::Role,
                "has no IAM role",
            ),
            (
                |f| {
                    f.workload("DaemonSet", "a", &json!({}));
                    f.kubernetes.pods = Ok(vec![]);
                    f.warn("a", "FailedCreate", "violates PodSecurity");
                },
                Link::PodCreation,
                "Pod Security",
            ),
            (
                |f| {
                    known(&mut f.eks().addons)[0] = Addon {
                        status: "CREATE_FAILED".into(),
                        issues: vec!["ConfigurationConflict: x".into()],
                        ..Addon::default()
                    }
                },
                Link::Installation,
                "conflicts",
            ),
            (
                |f| {
                    f.pending("1 Too many pods");
                    known(&mut f.eks().addons).push(Addon {
                        name: "dns".into(),
                        status: "DEGRADED".into(),
                        issues: vec!["InsufficientNumberOfReplicas: x".into()],
                        role: None,
                    });
                },
                Link::Scheduling,
                "limit of pods",
            ),
            (
                |f| {
                    f.kubernetes.failed_releases.push("web".into());
                    f.warn("web-5d-x", "FailedScheduling", "1 Insufficient memory");
                },
                Link::Scheduling,
                "no node has room",
            ),
        ],
    );
}

#[test]
fn a_node_of_kops() {
    let base = || {
        let mut facts = booting();
        facts.aws().eks = None;
        let tags = [("k8s.io/role/control-plane".to_owned(), "1".to_owned())].into();
        known(&mut facts.aws().instances).push(Instance {
            id: "i-0".into(),
            tags,
            security_groups: vec!["sg-plane".into()],
            ..Instance::default()
        });
        facts
    };
    assert_blamed(
        base,
        &[
            (|_| {}, Link::SecurityGroups, "port 3988"),
            (|f| f.role(ROLE).policies.clear(), Link::Role, "`ec2:DescribeInstanceTypes`"),
            (|f| _ = f.isolate(), Link::Routes, "no default route"),
        ],
    );
}

#[test]
fn a_host_of_kubeadm() {
    fn failing(line: &str) -> Unit {
        Unit { state: "failing".into(), fatal: Some(line.into()), ..Unit::default() }
    }
    let base = || {
        let running = Unit { state: "running".into(), ..Unit::default() };
        let host = Host {
            name: "w1".into(),
            node: "n1".into(),
            failure: None,
            containerd: running.clone(),
            kubelet: running,
        };
        Facts { cloud: None, hosts: Some(Ok(vec![host])), ..healthy() }
    };
    assert!(diagnose(&base()).findings.is_empty());
    assert_blamed(
        base,
        &[
            (|f| f.host().failure = Some("No route to host".into()), Link::Ssh, "cannot inspect"),
            (
                |f| {
                    f.host().kubelet = failing("failed to run Kubelet: running with swap on is not supported")
                },
                Link::Kubelet,
                "swap is on",
            ),
            (
                |f| f.host().kubelet = failing("invalid Node Allocatable configuration"),
                Link::Kubelet,
                "refuses one of its settings",
            ),
            (
                |f| {
                    (f.host().containerd, f.host().kubelet) =
                        (failing("containerd: failed to load TOML"), failing("no runtime"))
                },
                Link::Containerd,
                "configuration is not valid",
            ),
            (|f| f.host().kubelet.state = "stopped".into(), Link::Kubelet, "is stopped"),
            (
                |f| {
                    f.not_ready("Kubelet stopped posting node status.");
                    f.host().kubelet.errors.push("Get \"https://cp:6443\": no route to host".into());
                },
                Link::Kubelet,
                "cannot reach the API server",
            ),
            (|f| f.not_ready(NO_NETWORK), Link::Cni, "no CNI plugin"),
        ],
    );
}

#[test]
fn a_link_that_cannot_be_read_is_unchecked() {
    let cases: [(Change, Link); 17] = [
        (|f| f.aws().images = Details::default(), Link::Image),
        (|f| set(&mut f.aws().images, "ami-1", Some("golden".into())), Link::Image),
        (|f| f.boot().user_data = denied(), Link::UserData),
        (|f| f.user_data("#!/bin/sh\nnodeadm init -c file:///etc/own.yaml"), Link::UserData),
        (|f| _ = f.aws().roles.0.insert(ROLE.into(), denied()), Link::Role),
        (|f| _ = f.aws().access_entries.0.insert(ROLE.into(), denied()), Link::Access),
        (
            |f| (f.eks().authentication, f.kubernetes.mapped_roles) = ("CONFIG_MAP".into(), denied()),
            Link::Access,
        ),
        (|f| f.net().route_tables = denied(), Link::Routes),
        (|f| f.net().nat_gateways = denied(), Link::Routes),
        (|f| f.routes(0)[0].target = "tgw-1".into(), Link::Routes),
        (
            |f| {
                f.routes(0).clear();
                f.user_data(&format!("{NODE_CONFIG}# HTTPS_PROXY"));
            },
            Link::Routes,
        ),
        (|f| f.net().security_groups = denied(), Link::SecurityGroups),
        (|f| f.net().acls = denied(), Link::NetworkAcl),
        (|f| known(&mut f.net().vpc).own_dns_servers.push("10.0.0.9".into()), Link::Dns),
        (|f| f.net().subnets = denied(), Link::Addresses),
        (|f| f.boot().console = Ok(None), Link::Console),
        (|f| f.aws().instances = denied(), Link::Routes),
    ];
    for (change, link) in cases {
        let mut facts = booting();
        change(&mut facts);
        let finding = only_finding(&facts);
        let is_unchecked =
            finding.links.iter().any(|it| it.link == link && matches!(it.state, State::Unchecked { .. }));
        assert!(is_unchecked && finding.first_broken.is_none(), "expected {link:?}: {finding:#?}");
    }
}

#[test]
fn without_the_kubernetes_api_only_a_broken_link_is_a_finding() {
    let mut facts = Facts { kubernetes: Kubernetes::default(), ..booting() };
    let diagnosis = diagnose(&facts);
    assert!(diagnosis.findings.is_empty());
    assert_eq!(diagnosis.unchecked.iter().map(|it| it.what).collect::<Vec<_>>(), ["nodes", "add-ons' pods"]);
    facts.routes(0).clear();
    assert_eq!(only_finding(&facts).first_broken, Some(Link::Routes));
}

#[test]
fn instances_that_were_launched_alike_share_a_finding_and_a_jump_host_gets_none() {
    let mut facts = booting();
    let first = facts.instance().clone();
    for (id, subnet) in [("i-2", "subnet-a"), ("i-3", "subnet-b"), ("i-jump", "subnet-c")] {
        known(&mut facts.aws().instances).push(Instance {
            id: id.into(),
            subnet: subnet.into(),
            ..first.clone()
        });
    }
    facts.pool().instances.extend(["i-2".into(), "i-3".into()]);
    let symptoms: Vec<String> =
        diagnose(&facts).findings.into_iter().map(|finding| finding.symptom).collect();
    assert_eq!(symptoms, ["has i-1, i-2 in subnet-a not joined", "has i-3 in subnet-b not joined"]);
    assert_eq!(suspects(&facts).len(), 2);
}

#[test]
fn a_role_needs_to_describe_the_cluster_only_if_its_node_does() {
    let is_blamed = |user_data: &str| {
        let mut facts = booting();
        facts.role(ROLE).policies.push(policy("Deny", "eks:DescribeCluster"));
        facts.user_data(user_data);
        let links = only_finding(&facts).links;
        links
            .iter()
            .any(|it| matches!(&it.state, State::Broken { cause, .. } if cause.contains("DescribeCluster")))
    };
    assert!(is_blamed("#!/bin/sh\n/etc/eks/bootstrap.sh shop"));
    assert!(!is_blamed(
        "#!/bin/sh\n/etc/eks/bootstrap.sh shop --apiserver-endpoint $URL --b64-cluster-ca $CA"
    ));
    assert!(!is_blamed(NODE_CONFIG));
}

#[test]
fn events_that_cannot_be_read_are_not_taken_for_none() {
    fn without_events() -> Facts {
        let mut facts = healthy();
        facts.kubernetes.events = denied();
        facts
    }
    assert_eq!(diagnose(&without_events()).unchecked[0].what, "events");
    let backs_off: Change = |f| f.workload("Deployment", "a", &waiting("ImagePullBackOff", "Back-off"));
    assert_blamed(without_events, &[(backs_off, Link::ImagePull, "could not be read")]);
}
