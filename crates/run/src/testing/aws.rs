//! A fake AWS account with EKS and Auto Scaling.

use std::rc::Rc;

use jiff::Timestamp;
use terrakeel_clients::WriteAccess;
use terrakeel_clients::aws::{
    AddonVersions, AutoScaling, Caller, CloudFormation, Contents, Eks, EksInventory, Insight, Insights,
    LiveAddon, LiveCluster, Lookups, NodeGroup, Readiness, ScalingGroup, Size, Stack, StackResource, Token,
    Tokens, Tunnels,
};
use terrakeel_clients::kubernetes::{Endpoint, Kubernetes};
use terrakeel_clients::tunnel::Tunnel;
use terrakeel_core::diagnostic::Result;

use super::cloud;
use super::world::{Fake, admin_kubeconfig};

const ADDON_VERSION: &str = "v1.0.0-eksbuild.1";
const ADMIN: &str = "arn:aws:iam::123456789012:role/admin";

impl Lookups for Fake {
    fn region(&self) -> &'static str {
        "eu-west-1"
    }

    fn caller(&self) -> Result<Caller> {
        let is_simulated = self.read("aws.caller")?.cloud.is_simulated;
        let arn =
            if is_simulated { cloud::CALLER } else { "arn:aws:sts::123456789012:assumed-role/admin/test" };
        Ok(Caller { account: cloud::ACCOUNT.to_owned(), arn: arn.to_owned() })
    }

    fn parameter(&self, name: &str) -> Result<Option<String>> {
        self.read("aws.parameter").map(|_| Some(cloud::parameter(name)))
    }

    fn tagged_resources(&self, _: &str) -> Result<Vec<String>> {
        Ok(self.read("aws.tagged_resources")?.tagged.clone())
    }
}

impl Insights for Fake {
    fn insights(&self, _: &str, _: Readiness) -> Result<Vec<Insight>> {
        Ok(self.read("aws.insights")?.insights.clone())
    }

    fn refresh_insights(&self, access: &WriteAccess, cluster: &str) -> Result<()> {
        self.write(access, "aws.refresh_insights", cluster).map(drop)
    }

    fn is_refreshing_insights(&self, _: &str) -> Result<bool> {
        self.read("aws.is_refreshing_insights").map(|_| false)
    }

    fn last_upgrade(&self, _: &str) -> Result<Option<Timestamp>> {
        Ok(self.read("aws.last_upgrade")?.upgraded_at)
    }
}

impl Tokens for Fake {
    fn kubernetes(&self, _: &str, _: &Endpoint) -> Result<Rc<dyn Kubernetes>> {
        self.read("aws.kubernetes")?;
        Ok(Rc::new(self.clone()))
    }

    fn token(&self, _: &str) -> Result<Token> {
        unimplemented!("only `terrakeel token` asks for one")
    }
}

impl Tunnels for Fake {
    fn find_tunnel_program(&self) -> Result<()> {
        Ok(())
    }

    fn tunnel(&self, _: &str, _: &str, _: u16) -> Result<Option<Tunnel>> {
        Ok(None)
    }
}

impl AutoScaling for Fake {
    fn scaling_groups(&self, _: &str) -> Result<Vec<ScalingGroup>> {
        Ok(self.read("aws.scaling_groups")?.groups.clone())
    }

    fn resize_scaling_group(&self, access: &WriteAccess, name: &str, size: Size) -> Result<()> {
        self.write(access, "aws.resize_scaling_group", name)?.resize(name, size);
        Ok(())
    }

    fn terminate_and_shrink(&self, access: &WriteAccess, instance_id: &str) -> Result<()> {
        for group in &mut self.write(access, "aws.terminate_and_shrink", instance_id)?.groups {
            group.instances.retain(|instance| instance.id != instance_id);
            group.size.desired = group.instances.len().try_into().unwrap();
        }
        Ok(())
    }

    fn last_scaling_failure(&self, _: &str) -> Result<Option<String>> {
        self.read("aws.last_scaling_failure").map(|_| None)
    }
}

impl Eks for Fake {
    fn cluster(&self, name: &str) -> Result<Option<LiveCluster>> {
        let (world, api) = (self.read("aws.cluster")?, admin_kubeconfig());
        if world.cloud.is_simulated {
            return Ok(world.cloud.cluster(name));
        }
        Ok(world.version.clone().map(|version| LiveCluster {
            arn: "arn:aws:eks:eu-west-1:123456789012:cluster/shop".to_owned(),
            status: "ACTIVE".to_owned(),
            version,
            endpoint: api.server,
            certificate_authority: api.certificate_authority,
            ..LiveCluster::default()
        }))
    }

    fn addons(&self, _: &str) -> Result<Vec<LiveAddon>> {
        let cloud = &self.read("aws.addons")?.cloud;
        if cloud.is_simulated {
            return Ok(cloud.addons());
        }
        let active = |name: &str| LiveAddon {
            name: name.to_owned(),
            version: ADDON_VERSION.to_owned(),
            status: "ACTIVE".to_owned(),
            issues: Vec::new(),
        };
        Ok(["coredns", "eks-pod-identity-agent", "kube-proxy", "vpc-cni"].map(active).into())
    }

    fn addon_versions(&self, _: &str, kubernetes: &str) -> Result<Option<AddonVersions>> {
        let is_simulated = self.read("aws.addon_versions")?.cloud.is_simulated;
        let default = if is_simulated { cloud::addon_version(kubernetes) } else { ADDON_VERSION.to_owned() };
        let versions = [default.clone(), default.replace(".1-", ".2-")];
        Ok(Some(AddonVersions { versions: versions.into(), default }))
    }

    fn published_amis(&self, _: &str) -> Result<Vec<String>> {
        self.read("aws.published_amis").map(|_| Vec::new())
    }

    fn access_entries(&self, _: &str) -> Result<Vec<String>> {
        let cloud = &self.read("aws.access_entries")?.cloud;
        Ok(if cloud.is_simulated { cloud.access_entries() } else { vec![ADMIN.to_owned()] })
    }

    fn cluster_admins(&self, _: &str) -> Result<Vec<String>> {
        let world = self.read("aws.cluster_admins")?;
        if world.cloud.is_simulated {
            return Ok(world.cloud.cluster_admins());
        }
        Ok(world.added_admins.iter().map(|entry| entry.principal.clone()).chain([ADMIN.to_owned()]).collect())
    }

    fn node_groups(&self, _: &str) -> Result<Vec<NodeGroup>> {
        Ok(self.read("aws.node_groups")?.node_groups.clone())
    }

    fn fargate_status(&self, _: &str, _: &str) -> Result<Option<String>> {
        self.read("aws.fargate_status").map(|_| Some("ACTIVE".to_owned()))
    }

    fn resize_node_group(&self, access: &WriteAccess, _: &str, name: &str, size: Size) -> Result<()> {
        let mut world = self.write(access, "aws.resize_node_group", name)?;
        let group = world.node_groups.iter().find(|group| group.name == name).unwrap().scaling_group.clone();
        world.resize(&group.unwrap(), size);
        Ok(())
    }

    fn reinstall_addon(&self, access: &WriteAccess, _: &str, name: &str, _: &str) -> Result<()> {
        self.write(access, "aws.reinstall_addon", name)?.apps.pods.remove(name);
        Ok(())
    }
}

impl EksInventory for Fake {
    fn contents(&self, _: &str) -> Result<Contents> {
        unimplemented!("only `adopt` takes an inventory")
    }
}

/// An account with no stacks, so that nothing can ask about one.
impl CloudFormation for Fake {
    fn stacks(&self) -> Result<Vec<Stack>> {
        self.read("aws.stacks").map(|_| Vec::new())
    }

    fn stack(&self, _: &Stack) -> Result<Stack> {
        unreachable!()
    }

    fn stack_resources(&self, _: &Stack) -> Result<Vec<StackResource>> {
        unreachable!()
    }

    fn template(&self, _: &Stack) -> Result<String> {
        unreachable!()
    }

    fn importers(&self, _: &str) -> Result<Vec<String>> {
        unreachable!()
    }

    fn update_stack(&self, _: &WriteAccess, _: &Stack, _: &str) -> Result<()> {
        unreachable!()
    }

    fn disable_termination_protection(&self, _: &WriteAccess, _: &Stack) -> Result<()> {
        unreachable!()
    }

    fn delete_stack(&self, _: &WriteAccess, _: &Stack) -> Result<()> {
        unreachable!()
    }
}
