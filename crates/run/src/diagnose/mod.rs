//! `diagnose`: gathers the facts from each platform's APIs, and hands them to `terrakeel_core::diagnose`.

mod failure;
mod kubernetes;
mod report;

use std::rc::Rc;

use terrakeel_clients::aws::{Aws, Identity};
use terrakeel_clients::kubernetes::{Endpoint, Kubernetes};
use terrakeel_clients::{Clients, fact};
use terrakeel_core::cluster::Cluster;
use terrakeel_core::diagnose;
use terrakeel_core::diagnose::facts::{Cloud, Fact, Facts, Host};
use terrakeel_core::diagnose::masking::helm_values;
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::platform::eks::render::group_name;
use terrakeel_core::platform::kubeadm::Cluster as KubeadmCluster;
use terrakeel_core::render::Root;

pub use self::failure::Failure;
pub use self::report::Report;
use crate::platform::{eks, gce, kops, kubeadm};
use crate::request::Request;
use crate::{secrets, spec_file};

/// For any EKS cluster. It needs no spec.
pub fn by_name(clients: &dyn Clients, name: &str, identity: &Identity) -> Result<Report> {
    Ok(Report::new(on_eks(&*clients.aws(identity)?, name, None)?, Vec::new(), &[], None))
}

/// `failure` is that of the `up` that has just ended, if there is one.
pub fn from_spec(request: Request, identity: &Identity, failure: Option<&Failure>) -> Result<Report> {
    let secrets = secrets::environment(request.cluster, false).into_iter().map(|(_, value)| value).collect();
    let document = request.output.spec()?.and_then(|spec| spec_file::read_again(&spec));
    let values: Vec<String> = document.iter().flat_map(helm_values).collect();
    let lock = request.output.lock.text();
    let facts = match request.cluster {
        Cluster::Eks(cluster) => {
            let mut facts =
                on_eks(&*eks::connect(request, cluster, identity)?.platform.aws, &cluster.name, failure)?;
            for pool in facts.cloud.iter_mut().flat_map(|cloud| cloud.pools.iter_mut().flatten()) {
                if let Some(own) =
                    cluster.pools.iter().find(|own| !own.managed && group_name(cluster, own) == pool.name)
                {
                    pool.name.clone_from(&own.name);
                }
            }
            facts
        }
        Cluster::Kops(cluster) => {
            let cx = kops::connect(request, cluster, identity)?;
            let api = fact(kops::kubeconfig::sign_in(&cx, identity)).map(|(api, _)| api);
            on_aws(
                &*cx.platform.aws,
                &cluster.name,
                cx.platform.aws.survey(&cluster.name, false)?,
                api,
                failure,
            )
        }
        Cluster::Kubeadm(cluster) => on_kubeadm(&mut kubeadm::connect(request, cluster), failure)?,
    };
    Ok(Report::new(facts, secrets, &values, Some(lock)))
}

fn on_eks(aws: &dyn Aws, name: &str, failure: Option<&Failure>) -> Result<Facts> {
    let live = aws.cluster(name)?.ok_or_else(|| eks::not_found(name, aws.region()))?;
    let api = if live.endpoint.is_empty() {
        Err("the cluster has no endpoint yet".to_owned())
    } else {
        // There may be no spec, so a private API is tried through any jump host that the cluster has.
        let tunnel =
            if live.public_access { None } else { aws.tunnel(name, &live.endpoint, 0).ok().flatten() };
        let proxy = tunnel.filter(|tunnel| tunnel.prepare().is_ok()).map(|tunnel| tunnel.url);
        fact(aws.kubernetes(name, &Endpoint { proxy, ..live.api() }))
    };
    Ok(on_aws(aws, name, aws.survey(name, true)?, api, failure))
}

fn on_aws(
    aws: &dyn Aws,
    name: &str,
    cloud: Cloud,
    api: Fact<Rc<dyn Kubernetes>>,
    failure: Option<&Failure>,
) -> Facts {
    let api = kubernetes::serving(api);
    let mut facts = Facts {
        cluster: name.to_owned(),
        kubernetes: kubernetes::read(&api, failure),
        cloud: Some(cloud),
        hosts: None,
    };
    let suspects = diagnose::suspects(&facts);
    if let Some(cloud) = &mut facts.cloud {
        let mut accounts = Vec::new();
        if cloud.eks.is_some() {
            accounts = kubernetes::service_accounts(&api, &facts.kubernetes, cloud, !suspects.is_empty());
            if !suspects.is_empty() {
                facts.kubernetes.mapped_roles = kubernetes::mapped_roles(&api);
            }
        }
        aws.examine(name, cloud, &suspects, &accounts);
    }
    facts
}

fn on_kubeadm(cx: &mut kubeadm::Context, failure: Option<&Failure>) -> Result<Facts> {
    cx.console.doing("Reading the hosts' journals");
    let mut hosts = unless_interrupted(journals(cx))?;
    let api = kubernetes::serving(unless_interrupted(kubeadm::Api::reach(cx))?.map(|api| api.kubernetes));
    // Without the API there are no nodes either, so their names do not matter.
    let cluster = &cx.platform.cluster;
    let renamed =
        api.as_ref().ok().map(|api| kubeadm::health::with_node_names(&**api, cluster)).transpose()?;
    let names = |cluster: &KubeadmCluster| -> Vec<String> {
        cluster.groups().flat_map(|group| group.nodes.clone()).collect()
    };
    let (own, nodes) = (names(cluster), names(renamed.as_ref().unwrap_or(cluster)));
    for host in hosts.iter_mut().flatten() {
        let index = own.iter().position(|name| *name == host.name);
        host.node.clone_from(index.and_then(|index| nodes.get(index)).unwrap_or(&host.name));
    }
    Ok(Facts {
        cluster: cluster.name.clone(),
        kubernetes: kubernetes::read(&api, failure),
        cloud: None,
        hosts: Some(hosts),
    })
}

fn journals(cx: &mut kubeadm::Context) -> Result<Vec<Host>> {
    let playbook = cx.output.root(Root::Ansible).join("diagnose.yml");
    if !playbook.exists() {
        let message = format!("there is no {}; `terrakeel render` writes it", playbook.display());
        return Err(Diagnostic::error(Code::AnsibleFailed, message, "run `terrakeel render`").into());
    }
    gce::ssh::require(cx)?;
    cx.ansible()?.journals()
}

fn unless_interrupted<T>(result: Result<T>) -> Result<Fact<T>> {
    match result {
        Err(errors) if errors.iter().any(|error| error.code == Code::Interrupted) => Err(errors),
        other => Ok(fact(other)),
    }
}
