//! What a run knows of an EKS cluster.

use std::cell::OnceCell;
use std::env;
use std::rc::Rc;

use serde_json::Value;
use terrakeel_clients::aws::{Aws, Caller, Identity, LiveCluster};
use terrakeel_clients::kubernetes::{Endpoint, Kubernetes, NewNodes};
use terrakeel_clients::terraform::Plan;
use terrakeel_clients::tunnel::Tunnel;
use terrakeel_core::catalog::versions::Minor;
use terrakeel_core::cluster::Tags;
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};
use terrakeel_core::platform::eks::Cluster;
use terrakeel_core::platform::eks::Pool;
use terrakeel_core::platform::eks::render::kubernetes::TOKEN_COMMAND;
use terrakeel_core::platform::eks::render::versions::{CONTROL_PLANE_VERSION, POOL_VERSION};

use crate::capacity::Capacity;
use crate::platform::aws::account::verify_caller;
use crate::platform::aws::holders;
use crate::platform::aws::plugin::token_arguments;
use crate::request::Request;
use crate::runner::{self, Platform};

pub type Context<'a> = runner::Context<'a, Eks>;
pub type Locked<'a> = runner::Locked<'a, Eks>;
pub type Outcome = runner::Outcome<Eks>;
pub type Step = runner::Step<Eks>;

pub struct Eks {
    pub cluster: Rc<Cluster>,
    pub aws: Rc<dyn Aws>,
    pub caller: Caller,
    /// The cluster of this name in AWS, whoever created it.
    pub live: Option<LiveCluster>,
    /// The version that the root modules are planned for, until an upgrade reaches its last one.
    pub intermediate_version: Option<Minor>,
    tunnel: OnceCell<Tunnel>,
}

/// Checks the credentials and the account.
pub fn connect<'a>(request: Request<'a>, cluster: &Cluster, identity: &Identity) -> Result<Context<'a>> {
    let aws = request.clients.aws(identity)?;
    let caller = aws.caller()?;
    verify_caller(&caller, cluster, &request.output)?;
    let (live, cluster) = (aws.cluster(&cluster.name)?, Rc::new(cluster.clone()));
    Ok(Context::new(
        request,
        Eks { cluster, aws, caller, live, intermediate_version: None, tunnel: OnceCell::new() },
    ))
}

/// Also checks the tools, so that none is found missing half-way.
pub fn start<'a>(request: Request<'a>, cluster: &Cluster) -> Result<Context<'a>> {
    request.console.phase("Checking credentials and tools");
    let cx = connect(request, cluster, &Identity::of(cluster))?;
    let program = cx.program()?;
    if cluster.api.tunnel {
        cx.platform.aws.find_tunnel_program()?;
    }
    cx.console.note(&format!("{} {}, as {}", program.name, program.version, cx.platform.caller.arn));
    Ok(cx)
}

impl Eks {
    pub fn is_serving(&self) -> bool {
        self.live.as_ref().is_some_and(LiveCluster::is_serving)
    }

    /// The version of the running control plane.
    pub fn version(&self) -> Option<Minor> {
        self.live.as_ref()?.version.parse().ok()
    }

    pub fn refresh(&mut self) -> Result<()> {
        self.live = self.aws.cluster(&self.cluster.name)?;
        Ok(())
    }

    pub fn running(&self) -> Result<&LiveCluster> {
        Ok(self.live.as_ref().ok_or_else(|| not_found(&self.cluster.name, &self.cluster.region))?)
    }

    pub fn kubernetes(&self) -> Result<Rc<dyn Kubernetes>> {
        self.aws.kubernetes(&self.cluster.name, &Endpoint { proxy: self.proxy()?, ..self.running()?.api() })
    }

    /// Why the last session of the tunnel did not start.
    pub fn tunnel_failure(&self) -> Option<Diagnostics> {
        self.tunnel.get()?.failure()
    }
}

impl Platform for Eks {
    /// Until the jump host exists, as in the run that adds it, the API is called directly.
    fn proxy(&self) -> Result<Option<String>> {
        if self.cluster.api.tunnel
            && self.tunnel.get().is_none()
            && let Some(live) = self.live.as_ref().filter(|live| !live.endpoint.is_empty())
            && let Some(tunnel) = self.aws.tunnel(&self.cluster.name, &live.endpoint, 0)?
        {
            // A new agent may not be online yet. Each connection tries again.
            let _ = self.tunnel.get_or_init(|| tunnel).prepare();
        }
        Ok(self.tunnel.get().map(|tunnel| tunnel.url.clone()))
    }

    fn capacity(&self) -> Vec<Capacity> {
        let of = |pool: &Pool| Capacity::on_aws(&pool.name, &pool.labels, &pool.instances);
        let mut pools: Vec<Capacity> = self.cluster.pools.iter().map(of).collect();
        for pool in &self.cluster.karpenter_pools {
            let mut nodes = NewNodes { count: u32::MAX, machine_types: Vec::new(), ..of(pool).nodes };
            nodes
                .labels
                .get_or_insert_default()
                .insert("karpenter.sh/nodepool".to_owned(), pool.name.clone());
            pools.push(Capacity { nodes, scales_itself: true, ..of(pool) });
        }
        if self.cluster.auto_mode.is_some() {
            let nodes = NewNodes { count: u32::MAX, ..NewNodes::default() };
            pools.push(Capacity { pool: String::new(), nodes, min: 0, scales_itself: true });
        }
        pools
    }

    fn gets_own_node(&self, namespace: &str, labels: &Tags) -> bool {
        let labels: Vec<(&str, &str)> =
            labels.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect();
        self.cluster.fargate.iter().any(|profile| profile.selects(namespace, &labels))
    }

    fn account(&self) -> Option<&str> {
        Some(&self.caller.account)
    }

    fn explain_failure(&self, plan: &Plan, errors: &mut Diagnostics) {
        holders::explain_failure(Rc::clone(&self.aws), &self.cluster.name, &plan.changes, errors);
    }

    fn variables(&self) -> Vec<(&'static str, Value)> {
        // The providers find the program on PATH, so that a saved plan works on another machine.
        let program = env::current_exe().ok().and_then(|path| Some(path.file_name()?.to_str()?.to_owned()));
        let mut command = vec![program.unwrap_or_else(|| "terrakeel".to_owned())];
        command.extend(token_arguments(&self.cluster.name, &self.cluster.region));
        if let Some(role) = &self.cluster.assume_role {
            command.extend(["--role".to_owned(), role.clone()]);
        }
        let mut variables = vec![(TOKEN_COMMAND, command.into())];
        if let Some(version) = self.intermediate_version {
            variables.push((CONTROL_PLANE_VERSION, version.to_string().into()));
            // In a rollback, the pools are at the spec's version before the control plane is.
            variables.push((POOL_VERSION, version.min(self.cluster.kubernetes).to_string().into()));
        }
        variables
    }
}

pub fn not_found(name: &str, region: &str) -> Diagnostic {
    let help = "check that the credentials are for the right account, or create it with `terrakeel up`";
    Diagnostic::error(Code::ClusterNotFound, format!("there is no cluster {name} in {region}"), help)
}
