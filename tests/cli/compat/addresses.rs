//! What would make Terraform destroy something that an earlier build's output created.

use std::collections::BTreeMap;

use hcl_edit::expr::{Expression, ObjectKey};

use crate::support::{Project, Rendered};

/// A new value for one of these replaces the resource, or for the backend's, loses the state.
const IDENTIFYING: [&str; 18] = [
    "name",
    "name_prefix",
    "account_id",
    "addon_name",
    "availability_zone",
    "bucket",
    "cidr_block",
    "fargate_profile_name",
    "ip_cidr_range",
    "metadata.name",
    "namespace",
    "node_group_name",
    "node_group_name_prefix",
    "principal_arn",
    "zone",
    "backend.bucket",
    "backend.key",
    "backend.prefix",
];
/// Nothing of these is in the state, and no other root can read them.
const STATELESS: [&str; 7] = ["check", "data", "import", "locals", "moved", "provider", "variable"];

type Identity = BTreeMap<String, String>;

/// One line for each resource or output of `old` that `new` drops, or gives another name.
pub fn broken(old: &Rendered, new: &Rendered) -> Vec<String> {
    let (now, moves) = (instances(new), moves(new));
    let verdict = |(address, was): (String, Identity)| {
        let Some(is) = now.get(&destination(&address, &moves)) else {
            return Some(format!("{address} is gone, with no `moved` block"));
        };
        let (name, value) = was.iter().find(|(name, value)| is.get(*name) != Some(value))?;
        Some(format!("{address} no longer has {name} = {value}"))
    };
    instances(old).into_iter().filter_map(verdict).collect()
}

fn instances(rendered: &Rendered) -> BTreeMap<String, Identity> {
    let mut all = BTreeMap::new();
    for block in &rendered.blocks {
        let kind = block.address.split(['/', '.']).nth(1).unwrap();
        if STATELESS.contains(&kind) {
            continue;
        }
        let is_identifying = |(name, source): &&(String, String)| {
            let is_literal = source.starts_with('"') && !source.contains("${");
            let is_fixed_text = kind == "aws_security_group" && name == "description";
            is_literal && (IDENTIFYING.contains(&name.as_str()) || is_fixed_text)
        };
        let identity: Identity = block.attributes.iter().filter(is_identifying).cloned().collect();
        let keys = block.find("for_each").and_then(written_keys).unwrap_or_else(|| vec![String::new()]);
        all.extend(keys.iter().map(|key| (format!("{}{key}", block.address), identity.clone())));
    }
    all
}

/// Each as `["KEY"]`. `None` if only Terraform can tell.
fn written_keys(for_each: &str) -> Option<Vec<String>> {
    let keys: Vec<String> = match for_each.parse().unwrap() {
        Expression::Object(entries) => {
            let text = |(key, _): (&ObjectKey, _)| match key {
                ObjectKey::Ident(name) => Some(name.as_str().to_owned()),
                ObjectKey::Expression(key) => key.as_str().map(str::to_owned),
            };
            entries.iter().map(text).collect::<Option<_>>()?
        }
        Expression::FuncCall(call) if call.name.name.as_str() == "toset" => {
            let items = call.args.iter().next()?.as_array()?;
            items.iter().map(|item| item.as_str().map(str::to_owned)).collect::<Option<_>>()?
        }
        _ => return None,
    };
    Some(keys.iter().map(|key| format!("[{key:?}]")).collect())
}

fn moves(rendered: &Rendered) -> BTreeMap<String, String> {
    let blocks = rendered.blocks.iter().filter_map(|it| Some((it.address.strip_suffix("/moved")?, it)));
    blocks
        .map(|(root, it)| (format!("{root}/{}", it.get("from")), format!("{root}/{}", it.get("to"))))
        .collect()
}

/// A block moves one instance or all of a resource's, and the next block may move that again.
fn destination(address: &str, moves: &BTreeMap<String, String>) -> String {
    moves.iter().fold(address.to_owned(), |address, _| {
        let (resource, key) = address.split_at(address.find('[').unwrap_or(address.len()));
        let with_resource = moves.get(resource).map(|to| format!("{to}{key}"));
        moves.get(&address).cloned().or(with_resource).unwrap_or(address)
    })
}

const BEFORE: &str = r#"
resource "aws_iam_role" "a" {
  name = "shop"
}
resource "aws_iam_role_policy_attachment" "a" {
  for_each = { one = 1, "two" = 2 }
}
resource "aws_eks_addon" "a" {
  for_each = toset(["dns"])
}
output "vpc_id" {}
"#;

fn broken_by(old: &str, new: &str, moved: &[(&str, &str)]) -> Vec<String> {
    let folder = |text: String| {
        let project = Project::empty();
        project.write("out/infra/main.tf", text);
        Rendered::read(project)
    };
    let moved = moved.iter().map(|(from, to)| format!("moved {{\nfrom = {from}\nto = {to}\n}}\n"));
    let after: String = std::iter::once(BEFORE.replace(old, new)).chain(moved).collect();
    broken(&folder(BEFORE.to_owned()), &folder(after))
}

#[test]
fn a_changed_address_is_noticed_and_a_moved_block_mends_it() {
    let attachment = |key: &str| format!("aws_iam_role_policy_attachment.a[\"{key}\"]");
    let (two, three) = (attachment("two"), attachment("three"));
    let changes = [
        ("role\" \"a", "role\" \"b", "aws_iam_role.a", ("aws_iam_role.a", "aws_iam_role.b")),
        ("\"two\"", "three", &two, (&two, &three)),
        ("addon\" \"a", "addon\" \"b", "aws_eks_addon.a[\"dns\"]", ("aws_eks_addon.a", "aws_eks_addon.b")),
    ];
    for (old, new, lost, moved) in changes {
        let gone = [format!("infra/{lost} is gone, with no `moved` block")];
        assert_eq!(broken_by(old, new, &[]), gone);
        assert_eq!(broken_by(old, new, &[(moved.0, "aws_vpc.absent")]), gone);
        assert_eq!(broken_by(old, new, &[moved]), [""; 0]);
        assert_eq!(broken_by(old, new, &[(moved.0, "aws_x.y"), ("aws_x.y", moved.1)]), [""; 0]);
    }
}

#[test]
fn a_new_name_and_a_lost_output_are_noticed() {
    assert_eq!(broken_by("shop", "store", &[]), ["infra/aws_iam_role.a no longer has name = \"shop\""]);
    assert_eq!(broken_by("vpc_id", "vpc", &[]), ["infra/output.vpc_id is gone, with no `moved` block"]);
}
