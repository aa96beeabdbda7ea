//! Decides what manages each resource: the spec, if it can describe it, or else the user's own Terraform.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;
use terrakeel_core::addons::{self, cloudwatch};
use terrakeel_core::cluster::{Cluster, Pins};
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::hcl::Setting;
use terrakeel_core::import::Draft;
use terrakeel_core::platform::aws::same_principal;
use terrakeel_core::platform::eks::render::{CLUSTER, access, adopted};
use terrakeel_core::render::{self, Root};

use super::draft::{Spec, optional};
use super::inventory::{Inventory, Owner, Resource, last_segment};
use super::user_files::has_default_username;
use super::values::{items, non_empty, text};
use super::{control_plane, pools};

const ENTRY: &str = "aws_eks_access_entry";
const ASSOCIATION: &str = "aws_eks_access_policy_association";

/// The resources that the spec takes over, as pairs of their address so far and the one that `render` gives them.
/// The error says why the spec cannot describe them.
type Imports = std::result::Result<Vec<(String, String)>, String>;

pub fn assign<'a>(inventory: &mut Inventory, path: &'a Path) -> Result<Spec<'a>> {
    let live = inventory.of_kind("aws_eks_cluster").next().ok_or_else(|| {
        let message = format!("none of the stacks of {} holds the cluster itself", inventory.cluster);
        Diagnostic::error(Code::NotAdoptable, message, "only a cluster that eksctl created can be adopted")
    })?;
    let mut spec = control_plane::spec(inventory, live, path)?;
    let (mut imports, mut rejected) = (vec![(live.address(), CLUSTER.to_owned())], HashMap::new());
    let mut record = |live: &Resource, found: Imports| match found {
        Ok(found) => imports.extend(found),
        Err(reason) => rejected.extend([(live.address(), reason)]),
    };
    for group in inventory.of_kind("aws_eks_node_group").chain(inventory.of_kind("aws_autoscaling_group")) {
        record(group, pool(&mut spec, group, inventory));
    }
    // A spot or GPU pool implies a chart, which the cluster either lacks or has installed in its own way.
    for implied in spec.cluster.addons.clone() {
        let off = Draft::from(false).comment("Remove this line to have terrakeel install it.");
        spec.try_set(&format!("addons.{}", implied.name), Some(off));
    }
    let mut addons: Vec<_> = inventory.of_kind("aws_eks_addon").collect();
    // The others may need this one.
    addons.sort_by_key(|addon| addon.text("addon_name") != "eks-pod-identity-agent");
    for live in addons {
        record(live, addon(&mut spec, live, inventory));
    }
    for entry in inventory.of_kind(ENTRY).filter(|entry| entry.text("type") == "STANDARD") {
        record(entry, member(&mut spec, entry, inventory));
    }
    // All nodes will be in the security group that EKS created, which already has this tag.
    let group = text(live.cluster_security_group());
    let tag = Resource::new("aws_ec2_tag", "nodes", format!("{group},{}", spec.cluster.ownership_tag()));
    inventory.add(tag);

    let of_eks = roles_that_eks_maps(inventory);
    let files =
        render::render(&Cluster::Eks(Box::new(spec.cluster.clone())), &Pins::default(), &[Root::Infra]);
    let is_rendered = |resource: &str| adopted::rendered(&files, Setting { resource, path: "" }).is_some();
    for resource in &mut inventory.resources {
        resource.reason = rejected.remove(&resource.address());
        let import = imports.iter().find(|(old, _)| *old == resource.address());
        let is_fixed = ["aws_ec2_tag", "aws_cloudwatch_log_group", "aws_iam_openid_connect_provider"]
            .contains(&resource.kind);
        if let Some((_, address)) = import {
            address.rsplit('.').next().unwrap_or_default().clone_into(&mut resource.name);
            resource.owner = Owner::Spec;
        } else if is_fixed && is_rendered(&resource.address()) {
            resource.owner = Owner::Spec;
        } else if resource.member.is_none() && of_eks.contains(&resource.values["principal_arn"]) {
            resource.owner = Owner::Unchanged;
        }
    }
    Ok(spec)
}

fn pool(spec: &mut Spec, group: &Resource, inventory: &Inventory) -> Imports {
    let name = pools::add(inventory, spec, group)?;
    let mut imports = Vec::new();
    for pool in spec.cluster.pools.iter().filter(|pool| pool.name == name) {
        imports.push((group.address(), adopted::pool_address(pool)));
        let Some(role) = pools::role_of(inventory, group).filter(|_| !pool.managed) else { continue };
        let entry = inventory.of_kind(ENTRY).find(|entry| same_principal(role, entry.text("principal_arn")));
        imports.extend(entry.map(|entry| (entry.address(), adopted::node_entry_address(pool))));
    }
    Ok(imports)
}

fn addon(spec: &mut Spec, live: &Resource, inventory: &Inventory) -> Imports {
    let (package, values) = (live.text("addon_name"), &live.values);
    let known = addons::ALL.iter().find(|known| known.package == package);
    if known.is_some_and(|known| known.name == cloudwatch::ADDON.name) {
        return Err("the spec would create its log groups, which its agents have already created".to_owned());
    }
    let mut addon = Draft::map();
    if known.is_some_and(|known| known.service_account.is_some() && !known.role_is_optional) {
        let by_agent =
            non_empty(&values["pod_identity_association"][0]["role_arn"]).map(|arn| ("podIdentity", arn));
        match by_agent.or(non_empty(&values["service_account_role_arn"]).map(|arn| ("irsa", arn))) {
            Some((identity, arn)) => {
                addon.set("identity", Draft::from(identity));
                addon.set("role", inventory.references.in_spec(arn));
            }
            None => addon.set("useNodeRole", Draft::from(true)),
        }
    }
    let name = known.map_or(package, |known| known.name);
    spec.try_edit(|draft| *draft.at("addons").entry(name) = addon)?;
    let configuration = serde_saphyr::from_str::<Value>(live.text("configuration_values")).ok();
    spec.try_set(&format!("addons.{name}.values"), configuration.as_ref().and_then(non_empty));
    let resolved = spec.cluster.addons.iter().find(|addon| addon.name == name);
    Ok(vec![(live.address(), adopted::addon_address(resolved.ok_or("the spec does not install it")?))])
}

fn member(spec: &mut Spec, entry: &Resource, inventory: &Inventory) -> Imports {
    let principal = entry.text("principal_arn");
    let policies: Vec<_> =
        inventory.of_kind(ASSOCIATION).filter(|policy| policy.text("principal_arn") == principal).collect();
    let role = match policies[..] {
        [] => None,
        [only] if only.values["access_scope"][0]["type"] != "cluster" => {
            return Err("the spec would also take over the namespaces that it is limited to".to_owned());
        }
        [only] => Some(match last_segment(only.text("policy_arn")) {
            "AmazonEKSClusterAdminPolicy" => "admin",
            "AmazonEKSEditPolicy" => "edit",
            "AmazonEKSViewPolicy" => "view",
            other => return Err(format!("no `role` is {other} in every namespace")),
        }),
        _ => return Err("it has several access policies".to_owned()),
    };
    let member = Draft::map()
        .with("principal", Draft::from(principal))
        .with("role", role.map(Draft::from))
        .with("username", (!has_default_username(entry)).then(|| entry.text("user_name").into()))
        .with("groups", optional(&entry.values["kubernetes_groups"]));
    spec.try_edit(|draft| draft.push("access", member))?;
    let member = spec.cluster.members.iter().find(|member| member.principal.literal() == Some(principal));
    let import = |resource: &&Resource| Some((resource.address(), access::entry_address(member?)));
    Ok(policies.iter().chain([&entry]).filter_map(import).collect())
}

/// EKS creates and deletes the access entries of these roles itself.
fn roles_that_eks_maps(inventory: &Inventory) -> Vec<Value> {
    let roles = inventory.resources.iter().flat_map(|resource| {
        let of_auto_mode =
            items(&resource.values["compute_config"]).iter().map(|compute| &compute["node_role_arn"]);
        of_auto_mode.chain([&resource.values["node_role_arn"], &resource.values["pod_execution_role_arn"]])
    });
    roles.filter_map(non_empty).cloned().collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const ROLE: &str = "arn:aws:iam::123456789012:role/efs";

    #[test]
    fn the_efs_driver_becomes_efs_csi_and_keeps_the_role_that_it_has() {
        for (mut values, expected) in [
            (json!({ "service_account_role_arn": ROLE }), json!({ "identity": "irsa", "role": ROLE })),
            (
                json!({ "pod_identity_association": [{ "role_arn": ROLE }] }),
                json!({ "identity": "podIdentity", "role": ROLE }),
            ),
            (json!({}), json!({ "useNodeRole": true })),
        ] {
            let base = json!({ "apiVersion": "terrakeel/v1", "name": "shop", "platform": "eks", "region": "eu-west-1", "kubernetes": "1.36" });
            let mut spec = Spec::new(Draft::from(&base), Path::new("cluster.yaml")).unwrap();
            values["addon_name"] = "aws-efs-csi-driver".into();
            let live =
                Resource { values, ..Resource::new("aws_eks_addon", "own", "shop:aws-efs-csi-driver") };

            let imports = addon(&mut spec, &live, &Inventory::default()).unwrap();
            assert_eq!(imports, [(live.address(), "aws_eks_addon.efs_csi".to_owned())]);
            let written: Value = serde_saphyr::from_str(&spec.text()).unwrap();
            assert_eq!(written["addons"], json!({ "efs-csi": expected }));
        }
    }
}
