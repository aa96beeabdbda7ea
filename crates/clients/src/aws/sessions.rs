//! Sessions of Session Manager, which forward a port through a cluster's jump host.

use std::sync::Arc;

use serde_json::json;
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::platform::aws::CLUSTER_TAG;
use terrakeel_core::platform::eks::tunnel::{DOCUMENT, instance_name};

use super::query::{EC2, items, text};
use super::token::domain;
use super::{AwsClient, Delegation};
use crate::tunnel::{PluginProcess, Session, Tunnel, find_plugin};

pub trait Tunnels {
    fn find_tunnel_program(&self) -> Result<()>;

    /// A proxy on `port` that leads to the API at `server`. `None` if the cluster has no running jump host.
    fn tunnel(&self, cluster: &str, server: &str, port: u16) -> Result<Option<Tunnel>>;
}

impl Tunnels for AwsClient {
    fn find_tunnel_program(&self) -> Result<()> {
        find_plugin().map(drop)
    }

    fn tunnel(&self, cluster: &str, server: &str, port: u16) -> Result<Option<Tunnel>> {
        if self.jump_host(cluster)?.is_none() {
            return Ok(None);
        }
        let address = server.trim_start_matches("https://").trim_end_matches('/');
        let (host, remote_port) = address.rsplit_once(':').unwrap_or((address, "443"));
        let [cluster, host, remote_port] = [cluster, host, remote_port].map(str::to_owned);
        let (aws, credentials, address) =
            (self.clone(), Delegation::of(self.clone())?, format!("{host}:{remote_port}"));
        let start = move || aws.start_session(&cluster, &host, &remote_port, &credentials);
        Tunnel::listen(address, port, Box::new(start)).map(Some)
    }
}

impl AwsClient {
    fn jump_host(&self, cluster: &str) -> Result<Option<String>> {
        let (tag, name) = (format!("tag:{CLUSTER_TAG}"), instance_name(cluster));
        let filters = [
            ("Filter.1.Name", "instance-state-name"),
            ("Filter.1.Value.1", "running"),
            ("Filter.2.Name", &tag),
            ("Filter.2.Value.1", cluster),
            ("Filter.3.Name", "tag:Name"),
            ("Filter.3.Value.1", &name),
        ];
        let reservations = self.query_all(&EC2, "DescribeInstances", "reservationSet", &filters)?;
        let mut instances = reservations.iter().flat_map(|it| items(&it["instancesSet"]));
        Ok(instances.next().map(|instance| text(&instance["instanceId"])))
    }

    fn start_session(
        &self,
        cluster: &str,
        host: &str,
        port: &str,
        credentials: &Delegation,
    ) -> Result<Arc<dyn Session>> {
        let plugin = find_plugin()?;
        let Some(instance) = self.jump_host(cluster)? else { return Err(no_jump_host(cluster).into()) };
        // With no `localPortNumber`, the plugin takes a free port.
        let parameters = [("host", host), ("portNumber", port)]
            .map(|(name, value)| (name.to_owned(), vec![value.to_owned()]));
        let request = json!({ "Target": instance, "DocumentName": DOCUMENT, "Parameters": { "host": [host], "portNumber": [port] } });
        let call =
            self.client(aws_sdk_ssm::Client::new)?.start_session().target(&instance).document_name(DOCUMENT);
        let started = self.find(
            "ssm:StartSession",
            "TargetNotConnected",
            call.set_parameters(Some(parameters.into())).send(),
        )?;
        let Some(started) = started else {
            let message = format!("the jump host {instance} is not connected to Session Manager");
            let help =
                "a new one takes a minute or two; it needs NAT, or the VPC endpoints `ssm` and `ssmmessages`";
            return Err(Diagnostic::error(Code::TunnelFailed, message, help).into());
        };
        let (Some(id), Some(token), Some(url)) =
            (started.session_id, started.token_value, started.stream_url)
        else {
            return Err(super::failure::incomplete("ssm:StartSession", "a session").into());
        };
        let response = json!({ "SessionId": id, "TokenValue": token, "StreamUrl": url });
        let region = self.region.as_ref();
        let endpoint = self
            .configured_endpoint("ssm")
            .unwrap_or_else(|| format!("https://ssm.{region}.{}", domain(region)));
        Ok(Arc::new(PluginProcess::start(&plugin, region, &endpoint, (&request, &response), credentials)?))
    }
}

pub fn no_jump_host(cluster: &str) -> Diagnostic {
    let help = "start it if it is stopped; otherwise `terrakeel up` creates it, with `--skip-lease` if the API is out of reach";
    Diagnostic::error(Code::TunnelFailed, format!("cluster {cluster} has no running jump host"), help)
}
