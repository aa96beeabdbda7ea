//! Tells inline rules and routes apart by their source files. A plan has one list of references for all of a
//! resource's blocks, so it does not show which block names which security group or gateway.

use hcl_edit::expr::Expression;
use hcl_edit::structure::{Block, BlockLabel, Body};
use serde_json::{Map, Value, json};

use crate::audit::rules::PortRange;
use crate::audit::{Document, Resource, address, value};

const INLINE: [&str; 3] = ["ingress", "egress", "route"];
/// The key under which an expression gets the arguments of each of its blocks.
const BLOCKS: &str = "blocks";

impl Document {
    /// `read` gets a module's directory, relative to the root module, and returns the texts of its `.tf` files.
    /// A resource whose source is missing, or does not agree with the plan, stays as the plan has it.
    pub fn read_sources(&mut self, read: &dyn Fn(&str) -> Vec<String>) {
        read_module(&mut self.configuration, ".", read);
    }
}

fn read_module(module: &mut Value, directory: &str, read: &dyn Fn(&str) -> Vec<String>) {
    let mut files: Option<Vec<Body>> = None;
    for resource in module.get_mut("resources").and_then(Value::as_array_mut).into_iter().flatten() {
        for name in INLINE {
            if resource["expressions"][name].get("references").is_none() {
                continue;
            }
            let parse = || read(directory).iter().filter_map(|text| text.parse().ok()).collect();
            let mut blocks =
                files.get_or_insert_with(parse).iter().flat_map(|file| file.get_blocks("resource"));
            let written = blocks.find(|block| resource["address"] == labels(block));
            if let Some(blocks) = written.and_then(|block| split(block, name, &resource["expressions"][name]))
            {
                resource["expressions"][name][BLOCKS] = blocks;
            }
        }
    }
    let calls = module.get_mut("module_calls").and_then(Value::as_object_mut);
    for call in calls.into_iter().flat_map(Map::values_mut) {
        if let Some(source) = call["source"].as_str().filter(|source| source.starts_with('.')) {
            let directory = format!("{directory}/{source}");
            read_module(&mut call["module"], &directory, read);
        }
    }
}

fn labels(block: &Block) -> String {
    block.labels.iter().map(BlockLabel::as_str).collect::<Vec<_>>().join(".")
}

/// The arguments of each block called `name`, in the form of a plan's expressions.
fn split(resource: &Block, name: &str, expression: &Value) -> Option<Value> {
    if resource.body.get_blocks("dynamic").any(|block| labels(block) == name) {
        return None;
    }
    let references = address::references(expression);
    let (mut blocks, mut unused) = (Vec::new(), references.clone());
    for block in resource.body.get_blocks(name) {
        let mut arguments = Map::new();
        for argument in block.body.attributes() {
            let text = argument.value.to_string();
            let own: Vec<&str> = references.iter().copied().filter(|one| has_reference(&text, one)).collect();
            unused.retain(|reference| !own.contains(reference));
            let expression = match &argument.value {
                Expression::String(text) => json!({ "constant_value": text.as_str() }),
                Expression::Number(number) => json!({ "constant_value": number.value().to_string() }),
                _ if own.is_empty() => continue,
                _ => json!({ "references": own }),
            };
            arguments.insert(argument.key.as_str().to_owned(), expression);
        }
        blocks.push(arguments);
    }
    unused.is_empty().then(|| blocks.into())
}

fn has_reference(text: &str, reference: &str) -> bool {
    let is_in_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
    text.match_indices(reference).any(|(start, _)| {
        !text[..start].ends_with(|c| is_in_name(c) || c == '.')
            && !text[start + reference.len()..].starts_with(is_in_name)
    })
}

/// The expressions that may set a path such as `ingress.2.security_groups`. `None` if no source says.
pub fn expressions<'d>(all: &'d Value, resource: &Resource, path: &str) -> Option<Vec<&'d Value>> {
    let (item, argument) = path.rsplit_once('.')?;
    let (name, _) = item.split_once('.')?;
    let blocks = value::items(all[name].get(BLOCKS)?).iter();
    let matching = blocks.filter(|block| may_have_written(block, resource.get(item)));
    let found: Vec<&Value> = matching.filter_map(|block| block.get(argument)).collect();
    (!found.is_empty()).then_some(found)
}

/// Whether the block's literals are those of the planned rule or route.
fn may_have_written(block: &Value, planned: &Value) -> bool {
    let protocol = |name| PortRange::new(name, &Value::Null, &Value::Null);
    block.as_object().into_iter().flatten().all(|(name, expression)| {
        match (expression["constant_value"].as_str(), &planned[name]) {
            (Some(written), Value::String(planned)) if name == "protocol" => {
                protocol(written) == protocol(planned)
            }
            (Some(written), Value::String(planned)) => written == planned,
            (Some(written), Value::Number(planned)) => written.parse().ok() == planned.as_f64(),
            _ => true,
        }
    })
}
