//! The control plane, and who can reach it.

use super::network::Network;
use super::{Cluster, Draft, Field, policy, rename, switch};
use crate::diagnostic::Diagnostics;
use crate::import::range::range;

const LOG_TYPES: [&str; 5] = ["api", "audit", "authenticator", "controllerManager", "scheduler"];
const LONGEST_RETENTION: u32 = 3653;

pub fn write(cluster: &Cluster, spec: &mut Draft) {
    let config = cluster.config;
    let oidc = config.get("iam.withOIDC");
    spec.set("eks.identity", switch(oidc).map(|_| Draft::from("irsa").of(oidc)));
    spec.set("eks.role", config.get("iam.serviceRoleARN").word());
    policy::boundary(config.get("iam.serviceRolePermissionsBoundary"), spec);
    spec.set(
        "eks.secretsEncryption.key",
        config.get("secretsEncryption.keyARN").word().map(Draft::essential),
    );
    let support = config.get("upgradePolicy.supportType");
    spec.set("eks.support", support.choice(&[("STANDARD", "standard"), ("EXTENDED", "extended")]));
    spec.set("eks.zonalShift", switch(config.get("zonalShiftConfig.enabled")));
    let tier = config.get("controlPlaneScalingConfig.tier");
    spec.set("eks.tier", tier.text().map(|text| Draft::from(text.trim_start_matches("tier-")).of(tier)));
    spec.set("eks.logs", logs(config.get("cloudWatch.clusterLogging")));
    auto_mode(config.get("autoModeConfig"), spec);
    for (place, provider) in config.all("identityProviders").into_iter().enumerate() {
        if place == 0 {
            spec.set("eks.identityProvider", identity_provider(provider));
        } else {
            provider.dropped("EKS takes one identity provider", "keep the one that you use");
        }
    }
    let controller = config.get("iam.vpcResourceControllerPolicy");
    if controller.is_true() {
        let remedy = "for security groups on pods, attach it to the cluster's role in infra/iam.tf";
        controller.dropped("the cluster's role lacks AmazonEKSVPCResourceController", remedy);
    }
    controller.carried("the cluster's role lacks that policy here too");
}

fn logs(logging: Field) -> Draft {
    let (mut logs, retention) = (Draft::map(), logging.get("logRetentionInDays"));
    for item in logging.get("enableTypes").items() {
        match item.text() {
            Some("*" | "all") => {
                for kind in LOG_TYPES {
                    logs.push("types", Draft::from(kind).of(item));
                }
            }
            _ => logs.push("types", item.word()),
        }
    }
    if logs.get("types").is_none() {
        retention.carried("no logs are sent, so it has no effect");
        return logs.with("types", Draft::list().comment("eksctl's default; `audit` is worth having"));
    }
    let longest =
        Draft::from(LONGEST_RETENTION).comment("the most there is, since eksctl keeps them for ever");
    let days = retention.word().filter(|days| days.text() != Some("0"));
    logs.with("retentionDays", days.unwrap_or_else(|| longest.of(retention)))
}

fn auto_mode(config: Field, spec: &mut Draft) {
    let Some(enabled) = switch(config.get("enabled")) else {
        for key in ["nodePools", "nodeRoleARN", "permissionsBoundaryARN"] {
            config.get(key).carried("Auto Mode is off, so it has no effect");
        }
        return;
    };
    let (mut mode, pools) = (Draft::map().of(config.get("enabled")), config.get("nodePools"));
    mode.set("pools", pools.words().or(pools.is_list().then(|| Draft::list().of(pools))));
    mode.set("role", config.get("nodeRoleARN").word());
    policy::boundary(config.get("permissionsBoundaryARN"), spec);
    let has_settings = mode.entries().next().is_some();
    spec.set("eks.autoMode", if has_settings { mode } else { enabled });
}

fn identity_provider(provider: Field) -> Draft {
    let mut draft = Draft::map().of(provider).of(provider.get("type"));
    rename(provider, &mut draft, &[("name", "name"), ("issuerURL", "issuer"), ("clientID", "clientId")]);
    for key in ["usernameClaim", "usernamePrefix", "groupsClaim", "groupsPrefix"] {
        draft.set(key, provider.get(key).word());
    }
    provider.get("tags").dropped("it gets only the cluster's tags", "add them to `tags`");
    draft.with("requiredClaims", provider.get("requiredClaims").pairs().map(Draft::essential))
}

/// It comes after the pools, whose places decide whether nodes can do without the private endpoint.
pub fn api(cluster: &Cluster, network: &Network, spec: &mut Draft, warnings: &mut Diagnostics) {
    let vpc = |key: &str| cluster.config.get(&format!("vpc.{key}"));
    let (public, private) = (vpc("clusterEndpoints.publicAccess"), vpc("clusterEndpoints.privateAccess"));
    let (ranges, mut api) = (vpc("publicAccessCIDRs"), Draft::map().essential());
    if cluster.config.get("privateCluster.enabled").is_true() || public.flag() == Some(false) {
        let comment = "the whole VPC may connect; `allow` narrows or widens that";
        api.set("public", Draft::from(false).of(public).comment(comment).essential());
        private.carried("the private endpoint is on");
        ranges.carried("there is no public endpoint, so it has no effect");
        for overruled in
            [(public, true), (private, false)].into_iter().filter(|(it, on)| it.flag() == Some(*on))
        {
            overruled.0.changed("the API has only its private endpoint");
        }
    } else {
        public.carried("it is the spec's default too");
        ranges.items().into_iter().for_each(|item| api.push("allow", range(item, warnings)));
        let allowed = api.remove("allow").map(Draft::essential);
        let is_limited =
            allowed.as_ref().is_some_and(|all| all.items().iter().all(|it| it.text() != Some("0.0.0.0/0")));
        let is_behind_nat =
            |(_, pool): (&str, &Draft)| pool.get("subnets").and_then(Draft::text) == Some("private");
        let nodes_are_known =
            !network.is_existing && spec.get("pools").into_iter().flat_map(Draft::entries).all(is_behind_nat);
        let written = if is_limited && !nodes_are_known && !private.is_true() {
            private.changed("it is on, since `publicAccessCIDRs` would keep the nodes out");
            Draft::from(true).comment("`allow` would keep the nodes out of the public endpoint")
        } else {
            Draft::from(private.is_true()).comment(if private.is_set() { "" } else { "eksctl's default" })
        };
        api.set("private", written.of(private));
        api.set("allow", allowed);
    }
    spec.set("api", api);
    attachments(cluster, network, spec);
}

/// The subnets and the security group of the control plane's network interfaces.
fn attachments(cluster: &Cluster, network: &Network, spec: &mut Draft) {
    let vpc = |key: &str| cluster.config.get(&format!("vpc.{key}"));
    spec.set("eks.subnets", network.named(vpc("controlPlaneSubnetIDs")));
    vpc("controlPlaneOnPrivateSubnets")
        .carried("the control plane uses the private subnets, if there are any");
    vpc("manageSharedNodeSecurityGroupRules").carried("terrakeel adds no rule to a group of yours");
    let groups = vpc("controlPlaneSecurityGroupIDs").items().into_iter().chain([vpc("securityGroup")]);
    for group in groups.filter(|group| group.text().is_some()) {
        if spec.get("eks.securityGroup").is_some() {
            group.dropped("a spec gives the control plane one group", "write its rules under `firewall`");
        } else {
            let duty =
                "eksctl added rules to this group, and terrakeel does not: let the nodes in on TCP 443";
            group.changed(duty);
            spec.set("eks.securityGroup", group.word().map(|id| id.comment(duty)));
        }
    }
}
