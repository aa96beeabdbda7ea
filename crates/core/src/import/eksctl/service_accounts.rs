//! IAM roles for service accounts, through IRSA or Pod Identity.

use super::{Cluster, Draft, Field, Record, copy_scalars, policy};
use crate::addons::{self, Definition};

/// The service accounts of add-ons that are not in the catalog.
const ACCOUNTS: [(&str, &str); 2] = [
    ("aws-fsx-csi-driver", "kube-system/fsx-csi-controller-sa"),
    ("aws-mountpoint-s3-csi-driver", "kube-system/s3-csi-driver-sa"),
];

/// An add-on's service account, as `NAMESPACE/NAME`.
pub fn account_of(name: &str) -> Option<&'static str> {
    let other = || ACCOUNTS.iter().find(|(addon, _)| *addon == name).map(|(_, account)| *account);
    addons::find(name)
        .filter(|known| !known.role_is_optional)
        .and_then(|known| known.service_account)
        .or_else(other)
}

/// Adds the source's permissions to an add-on's role, except those that it already has.
pub fn grant(name: &str, [arns, document, well_known]: [Field; 3], addon: &mut Draft) {
    let given = addons::find(name).and_then(Definition::managed_policy_name);
    policy::attach(&arns.items(), given.as_slice(), addon);
    policy::statements(document, addon);
    let (own, others): (Vec<_>, Vec<_>) =
        policy::WELL_KNOWN.into_iter().partition(|(_, set)| *set == name && account_of(name).is_some());
    for (key, _) in own {
        well_known.get(key).carried("the add-on's role already has this policy");
    }
    policy::permissions(well_known, &others, addon);
}

/// As `NAMESPACE/NAME`.
pub fn path(account: Field) -> String {
    let text = |key: &str| account.get("metadata").get(key).text();
    format!("{}/{}", text("namespace").unwrap_or("default"), text("name").unwrap_or_default())
}

pub fn association_path(association: Field) -> String {
    let [namespace, name] = ["namespace", "serviceAccountName"].map(|key| association.get(key).text());
    format!("{}/{}", namespace.unwrap_or("kube-system"), name.unwrap_or_default())
}

pub fn convert(cluster: &Cluster, spec: &mut Draft) {
    let irsa = cluster.all("iam.serviceAccounts").into_iter().map(|source| (source, false));
    let associations = cluster.all("iam.podIdentityAssociations").into_iter().map(|source| (source, true));
    for (source, is_association) in irsa.chain(associations) {
        let path = if is_association { association_path(source) } else { path(source) };
        let listed = spec.get("addons").into_iter().flat_map(Draft::entries).map(|(name, _)| name);
        let owner = listed.chain(["vpc-cni"]).find(|name| account_of(name) == Some(&path));
        if let Some(name) = owner.map(str::to_owned) {
            add_to_addon(source, is_association, &name, cluster, spec.at("addons").entry(&name));
        } else {
            let account =
                if is_association { association(source, cluster) } else { irsa_account(source, cluster) };
            spec.push("serviceAccounts", account);
        }
    }
}

/// The fields that give a role its permissions: policy ARNs, an inline policy, and well-known policies.
fn grants(source: Field, is_association: bool) -> [Field; 3] {
    let [arns, document] = if is_association {
        ["permissionPolicyARNs", "permissionPolicy"]
    } else {
        ["attachPolicyARNs", "attachPolicy"]
    };
    [arns, document, "wellKnownPolicies"].map(|key| source.get(key))
}

fn account(source: Field, is_association: bool, cluster: &Cluster) -> Draft {
    let mut account = Draft::map().origin(source);
    let [arns, document, well_known] = grants(source, is_association);
    policy::attach(&arns.items(), &[], &mut account);
    policy::statements(document, &mut account);
    policy::permissions(well_known, &policy::WELL_KNOWN, &mut account);
    account.set("identity", identity(is_association, cluster));
    let name = source.get("roleName");
    if cluster.name == cluster.new_name {
        account.set("roleName", name.scalar());
    } else {
        name.changed("the old cluster's role has this name, so the new role gets a different one");
    }
    account.with("tags", source.get("tags").string_map())
}

/// `None` if it matches `eks.identity`.
fn identity(is_association: bool, cluster: &Cluster) -> Option<Draft> {
    let default_is_irsa = cluster.get("iam.withOIDC").is_true();
    match (is_association, default_is_irsa) {
        (true, true) => Some("podIdentity".into()),
        (false, false) => Some("irsa".into()),
        _ => None,
    }
}

pub fn own_irsa_role(arn: Field, cluster: &Cluster) -> Option<Draft> {
    let note = "its trust policy must name the new cluster's OIDC provider";
    if cluster.name == cluster.new_name {
        return arn.scalar();
    }
    arn.changed(note);
    arn.scalar().map(|role| role.comment(note))
}

fn irsa_account(source: Field, cluster: &Cluster) -> Draft {
    let (mut account, metadata) = (account(source, false, cluster), source.get("metadata"));
    account.set("name", metadata.get("name").scalar());
    account
        .set("namespace", metadata.get("namespace").scalar().unwrap_or_else(|| "default".into()).essential());
    account.set("role", own_irsa_role(source.get("attachRoleARN"), cluster));
    account.set("permissionsBoundary", source.get("permissionsBoundary").scalar());
    let role_only = source.get("roleOnly");
    account.set("create", role_only.if_true(false));
    for key in ["labels", "annotations"] {
        if role_only.is_true() {
            metadata.get(key).carried("with `roleOnly` no service account is created, so it has no effect");
        } else {
            account.set(key, metadata.get(key).string_map());
        }
    }
    source.get("status").carried("eksctl writes this field, and it has no effect");
    let help = "list each of the others too";
    source.get("subjectPattern").dropped("the role trusts only this service account", help);
    account
}

fn association(source: Field, cluster: &Cluster) -> Draft {
    let mut account = account(source, true, cluster);
    let paths = [
        ("serviceAccountName", "name"),
        ("namespace", "namespace"),
        ("roleARN", "role"),
        ("permissionsBoundaryARN", "permissionsBoundary"),
        ("targetRoleARN", "targetRole"),
    ];
    copy_scalars(source, &mut account, &paths);
    account.set("create", source.get("createServiceAccount").if_true(true));
    account.set("sessionTags", source.get("disableSessionTags").if_true(false));
    source.get("permissionPolicyName").changed("terrakeel names the role's inline policy");
    let reason = "a spec has no session policies, so the pods get all that the role allows";
    source.get("policy").dropped(reason, "narrow the role");
    account
}

/// The add-on defines the role of its service account, so the permissions go to the add-on.
pub fn add_to_addon(source: Field, is_association: bool, name: &str, cluster: &Cluster, addon: &mut Draft) {
    grant(name, grants(source, is_association), addon);
    let role = if is_association {
        source.get("roleARN").scalar()
    } else {
        own_irsa_role(source.get("attachRoleARN"), cluster)
    };
    addon.set("role", role);
    addon.set("identity", identity(is_association, cluster));
    if addons::find(name).is_none() {
        let path = account_of(name).map_or_else(|| association_path(source), str::to_owned);
        addon.set("serviceAccount", Draft::from(path));
    }
    let names = "metadata.name metadata.namespace serviceAccountName namespace roleOnly createServiceAccount";
    source.each(names).carried(format!("the {name} add-on has this service account and its role"));
    source
        .each("roleName permissionPolicyName")
        .changed(format!("terrakeel names the {name} add-on's role and policy"));
    let rest = "metadata.labels metadata.annotations tags permissionsBoundary permissionsBoundaryARN targetRoleARN \
                disableSessionTags policy subjectPattern status";
    let reason = format!("the {name} add-on creates this service account and its role");
    source.each(rest).dropped(reason, "set it in infra/addons.tf");
}
