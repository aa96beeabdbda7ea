//! How to install each program that terrakeel needs, on the operating system that it runs on.

use std::env::consts::{ARCH, OS};

#[derive(Clone, Copy)]
pub enum Tool {
    Terraform,
    Kops,
    Ansible,
    Ssh,
    Gcloud,
    Kubectl,
    SessionManagerPlugin,
}

impl Tool {
    pub fn how_to_install(self) -> String {
        self.on(OS, ARCH)
    }

    fn on(self, os: &str, architecture: &str) -> String {
        let (what, on_macos, elsewhere) = match self {
            Self::Terraform => (
                "OpenTofu or Terraform 1.10 or later",
                "run `brew install opentofu`",
                "run `snap install --classic opentofu`, or see https://opentofu.org/docs/intro/install/",
            ),
            Self::Kops => {
                // A package manager has only the newest kops, and a cluster's is pinned.
                let os = if os == "macos" { "darwin" } else { os };
                let architecture = if architecture == "aarch64" { "arm64" } else { "amd64" };
                return format!(
                    "install the kops of the cluster's Kubernetes version, or a later one: download \
                     kops-{os}-{architecture} from https://github.com/kubernetes/kops/releases, make it \
                     executable, and put it on PATH as `kops`"
                );
            }
            Self::Ansible => {
                return "install ansible-core 2.19 or later: run `uv tool install ansible-core` or \
                        `pipx install ansible-core`, or install terrakeel's wheel with its `ansible` extra"
                    .to_owned();
            }
            Self::Ssh => (
                "the OpenSSH client",
                "it comes with macOS, so add /usr/bin to PATH",
                "run `apt-get install openssh-client` or `dnf install openssh-clients`",
            ),
            Self::Gcloud => (
                "the Google Cloud CLI, which `gce.ssh: iap` connects through",
                "run `brew install --cask gcloud-cli`",
                "run `snap install --classic google-cloud-cli`, or see https://cloud.google.com/sdk/docs/install",
            ),
            Self::SessionManagerPlugin => (
                "AWS's Session Manager plugin, which `api.tunnel` connects through",
                "run `brew install --cask session-manager-plugin`",
                "see https://docs.aws.amazon.com/systems-manager/latest/userguide/session-manager-working-with-install-plugin.html",
            ),
            Self::Kubectl => (
                "kubectl",
                "run `brew install kubernetes-cli`",
                "run `snap install --classic kubectl`, or see https://kubernetes.io/docs/tasks/tools/",
            ),
        };
        format!("install {what}: {}", if os == "macos" { on_macos } else { elsewhere })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_advice_suits_the_system() {
        assert!(Tool::Terraform.on("macos", "aarch64").ends_with("`brew install opentofu`"));
        assert!(
            Tool::Ssh.on("linux", "x86_64").contains("apt-get")
                && !Tool::Ssh.on("macos", "x86_64").contains("apt")
        );
        assert!(Tool::Kops.on("macos", "aarch64").contains("kops-darwin-arm64 "));
        assert!(Tool::Kops.on("linux", "x86_64").contains("kops-linux-amd64 "));
    }
}
