//! From an eksctl `ClusterConfig` to a spec for EKS.

use super::{Context, Draft, Field, Tool};
use crate::catalog::versions::RECOMMENDED;
use crate::diagnostic::Result;

pub const TOOL: Tool = Tool {
    name: "eksctl",
    groups: &["eksctl.io"],
    unknown: "terrakeel has no counterpart for it; add it to the output by hand if you need it",
    takeover: ", or take it over with `terrakeel adopt`",
    rules,
};

fn rules(documents: &[Field], context: &mut Context) -> Result<Draft> {
    let config = documents[0];
    let mut spec = context.start("eks", config.get("metadata.name"))?;
    spec.set("region", config.get("metadata.region").copy());
    spec.set("kubernetes", config.get("metadata.version").copy().unwrap_or(RECOMMENDED.to_string().into()));
    spec.set("tags", config.get("metadata.tags").copy());
    Ok(spec)
}
