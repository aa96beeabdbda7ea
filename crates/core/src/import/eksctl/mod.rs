//! Converts an eksctl `ClusterConfig` to a spec for EKS. Meanings and defaults are those of eksctl 0.230.

mod access;
mod addons;
mod api;
mod boot;
mod capabilities;
mod config;
mod control_plane;
mod instances;
mod launch;
mod network;
mod node_access;
mod policy;
mod pool;
mod service_accounts;
mod tags;
mod unsupported;

use config::{Cluster, Group};

use super::convert::{add_groups, copy_scalars, is_unique, tier};
use super::{Context, Draft, Field, Record, Tool};
use crate::catalog::versions::{Minor, OLDEST_EXTENDED, RECOMMENDED};
use crate::diagnostic::Result;

pub const TOOL: Tool = Tool {
    name: "eksctl",
    groups: &["eksctl.io"],
    unknown_key_note: "eksctl has no such field here; fix the source if you want its effect",
    adoption_hint: ", or take it over with `terrakeel adopt`",
    convert,
};

fn convert(documents: &[Field], context: &mut Context) -> Result<Draft> {
    config::require_one_cluster(documents)?;
    let [name, region] = ["metadata.name", "metadata.region"].map(|path| config::first(documents, path));
    let mut spec = context.start("eks", name)?;
    let no_region =
        || region.error("the cluster has no region", "add `metadata.region`, which eksctl needs too");
    spec.set("region", region.scalar().ok_or_else(no_region)?);
    let (kubernetes, keeps_version) = version(config::first(documents, "metadata.version"));
    spec.set("kubernetes", kubernetes);
    let cluster = &Cluster {
        name: name.text().unwrap_or_default(),
        new_name: context.new_name.or(name.text()).unwrap_or_default(),
        region: region.text().unwrap_or_default(),
        keeps_version,
        documents,
    };
    cluster.get("metadata.annotations").carried("annotations have no effect on the cluster");
    spec.set("tags", tags::of_cluster(cluster));
    let network = network::Network::read(cluster)?;
    network.convert(cluster, &mut spec);
    control_plane::convert(cluster, &mut spec);
    pool::convert(cluster, &network, &mut spec);
    pool::fargate_profiles(cluster, &network, &mut spec);
    api::convert(cluster, &network, &mut spec);
    access::convert(cluster, &mut spec);
    addons::convert(cluster, &mut spec);
    service_accounts::convert(cluster, &mut spec);
    capabilities::convert(cluster, &mut spec);
    unsupported::in_cluster(cluster);
    Ok(spec)
}

/// Also returns whether the source's version is kept.
fn version(written: Field) -> (Draft, bool) {
    let current = Draft::from(RECOMMENDED.to_string());
    let Some(text) = written.text() else { return (current.comment("the source sets no version"), true) };
    let minor = text.trim_start_matches('v').split('.').take(2).collect::<Vec<_>>().join(".");
    match minor.parse::<Minor>() {
        Ok(minor) if minor >= OLDEST_EXTENDED => (Draft::from(minor.to_string()).origin(written), true),
        Ok(minor) => {
            written.changed(format!(
                "EKS can no longer create {minor}, so it is {RECOMMENDED}; check your manifests for removed APIs"
            ));
            (current.comment(format!("was {minor}, which EKS can no longer create")), false)
        }
        Err(()) if ["latest", "default", "auto"].contains(&text) => {
            written.changed(format!("a spec needs an explicit version, so it is {RECOMMENDED}"));
            (current, true)
        }
        Err(()) => {
            written
                .dropped(format!("`{text}` is not a version of Kubernetes"), "set `kubernetes` in the spec");
            (current, false)
        }
    }
}
