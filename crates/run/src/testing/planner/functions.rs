//! The functions that terrakeel renders.

use ipnet::IpNet;
use serde_json::Value;
use terrakeel_core::cluster::names;

use super::unknown::{UNKNOWN, has_unknown, is_unknown};

const PUBLIC_KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";

pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub fn call(name: &str, arguments: &[Value]) -> Value {
    // These keep the known items of a collection.
    let is_shallow = ["concat", "values"].contains(&name);
    if arguments.iter().any(if is_shallow { is_unknown } else { has_unknown }) {
        return UNKNOWN.into();
    }
    let string = |index: usize| arguments[index].as_str().unwrap();
    let number = |index: usize| usize::try_from(arguments[index].as_u64().unwrap()).unwrap();
    let list = |index: usize| arguments[index].as_array().unwrap().iter();
    match name {
        // User data stays readable, since the fake cloud takes a node's labels from it.
        "base64encode" | "pathexpand" | "sensitive" | "tolist" => arguments[0].clone(),
        "basename" => string(0).rsplit('/').next().into(),
        "cidrhost" => {
            string(0).parse::<IpNet>().unwrap().hosts().nth(number(1) - 1).map(|it| it.to_string()).into()
        }
        "cidrsubnet" => {
            let network: IpNet = string(0).parse().unwrap();
            let mut subnets =
                network.subnets(network.prefix_len() + u8::try_from(number(1)).unwrap()).unwrap();
            subnets.nth(number(2)).map(|it| it.to_string()).into()
        }
        "concat" => (0..arguments.len()).flat_map(list).cloned().collect(),
        "distinct" | "toset" => list(0).collect::<indexmap::IndexSet<_>>().into_iter().cloned().collect(),
        // A test does not read the home directory.
        "file" if string(0).starts_with('~') => PUBLIC_KEY.into(),
        "file" => fs_err::read_to_string(string(0)).unwrap().into(),
        "join" => list(1).map(text).collect::<Vec<_>>().join(string(0)).into(),
        "jsondecode" => serde_json::from_str(string(0)).unwrap(),
        // JSON is YAML.
        "jsonencode" | "yamlencode" => arguments[0].to_string().into(),
        "length" => list(0).len().into(),
        "replace" => match (string(1), string(0).split_once(":role/")) {
            ("/:role/.*//", Some((account, path))) => {
                format!("{account}:role/{}", path.rsplit('/').next().unwrap()).into()
            }
            ("/:role/.*//", None) => arguments[0].clone(),
            (r"/[\\,{]/", _) => string(0).replace('\\', r"\\").replace(',', r"\,").replace('{', r"\{").into(),
            (pattern, _) => panic!("the fake Terraform does not know the pattern {pattern}"),
        },
        "sha256" => names::digest(string(0).as_bytes()).into(),
        "strcontains" => string(0).contains(string(1)).into(),
        "substr" => string(0).chars().skip(number(1)).take(number(2)).collect::<String>().into(),
        "trimprefix" => string(0).strip_prefix(string(1)).unwrap_or(string(0)).into(),
        "trimspace" => string(0).trim().into(),
        "values" => arguments[0].as_object().unwrap().values().cloned().collect(),
        _ => panic!("the fake Terraform has no function {name}"),
    }
}
