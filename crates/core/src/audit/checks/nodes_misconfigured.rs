//! EKS nodes that cannot launch or join because of their launch template, AMI or user data.

use crate::audit::aws::{EksCluster, NodeGroup, cluster_tag, fixes, modules};
use crate::audit::{Check, Findings, Fix, InUp, Inventory, KEY, Resource, Target, Tracer, reference};
use crate::catalog::machines::{Architecture, Hardware};
use crate::catalog::versions::Minor;
use crate::diagnostic::{Code, Severity};
use crate::hcl::{Block, Expr, Object, call, code, heredoc, list};

pub const CHECK: Check = Check {
    code: Code::NodesMisconfigured,
    description: "The launch template, AMI, version or user data of EKS nodes keeps them from launching or joining. \
                  It is a warning if an AMI or a grant from elsewhere may make up for it.",
    remedy: "Change the setting that the finding shows. The EKS user guide lists the rules under \"Customize managed \
             nodes with launch templates\".",
    severity: Severity::Error,
    in_up: InUp::Blocks,
    find,
};

/// AWS publishes no Amazon Linux 2 for later versions.
const LAST_WITH_AL2: Minor = Minor(32);
const MIME: &str = "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"//\"\n\n--//\n\
                    Content-Type: text/x-shellscript\n\n#!/bin/bash\n--//--";
const BOOTSTRAP: &str = "/etc/eks/bootstrap.sh";

fn find(Inventory { eks, tracer, .. }: &Inventory, findings: &mut Findings) {
    for cluster in eks {
        for group in &cluster.node_groups {
            let mut nodes = Nodes { tracer, cluster, group, findings };
            if group.is_managed() {
                nodes.image_type();
                nodes.version();
            } else if group.is_self_managed() {
                nodes.tag();
            } else if group.is_auto_mode() {
                nodes.auto_mode_role();
            }
            for template in group.template.managed() {
                nodes.launch_settings(template);
                nodes.user_data(template, eks);
                nodes.disk_keys(template);
            }
        }
    }
}

struct Nodes<'a, 'f, 'd> {
    tracer: &'a Tracer<'d>,
    cluster: &'a EksCluster<'d>,
    group: &'a NodeGroup<'d>,
    findings: &'a mut Findings<'f>,
}

impl<'d> Nodes<'_, '_, 'd> {
    fn image_type(&mut self) {
        let (resource, ami_type) = (self.group.resource, self.group.resource.text("ami_type"));
        let templates = || self.group.template.managed();
        if let Some(kind) = ami_type.and_then(|kind| kind.strip_prefix("AL2_"))
            && let Some(version) =
                self.own_version().or(self.cluster.version()).filter(|version| *version > LAST_WITH_AL2)
        {
            let message =
                format!("there is no Amazon Linux 2 for Kubernetes {version}\nEKS refuses the group.");
            let newer = kind
                .strip_suffix("_GPU")
                .map_or_else(|| format!("AL2023_{kind}_STANDARD"), |cpu| format!("AL2023_{cpu}_NVIDIA"));
            self.findings.add(
                &resource.address,
                message,
                fixes::set(self.tracer, resource, "ami_type", newer),
            );
        }
        let has_image = templates().any(|template| self.tracer.is_set(template, "image_id"));
        let is_default = !self.tracer.is_set(resource, "ami_type")
            && !has_image
            && templates().count() == self.group.template.candidates().count();
        let Some(ami_type) =
            ami_type.filter(|kind| *kind != "CUSTOM").or(is_default.then_some("AL2023_x86_64_STANDARD"))
        else {
            return;
        };
        let (architecture, other) = if ami_type.contains("ARM_64") {
            (Architecture::Arm, ami_type.replace("ARM_64", "x86_64"))
        } else {
            (Architecture::X86, ami_type.replace("x86_64", "ARM_64"))
        };
        let mut types = resource
            .texts("instance_types")
            .into_iter()
            .chain(templates().filter_map(|one| one.text("instance_type")));
        if let Some(wrong) = types.find(|kind| Hardware::of(kind).architecture != architecture) {
            let message = format!("{wrong} cannot run the AMI type {ami_type}\nEKS refuses the group.");
            self.findings.add(
                &resource.address,
                message,
                fixes::set(self.tracer, resource, "ami_type", other),
            );
        }
    }

    fn own_version(&self) -> Option<Minor> {
        self.group.resource.text("version")?.parse().ok()
    }

    fn version(&mut self) {
        if let (Some(own), Some(of_cluster)) = (self.own_version(), self.cluster.version())
            && own > of_cluster
        {
            let resource = self.group.resource;
            let message =
                format!("its version, {own}, is newer than the cluster's {of_cluster}\nEKS refuses that.");
            let fix = fixes::set_in(
                self.tracer,
                resource,
                "",
                "",
                ("version", "kubernetes_version"),
                of_cluster.to_string(),
            );
            self.findings.add(&resource.address, message, fix);
        }
    }

    fn tag(&mut self) {
        let (resource, key) = (self.group.resource, cluster_tag(self.cluster.name));
        let may_have_it = self
            .group
            .resources()
            .any(|one| ["tag", "tags", "tag_specifications"].iter().any(|path| one.is_unknown(path)));
        if self.cluster.name.is_empty() || may_have_it || self.group.has_tag(&key) {
            return;
        }
        let message = format!("its instances lack the tag {key}\nEKS requires it of self-managed nodes.");
        let fix = if resource.kind == "aws_autoscaling_group" {
            Fix::insert(
                &resource.address,
                Block::new("tag").set("key", &key).set("value", "owned").set("propagate_at_launch", true),
            )
        } else {
            Fix::set_tag(resource, &key, Some("owned"))
        };
        self.findings.add_as(Severity::Warning, &resource.address, message, fix);
    }

    fn auto_mode_role(&mut self) {
        if self.group.role.is_empty() {
            let cluster = self.cluster.resource;
            let message = "Auto Mode's built-in pools have no node role\nEKS refuses the cluster.";
            let fix = Fix::set(
                &cluster.address,
                "# In the compute_config block.\nnode_role_arn = aws_iam_role.nodes.arn",
            );
            self.findings.add(&cluster.address, message, fix);
        }
    }

    fn launch_settings(&mut self, template: &'d Resource) {
        let (tracer, address) = (self.tracer, &template.address);
        if template.text("metadata_options.0.http_endpoint") == Some("disabled") {
            let message = "instance metadata is disabled\nA node reads its credentials and user data there, so it never joins.";
            let options = Object::new().set("http_endpoint", "enabled").set("http_tokens", "required");
            let fix = modules::set(tracer, template, "", &[("metadata_options", options.into())]);
            let own = || Fix::set(address, "# In the metadata_options block.\nhttp_endpoint = \"enabled\"");
            self.findings.add(address, message, fix.unwrap_or_else(own));
        }
        if self.group.is_self_managed() {
            if self.group.role.is_empty() {
                let message = "the nodes have no instance profile\nWithout a role they cannot authenticate, and never join.";
                let body = if template.kind == "aws_launch_template" {
                    "iam_instance_profile {\narn = aws_iam_instance_profile.nodes.arn\n}"
                } else {
                    "iam_instance_profile = aws_iam_instance_profile.nodes.name"
                };
                self.findings.add(address, message, Fix::set(address, body));
            }
            return;
        }
        for (block, argument) in [
            ("iam_instance_profile", "arn"),
            ("iam_instance_profile", "name"),
            ("network_interfaces", "subnet_id"),
            ("", "instance_initiated_shutdown_behavior"),
        ] {
            let path = if block.is_empty() { argument.to_owned() } else { format!("{block}.0.{argument}") };
            if tracer.is_set(template, &path) {
                let message = format!(
                    "the template of a managed node group sets `{}`\nEKS refuses the group.",
                    path.replace(".0", "")
                );
                let fix = fixes::set_in(
                    tracer,
                    template,
                    "Remove this.",
                    block,
                    (argument, argument),
                    code("null"),
                );
                self.findings.add(address, message, fix);
            }
        }
    }

    fn user_data(&mut self, template: &'d Resource, clusters: &[EksCluster]) {
        let (tracer, address) = (self.tracer, &template.address);
        let Some(text) = self.group.user_data(tracer) else { return };
        let is_merged = self.group.is_managed() && !tracer.is_set(template, "image_id");
        if is_merged {
            let is_amazon_linux =
                self.group.resource.text("ami_type").is_none_or(|kind| kind.starts_with("AL2"));
            if is_amazon_linux
                && !text.is_empty()
                && !text.to_lowercase().contains("multipart/")
                && is_text(&text)
            {
                let message = "the user data is not a MIME multi-part archive\nEKS cannot add its own part, and refuses the group.";
                self.findings.add(
                    address,
                    message,
                    set_user_data(template, "Put your script into this.", heredoc(MIME)),
                );
            }
        } else if text.trim().is_empty() {
            let message = "the nodes have an AMI of their own, but no user data\n\
                           Unless the AMI has the cluster's settings, nothing tells them to join.";
            let severity =
                if has_stock_image(tracer, template) { Severity::Error } else { Severity::Warning };
            let fix = modules::set(tracer, template, "", &[("enable_bootstrap_user_data", true.into())]);
            self.findings.add_as(
                severity,
                address,
                message,
                fix.unwrap_or_else(|| self.node_config(template)),
            );
        } else if let Some(name) = joined_cluster(&text)
            && clusters.iter().all(|cluster| !cluster.name.is_empty() && cluster.name != name)
        {
            let message = format!(
                "the user data joins `{name}`, but the cluster is `{}`\nThe nodes never join it.",
                self.cluster.name
            );
            self.findings.add(address, message, self.node_config(template));
        }
    }

    fn node_config(&self, template: &Resource) -> Fix {
        let of_cluster =
            |attribute| reference(&template.module, &Target::Resource(self.cluster.resource), attribute);
        let cluster = Object::new()
            .set("name", of_cluster("name"))
            .set("apiServerEndpoint", of_cluster("endpoint"))
            .set("certificateAuthority", of_cluster("certificate_authority[0].data"))
            .set("cidr", of_cluster("kubernetes_network_config[0].service_ipv4_cidr"));
        let config = Object::new()
            .set("apiVersion", "node.eks.aws/v1alpha1")
            .set("kind", "NodeConfig")
            .set("spec", Object::new().set("cluster", cluster));
        set_user_data(template, "This is for Amazon Linux 2023.", call("yamlencode", config))
    }

    /// Auto Scaling launches instances with a role of its own, which only the key's policy or a grant can admit.
    fn disk_keys(&mut self, template: &'d Resource) {
        let (tracer, document) = (self.tracer, self.tracer.document);
        if template.kind != "aws_launch_template"
            || document.has("aws_kms_grant")
            || document.has("aws_kms_key_policy")
        {
            return;
        }
        for disk in template.item_paths("block_device_mappings") {
            for key in tracer.follow_set(template, &[&format!("{disk}.ebs.0.kms_key_id")], KEY).managed() {
                let policy = key.text("policy").unwrap_or_default().replace(' ', "");
                let may_admit = ["AutoScaling", "\"AWS\":\"*\"", "\"AWS\":[\"*\"", "\"Principal\":\"*\""];
                if tracer.is_configured_unknown(key, "policy")
                    || may_admit.iter().any(|text| policy.contains(text))
                {
                    continue;
                }
                let message = "the key of the nodes' disks does not admit Auto Scaling\nWithout a grant, every instance terminates at once.";
                let role = "arn:aws:iam::123456789012:role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling";
                let operations = "CreateGrant Decrypt DescribeKey Encrypt GenerateDataKey GenerateDataKeyWithoutPlaintext ReEncryptFrom ReEncryptTo";
                let grant = Block::resource("aws_kms_grant", "auto_scaling")
                    .set("key_id", reference(&key.module, &Target::Resource(key), "arn"))
                    .note("Use your own account.")
                    .set("grantee_principal", role)
                    .set("operations", list(operations.split(' ')));
                self.findings.add_as(
                    Severity::Warning,
                    &key.address,
                    message,
                    Fix::add(&key.module, [grant]),
                );
            }
        }
    }
}

fn set_user_data(template: &Resource, note: &str, text: Expr) -> Fix {
    let value = if template.kind == "aws_launch_template" { call("base64encode", text) } else { text };
    Fix::set(&template.address, &format!("# {note}\nuser_data = {value}"))
}

/// Compressed user data stays in Base64, and so has no spaces or lines.
fn is_text(user_data: &str) -> bool {
    user_data.contains(char::is_whitespace)
}

/// Whether the AMI comes from a lookup of those that AWS publishes for EKS.
fn has_stock_image(tracer: &Tracer, template: &Resource) -> bool {
    let Some(image) = template.text("image_id").or(template.text("ami")) else { return false };
    let lookups =
        ["aws_ssm_parameter", "aws_ami"].into_iter().flat_map(|kind| tracer.document.within("", kind));
    let found = lookups
        .filter(|one| ["id", "value", "insecure_value"].iter().any(|path| one.text(path) == Some(image)));
    let is_stock = |name: &str| {
        ["/aws/service/", "amazon-eks-", "bottlerocket-"]
            .iter()
            .any(|start| name.trim_start_matches("resolve:ssm:").starts_with(start))
    };
    found.filter_map(|one| one.text("name")).chain([image]).any(is_stock)
}

/// The cluster's name in user data for `bootstrap.sh`, nodeadm or Bottlerocket, if it is a literal.
fn joined_cluster(user_data: &str) -> Option<&str> {
    let lines = || user_data.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    let name = if let Some(arguments) = lines().find_map(|line| line.strip_prefix(BOOTSTRAP)) {
        arguments.split_whitespace().next()?
    } else if user_data.contains("kind: NodeConfig") {
        let mut in_cluster = lines().skip_while(|line| *line != "cluster:").skip(1).take(4);
        in_cluster.find_map(|line| line.strip_prefix("name:"))?
    } else {
        lines().find_map(|line| line.trim_start_matches('"').strip_prefix("cluster-name"))?.split_once('=')?.1
    };
    let name = name.trim().trim_matches(['"', '\'']);
    let is_literal = name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    is_literal.then_some(name)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::audit::testing::*;

    fn audit(group: Value, template: Value) -> Vec<String> {
        let mut changes = json!({ "aws_eks_cluster.main": { "version": "1.35" }, "aws_kms_key.disks": { "arn": "arn:key" } });
        (changes["aws_eks_node_group.main"], changes["aws_launch_template.nodes"]) = (group, template);
        findings(&audit_state(&CHECK, &eks(changes)))
    }

    #[test]
    fn the_ami_type_must_suit_the_instances_and_the_version() {
        for (group, expected) in [
            (json!({ "instance_types": ["m7i.large"], "version": "1.35" }), 0),
            (json!({ "instance_types": ["m7g.large"] }), 1),
            (json!({ "instance_types": ["m7g.large"], "ami_type": "BOTTLEROCKET_ARM_64" }), 0),
            (json!({ "ami_type": "AL2_x86_64" }), 1),
            (json!({ "ami_type": "AL2_x86_64", "version": "1.32" }), 0),
            (json!({ "version": "1.36" }), 1),
        ] {
            assert_eq!(audit(group.clone(), json!({})).len(), expected, "{group}");
        }
    }

    #[test]
    fn a_template_must_let_its_nodes_join() {
        const ERROR: &[&str] = &["Error aws_launch_template.nodes"];
        let script = |name| format!("#!/bin/bash\n{BOOTSTRAP} {name} --use-max-pods false");
        for (template, expected) in [
            (json!({ "metadata_options": [{ "http_endpoint": "disabled" }] }), ERROR),
            (json!({ "iam_instance_profile": [{ "name": "nodes" }] }), ERROR),
            (json!({ "network_interfaces": [{ "subnet_id": "subnet-1" }] }), ERROR),
            (json!({ "user_data": "#!/bin/bash\necho" }), ERROR),
            (json!({ "user_data": MIME }), &NONE),
            (json!({ "image_id": "ami-1" }), &["Warning aws_launch_template.nodes"]),
            (json!({ "image_id": "resolve:ssm:/aws/service/eks/optimized-ami/a" }), ERROR),
            (json!({ "image_id": "ami-1", "user_data": script("demo") }), &NONE),
            (json!({ "image_id": "ami-1", "user_data": script("$NAME") }), &NONE),
            (json!({ "image_id": "ami-1", "user_data": script("other") }), ERROR),
            (
                json!({ "block_device_mappings": [{ "ebs": [{ "kms_key_id": "arn:key" }] }] }),
                &["Warning aws_kms_key.disks"],
            ),
        ] {
            assert_eq!(audit(json!({}), template.clone()), expected, "{template}");
        }
    }

    #[test]
    fn the_name_is_read_from_each_kind_of_user_data() {
        for text in [
            "kind: NodeConfig\nspec:\n  cluster:\n    name: shop\n",
            "[settings.kubernetes]\n\"cluster-name\" = \"shop\"",
        ] {
            assert_eq!(joined_cluster(text), Some("shop"));
        }
    }

    #[test]
    fn a_self_managed_node_needs_a_profile_and_the_tag() {
        let state = eks(json!({ "aws_instance.web": { "user_data": format!("{BOOTSTRAP} demo") } }));
        assert_eq!(
            findings(&audit_state(&CHECK, &state)),
            ["Warning aws_instance.web", "Error aws_instance.web"]
        );
    }
}
