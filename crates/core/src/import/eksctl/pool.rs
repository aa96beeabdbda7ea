//! Node groups, each of which becomes a pool, and Fargate profiles.

use super::network::Network;
use super::{Cluster, Draft, Field, Group, Record, copy_scalars, is_unique};
use super::{boot, instances, node_access, policy, tags, unsupported};

const DEFAULTS: &str = "eksctl's defaults are explicit here: public subnets, an 80 GiB disk, Session Manager, pod \
                        access to the node role (`metadataHopLimit`), and eksctl's node group label.";

pub fn convert(cluster: &Cluster, network: &Network, spec: &mut Draft) {
    let mut groups = cluster.groups();
    groups.retain(|group| unsupported::can_be_pool(*group));
    let mut pools = Draft::map().essential().comment(if groups.is_empty() { "" } else { DEFAULTS });
    let needs_a_node = cluster.all("fargateProfiles").is_empty()
        && !cluster.get("autoModeConfig.enabled").is_true()
        && groups.iter().all(|group| instances::starts_empty(*group));
    for (index, &group) in groups.iter().enumerate() {
        let unnamed = format!("ng-{}", index + 1);
        let name = group.get("name").text().unwrap_or(&unnamed);
        if is_unique(group.field, name, Some(&pools)) {
            let mut pool = pool(group, name, cluster, network);
            if needs_a_node && index == 0 {
                instances::start_with_one(group, &mut pool);
            }
            node_access::convert(group, cluster, &mut pool, spec);
            *pools.entry(name) = pool;
        }
    }
    node_access::firewall(&groups, spec);
    cluster.get("vpc.sharedNodeSecurityGroup").carried("any self-managed pools join it");
    spec.set("pools", pools);
}

fn pool(group: Group, name: &str, cluster: &Cluster, network: &Network) -> Draft {
    let mut pool = Draft::map().origin(group.field).origin(group.get("name"));
    instances::convert(group, &mut pool);
    network.set_placement(group, cluster, &mut pool);
    super::launch::convert(group, &mut pool);
    boot::convert(group, cluster, &mut pool);
    pool.set("labels", group.get("labels").string_map());
    pool.set("taints", taints(group.get("taints")));
    tags::of_group(group, cluster, &mut pool);
    if group.get("labels").child("alpha.eksctl.io/nodegroup-name").text().is_none() {
        *pool.at("labels").entry("alpha.eksctl.io/nodegroup-name") = name.into();
    }
    pool.set("detailedMonitoring", group.get("enableDetailedMonitoring").if_true(true));
    pool.set("scalingGroup.suspend", group.get("asgSuspendProcesses").scalars());
    let updates = group.get("updateConfig");
    if group.managed {
        let limit = amount(updates.get("maxUnavailable"), updates.get("maxUnavailablePercentage"));
        pool.set("maxUnavailable", limit);
        pool.set("repair", repair(group.get("nodeRepairConfig")));
    } else {
        pool.set("managed", Draft::from(false));
        pool.set("targetGroups", group.get("targetGroupARNs").scalars());
        group.get("asgMetricsCollection").items().into_iter().for_each(|entry| metrics(entry, &mut pool));
        updates.carried("eksctl ignores it on a self-managed group too");
    }
    unsupported::in_group(group);
    pool
}

/// A list of `{key, value, effect}`, or a map of `KEY: VALUE:EFFECT`.
fn taints(field: Field) -> Option<Draft> {
    let mut all = Vec::new();
    for source in if field.is_map() { field.entries() } else { field.items() } {
        let mut taint = Draft::map().origin(source);
        if field.is_map() {
            let text = source.text().unwrap_or_default();
            let (value, effect) = text.rsplit_once(':').unwrap_or(("", text));
            taint.set("key", Draft::from(source.key()));
            if !value.is_empty() {
                taint.set("value", Draft::from(value).essential());
            }
            taint.set("effect", Draft::from(effect).essential());
        } else {
            for key in ["key", "value", "effect"] {
                let entry = source.get(key);
                taint.set(key, entry.text().map(|text| Draft::from(text).origin(entry).essential()));
            }
        }
        all.push(taint);
    }
    Draft::unique_list(all)
}

/// A count, or a percentage such as `20%`.
fn amount(count: Field, percentage: Field) -> Option<Draft> {
    if count.is_set() {
        percentage.dropped(format!("`{}` is set too", count.key()), "keep one of the two");
    }
    count.scalar().or_else(|| Some(Draft::from(format!("{}%", percentage.number()?)).origin(percentage)))
}

fn repair(config: Field) -> Option<Draft> {
    let mut repair = Draft::map();
    for (from, to) in
        [("maxUnhealthyNodeThreshold", "maxUnhealthy"), ("maxParallelNodesRepaired", "maxParallel")]
    {
        repair.set(to, amount(config.get(&format!("{from}Count")), config.get(&format!("{from}Percentage"))));
    }
    for source in config.get("nodeRepairConfigOverrides").items() {
        let mut rule = Draft::map().origin(source);
        let paths = [
            ("nodeMonitoringCondition", "condition"),
            ("nodeUnhealthyReason", "reason"),
            ("minRepairWaitTimeMins", "afterMinutes"),
        ];
        copy_scalars(source, &mut rule, &paths);
        let actions = [
            ("Replace", "replace"),
            ("Terminate", "replace"),
            ("Reboot", "reboot"),
            ("Restart", "reboot"),
            ("NoAction", "none"),
        ];
        repair.push("rules", rule.with("action", source.get("repairAction").choice(&actions)));
    }
    let Some(enabled) = config.get("enabled").if_true(true) else {
        config.carried("repair is off");
        return None;
    };
    Some(repair.origin(config.get("enabled")).non_empty().unwrap_or(enabled))
}

/// An empty list enables all Auto Scaling metrics. The spec gets the basic ones.
fn metrics(entry: Field, pool: &mut Draft) {
    const BASIC: &str = "MinSize MaxSize DesiredCapacity InServiceInstances PendingInstances StandbyInstances \
                         TerminatingInstances TotalInstances";
    let (named, granularity) = (entry.get("metrics").items(), entry.get("granularity"));
    granularity.carried("one minute is the only possible value");
    if named.is_empty() {
        granularity.changed("it enabled every metric, and the spec lists those that count instances");
        for name in BASIC.split(' ') {
            pool.push("scalingGroup.metrics", Draft::from(format!("Group{name}")));
        }
    }
    for metric in named {
        pool.push("scalingGroup.metrics", metric.scalar());
    }
}

pub fn fargate_profiles(cluster: &Cluster, network: &Network, spec: &mut Draft) {
    let shared_role = cluster.get("iam.fargatePodExecutionRoleARN");
    let boundary = cluster.get("iam.fargatePodExecutionRolePermissionsBoundary");
    let profiles = cluster.all("fargateProfiles");
    shared_role.carried("each Fargate profile without its own role uses it");
    if profiles.is_empty() {
        boundary.carried("there is no Fargate profile, so it has no effect");
    } else {
        policy::boundary(boundary, spec);
    }
    for source in profiles {
        let name = source.get("name").text().unwrap_or("default");
        let mut profile = Draft::map().origin(source).origin(source.get("name"));
        for selector in source.get("selectors").items() {
            let labels = selector.get("labels").string_map().map(Draft::essential);
            let draft = Draft::map().origin(selector).with("namespace", selector.get("namespace").scalar());
            profile.push("selectors", draft.with("labels", labels));
        }
        profile.set("subnets", network.named(source.get("subnets")));
        profile.set("role", source.get("podExecutionRoleARN").or(shared_role).scalar());
        profile.set("tags", source.get("tags").string_map());
        source.get("status").carried("eksctl writes this field, and it has no effect");
        if is_unique(source, name, spec.get("fargate")) {
            *spec.at("fargate").entry(name) = profile;
        }
    }
}
