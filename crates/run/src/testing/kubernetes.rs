//! A fake Kubernetes API, whose nodes and system pods are all Ready.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Value, json};
use terrakeel_clients::WriteAccess;
use terrakeel_clients::kubernetes::{
    Blockage, Budgets, ConfigMapEdit, DeprecatedApi, Deprecations, Drain, Lease, Leases, LoadBalancers, Node,
    Nodes, Objects, Owner, Probe, Volume, Volumes,
};
use terrakeel_core::cluster::POOL_LABEL;
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::platform::kops::render::GROUP_LABEL;

use super::workloads::forbidden;
use super::world::Fake;

impl Nodes for Fake {
    fn nodes(&self) -> Result<Vec<Node>> {
        let world = self.read("kubernetes.nodes")?;
        if world.cloud.is_simulated {
            return Ok(world.cloud.nodes());
        }
        if world.apps.is_viewer {
            return forbidden("list the nodes");
        }
        let node = |name: &str, group: &str| Node {
            name: name.to_owned(),
            instance_id: Some(name.to_owned()),
            version: format!("v{}.0", world.version.as_deref().unwrap()),
            ready: true,
            labels: [POOL_LABEL, GROUP_LABEL].map(|key| (key.to_owned(), group.to_owned())).into(),
            ..Node::default()
        };
        let mut nodes: Vec<Node> = world.hosts.iter().map(|host| node(host, "web")).collect();
        for group in &world.groups {
            // kops appends the cluster's name to that of the instance group.
            let name = group.name.split('.').next().unwrap();
            for instance in &group.instances {
                let node = node(&instance.id, name);
                let own =
                    world.ami_version.filter(|_| !instance.outdated).map(|version| format!("v{version}.0"));
                nodes.push(Node { version: own.unwrap_or(node.version), ..node });
            }
        }
        for name in &world.outdated_fargate_nodes {
            let labels = [("eks.amazonaws.com/compute-type".to_owned(), "fargate".to_owned())].into();
            nodes.push(Node { version: "v1.34.0".to_owned(), labels, ..node(name, "") });
        }
        Ok(nodes)
    }

    fn cordon(&self, access: &WriteAccess, name: &str) -> Result<()> {
        self.write(access, "kubernetes.cordon", name)?.cloud.set_cordon(name, true);
        Ok(())
    }

    fn uncordon(&self, access: &WriteAccess, name: &str) -> Result<()> {
        self.write(access, "kubernetes.uncordon", name)?.cloud.set_cordon(name, false);
        Ok(())
    }
}

impl Drain for Fake {
    fn drain(
        &self,
        access: &WriteAccess,
        node: &str,
        _: &[String],
        _: Duration,
        _: &mut dyn FnMut(&str),
    ) -> Result<()> {
        let mut world = self.write(access, "kubernetes.drain", node)?;
        world.outdated_fargate_nodes.retain(|other| other != node);
        world.cloud.drain(node);
        Ok(())
    }
}

impl Objects for Fake {
    fn probe(&self) -> Result<Probe> {
        if self.read("kubernetes.probe")?.is_api_down {
            return Ok(Probe::Unreachable("connection refused".to_owned()));
        }
        Ok(if self.0.borrow().apps.is_viewer { Probe::NotAdmin } else { Probe::Admin })
    }

    fn has_namespace(&self, _: &str) -> Result<bool> {
        self.read("kubernetes.has_namespace").map(|_| false)
    }

    fn version(&self) -> Result<String> {
        Ok(format!("v{}.0", self.read("kubernetes.version")?.version.as_deref().unwrap()))
    }

    fn list(&self, collection: &str, labels: &str) -> Result<Vec<Value>> {
        let world = self.read("kubernetes.list")?;
        if let Some(objects) = world.lists.get(collection) {
            return Ok(objects.clone());
        }
        if let Some(objects) = world.simulated_objects(collection, labels) {
            return Ok(objects);
        }
        if (collection, labels) == ("/api/v1/pods", "") {
            let metadata = json!({"namespace": "shop", "name": "debug"});
            let pod = |node| json!({"metadata": metadata, "spec": {"nodeName": node, "containers": []}});
            return Ok(world.bare_pods.iter().map(pod).collect());
        }
        if collection == "/api/v1/persistentvolumes" {
            return Ok(world.persistent_volumes.clone());
        }
        let mut names = Vec::new();
        for path in &world.objects {
            names.extend(path.strip_prefix(&format!("{collection}/")).map(str::to_owned));
        }
        if labels == "tier=control-plane" {
            for component in ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"] {
                names.extend(world.hosts.iter().map(|host| format!("{component}-{host}")));
            }
        } else if collection.ends_with("/deployments") {
            names.extend(
                ["calico-kube-controllers", "calico-node", "coredns", "kube-proxy"].map(str::to_owned),
            );
        }
        let status = json!({"conditions": [{"type": "Ready", "status": "True"}], "readyReplicas": 1});
        Ok(names.iter().map(|name| json!({"metadata": {"name": name}, "status": status})).collect())
    }

    fn object(&self, _: &str, name: &str) -> Result<Value> {
        self.read("kubernetes.object").map(|_| json!({"metadata": {"name": name}}))
    }

    fn create(&self, access: &WriteAccess, collection: &str, object: &Value) -> Result<Value> {
        let name = object["metadata"]["name"].as_str().unwrap_or_default();
        self.write(access, "kubernetes.create", collection)?.apps.pods.remove(name);
        Ok(object.clone())
    }

    fn delete(&self, access: &WriteAccess, collection: &str, name: &str) -> Result<()> {
        let path = format!("{collection}/{name}");
        self.write(access, "kubernetes.delete", &path)?.objects.retain(|other| *other != path);
        Ok(())
    }

    fn config_map(&self, _: &str, name: &str) -> Result<Option<BTreeMap<String, String>>> {
        Ok(self.read("kubernetes.config_map")?.cloud.aws_auth.clone().filter(|_| name == "aws-auth"))
    }

    fn edit_config_map(&self, access: &WriteAccess, _: &str, name: &str, edit: &ConfigMapEdit) -> Result<()> {
        edit(self.write(access, "kubernetes.edit_config_map", name)?.cloud.aws_auth.get_or_insert_default())
    }
}

impl Budgets for Fake {
    fn blockages(&self, nodes: Option<&[String]>) -> Result<BTreeSet<Blockage>> {
        let world = self.read("kubernetes.blockages")?;
        let blocked =
            world.blocked_nodes.iter().filter(|node| nodes.is_none_or(|nodes| nodes.contains(node)));
        let exhausted =
            Blockage::Exhausted { budget: "shop/web".to_owned(), healthy: 1, needed: 1, expected: 1 };
        Ok(blocked.map(|_| exhausted.clone()).collect())
    }
}

impl Deprecations for Fake {
    fn deprecated_apis(&self) -> Result<Vec<DeprecatedApi>> {
        self.read("kubernetes.deprecated_apis").map(|_| Vec::new())
    }
}

impl LoadBalancers for Fake {
    fn load_balancer_owners(&self) -> Result<Vec<Owner>> {
        Ok(self.read("kubernetes.load_balancer_owners")?.load_balancers.clone())
    }

    fn delete_owner(&self, access: &WriteAccess, owner: &Owner) -> Result<()> {
        self.write(access, "kubernetes.delete_owner", &owner.name)?
            .load_balancers
            .retain(|other| other != owner);
        Ok(())
    }
}

impl Volumes for Fake {
    fn volumes(&self) -> Result<Vec<Volume>> {
        Ok(self.read("kubernetes.volumes")?.volumes.clone())
    }

    fn retain(&self, access: &WriteAccess, volume: &Volume) -> Result<()> {
        self.write(access, "kubernetes.retain", &volume.name).map(drop)
    }
}

impl Leases for Fake {
    fn take_lease(&self, _: &str, _: &mut dyn FnMut(&str)) -> Result<(Box<dyn Lease>, Option<Diagnostic>)> {
        self.read("lease.take")?;
        Ok((Box::new(self.clone()), None))
    }
}

impl Lease for Fake {
    fn verify(&self, _: Duration) -> Result<()> {
        if self.read("lease.verify")?.is_lease_lost {
            return Err(
                Diagnostic::error(Code::Busy, "another run has taken the Lease", "wait for it").into()
            );
        }
        Ok(())
    }

    fn abandon(self: Box<Self>) {}
}
