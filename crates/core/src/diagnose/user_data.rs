//! Reads from an instance's user data how it joins a cluster. The text itself may hold secrets, and is not kept.

use serde::Serialize;
use serde_json::Value;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    #[default]
    Empty,
    /// nodeadm's, for AL2023.
    NodeConfig,
    /// A `NodeConfig` that is not valid YAML.
    BrokenNodeConfig,
    /// A script that calls `/etc/eks/bootstrap.sh`, for Amazon Linux 2 and Ubuntu.
    BootstrapScript,
    /// Bottlerocket's.
    Toml,
    /// Some other script or cloud-init configuration.
    Other,
}

#[derive(Debug, Clone, Default, Serialize)]
#[expect(clippy::struct_excessive_bools, reason = "the facts are independent")]
pub struct UserData {
    pub format: Format,
    pub cluster: Option<String>,
    pub endpoint: Option<String>,
    #[serde(skip)]
    pub certificate_authority: Option<String>,
    pub has_service_cidr: bool,
    /// The keys of the labels that the kubelet is to set.
    pub labels: Vec<String>,
    /// Whether a script may configure the node in ways that cannot be read here.
    pub has_own_setup: bool,
    pub uses_proxy: bool,
    /// Whether the node asks EKS for the cluster's endpoint and CA. Only `bootstrap.sh` does, if it is not given both.
    pub describes_cluster: bool,
}

const NODE_CONFIG: &str = "application/node.eks.aws";

impl UserData {
    pub fn read(text: &str) -> Self {
        let lower = text.to_lowercase();
        let mut data = Self {
            uses_proxy: lower.contains("https_proxy") || lower.contains("https-proxy"),
            has_own_setup: ["nodeadm", "kubelet.service", "kubeadm", "#include"]
                .iter()
                .any(|word| text.contains(word)),
            ..Self::default()
        };
        let configs = node_configs(text);
        if !configs.is_empty() {
            data.format = Format::NodeConfig;
            for config in configs {
                data.add_node_config(&config);
            }
        } else if text.contains("/etc/eks/bootstrap.sh") {
            data.format = Format::BootstrapScript;
            data.describes_cluster =
                !text.contains("--apiserver-endpoint") || !text.contains("--b64-cluster-ca");
            data.add_labels(text);
        } else if text.lines().any(|line| line.trim_start_matches([' ', '[', '"']).starts_with("settings")) {
            data.format = Format::Toml;
            data.add_toml(text);
        } else if !text.trim().is_empty() {
            data.format = Format::Other;
        }
        data
    }

    /// nodeadm merges them, and the last value wins.
    fn add_node_config(&mut self, config: &str) {
        let Ok(config) = serde_saphyr::from_str::<Value>(config) else {
            self.format = Format::BrokenNodeConfig;
            return;
        };
        let cluster = &config["spec"]["cluster"];
        for (own, key) in [
            (&mut self.cluster, "name"),
            (&mut self.endpoint, "apiServerEndpoint"),
            (&mut self.certificate_authority, "certificateAuthority"),
        ] {
            if let Some(value) = cluster[key].as_str() {
                *own = Some(value.to_owned());
            }
        }
        self.has_service_cidr |= cluster["cidr"].is_string();
        for flag in
            config["spec"]["kubelet"]["flags"].as_array().into_iter().flatten().filter_map(Value::as_str)
        {
            self.add_labels(flag);
        }
    }

    fn add_labels(&mut self, flags: &str) {
        for rest in flags.split("--node-labels=").skip(1) {
            let list = rest.split_whitespace().next().unwrap_or_default().trim_matches(['"', '\'']);
            self.labels.extend(list.split(',').filter_map(|label| Some(label.split_once('=')?.0.to_owned())));
        }
    }

    fn add_toml(&mut self, text: &str) {
        let mut table = String::new();
        for line in text.lines().map(|line| line.trim().replace(['"', '\''], "")) {
            if let Some(name) = line.strip_prefix('[') {
                table = format!("{}.", name.split(']').next().unwrap_or_default());
            } else if let Some((key, value)) = line.split_once('=') {
                let value = value.split_whitespace().next().map(str::to_owned);
                match format!("{table}{}", key.trim()).strip_prefix("settings.kubernetes.") {
                    Some("cluster-name") => self.cluster = value,
                    Some("api-server") => self.endpoint = value,
                    Some("cluster-certificate") => self.certificate_authority = value,
                    Some(key) => self.labels.extend(key.strip_prefix("node-labels.").map(str::to_owned)),
                    None => {}
                }
            }
        }
    }
}

/// The MIME parts for nodeadm, or else the whole text if it is a `NodeConfig`.
fn node_configs(text: &str) -> Vec<String> {
    let text = text.replace("\r\n", "\n");
    let boundary = text.split_once("boundary=").and_then(|(_, rest)| rest.split(['\n', ';']).next());
    let Some(boundary) = boundary else {
        let is_config = text.contains("NodeConfig") && !text.starts_with("#!") && !text.starts_with("#cloud");
        return if is_config { vec![text] } else { Vec::new() };
    };
    let separator = format!("\n--{}", boundary.trim().trim_matches('"'));
    let parts = text.split(&separator).filter_map(|part| part.split_once("\n\n"));
    parts.filter(|(headers, _)| headers.contains(NODE_CONFIG)).map(|(_, body)| body.to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mime(parts: &[(&str, &str)]) -> String {
        let parts: Vec<String> =
            parts.iter().map(|(kind, body)| format!("--//\nContent-Type: {kind}\n\n{body}\n")).collect();
        format!(
            "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"//\"\n\n{}--//--\n",
            parts.concat()
        )
    }

    #[test]
    fn node_configs_are_merged_across_parts() {
        let own = "---\nkind: NodeConfig\nspec:\n  kubelet:\n    flags: ['--node-labels=a=1,b/c=2 --v=2']";
        let of_eks = "kind: NodeConfig\nspec:\n  cluster: {name: shop, cidr: 172.20.0.0/16}";
        let text =
            mime(&[(NODE_CONFIG, of_eks), ("text/x-shellscript", "#!/bin/sh\n: {"), (NODE_CONFIG, own)]);
        for text in [text.replace('\n', "\r\n"), text] {
            let data = UserData::read(&text);
            assert_eq!((data.format, data.cluster.as_deref()), (Format::NodeConfig, Some("shop")));
            assert!(data.has_service_cidr && data.endpoint.is_none());
            assert_eq!(data.labels, ["a", "b/c"]);
        }
    }

    #[test]
    fn toml_may_have_tables_or_dotted_keys() {
        let data = UserData::read(
            "settings.kubernetes.cluster-name = 'shop'\n[settings.kubernetes]\n\"cluster-certificate\" = \"QQ==\" # CA\n\
             [settings.kubernetes.node-labels]\n\"a.b/c\" = \"d\"\n",
        );
        assert_eq!(
            (data.cluster.as_deref(), data.certificate_authority.as_deref()),
            (Some("shop"), Some("QQ=="))
        );
        assert_eq!(data.labels, ["a.b/c"]);
    }

    #[test]
    fn each_format_is_told_from_the_others() {
        for (text, format) in [
            (" \n", Format::Empty),
            ("apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\n", Format::NodeConfig),
            (&mime(&[(NODE_CONFIG, "spec: [")]), Format::BrokenNodeConfig),
            (&mime(&[("text/x-shellscript", "/etc/eks/bootstrap.sh shop")]), Format::BootstrapScript),
            ("#!/bin/sh\ncat > /etc/c <<E\nkind: NodeConfig\nE\nnodeadm init", Format::Other),
            ("[settings.kubernetes]\n", Format::Toml),
        ] {
            assert_eq!(UserData::read(text).format, format, "{text}");
        }
    }
}
