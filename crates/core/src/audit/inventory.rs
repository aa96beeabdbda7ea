//! What the checks look at: a document's clusters, rules, routes and policies, each read once.

use super::aws::{
    Acls, Ec2Cluster, EksCluster, KopsCluster, Machines, NodeGroup, Policies, Routes, SecurityGroups,
};
use super::gce::GceCluster;
use super::{ClusterSummary, Document, Tracer};
use crate::cluster::Cluster;
use crate::platform::kubeadm::PodNetwork;

/// What the user knows and the document does not show.
#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    /// Its requirements replace those that would be inferred from the document.
    pub spec: Option<&'a Cluster>,
    pub pod_network: Option<PodNetwork>,
}

pub struct Inventory<'d> {
    pub document: &'d Document,
    pub tracer: Tracer<'d>,
    pub security_groups: SecurityGroups<'d>,
    pub routes: Routes<'d>,
    pub acls: Acls<'d>,
    pub policies: Policies<'d>,
    pub eks: Vec<EksCluster<'d>>,
    pub kops: Option<KopsCluster<'d>>,
    pub ec2: Vec<Ec2Cluster<'d>>,
    pub gce: Option<GceCluster<'d>>,
    /// What could not be told about which clusters there are.
    pub doubts: Vec<String>,
}

impl<'d> Inventory<'d> {
    pub fn read(document: &'d Document, context: Context<'d>) -> Self {
        let tracer = Tracer::new(document);
        let security_groups = SecurityGroups::read(&tracer);
        let eks: Vec<_> = document
            .all("aws_eks_cluster")
            .map(|cluster| EksCluster::read(&tracer, cluster, context.spec))
            .collect();
        let machines = Machines::read(&tracer, &security_groups, &eks);
        let kops = KopsCluster::find(&tracer, &security_groups, &machines, context.spec);
        let is_alone = eks.is_empty() && kops.is_none();
        let (ec2, doubt) = machines.clusters(&tracer, &security_groups, context.pod_network, is_alone);
        Self {
            security_groups,
            routes: Routes::read(&tracer),
            acls: Acls::read(&tracer),
            policies: Policies::read(&tracer),
            eks,
            kops,
            ec2,
            doubts: Vec::from_iter(doubt),
            gce: GceCluster::find(&tracer, context.spec, context.pod_network),
            document,
            tracer,
        }
    }

    /// The machines of the self-built clusters on EC2.
    pub fn self_built_nodes(&self) -> impl Iterator<Item = &NodeGroup<'d>> {
        self.ec2.iter().flat_map(|cluster| &cluster.machines).map(|machine| &machine.group)
    }

    pub fn clusters(&self) -> Vec<ClusterSummary> {
        let mut clusters: Vec<_> = self.eks.iter().map(EksCluster::summary).collect();
        clusters.extend(self.kops.as_ref().map(KopsCluster::summary));
        clusters.extend(self.ec2.iter().map(Ec2Cluster::summary));
        clusters.extend(self.gce.as_ref().map(GceCluster::summary));
        clusters
    }
}
