//! `ssh`, hosts, `kubeadm`, `mirrors`, `proxy` and `backups`.

use super::read::choice;
use super::section::section;
use super::{CheckedSettings, Flag, List, Named, References, Settings};

section! {
    Ssh {
        /// A user with sudo. Default: the one that `ssh` would use.
        #[on(Hosts)]
        user: String,
        /// Default: the one that `ssh` would use.
        #[on(Hosts)]
        port: u32,
        /// The private key's path, starting with `/` or `~/`. Default: the keys that `ssh` would use, including the agent's.
        #[on(Hosts)]
        key: String,
        /// A host to connect through, as `[USER@]HOST[:PORT]`.
        #[on(Hosts)]
        jump_host: String,
        /// `learn` (the default) records an unknown host's key in the output directory; `strict` rejects it. Both reject a changed key.
        #[on(Hosts)]
        host_keys: HostKeys,
        /// The CIDRs that may connect with SSH. Required unless `gce.ssh` is `iap`.
        #[on(Gce)]
        allow: References,
    }
}

choice!(HostKeys { Learn = "learn", Strict = "strict" });

section! {
    Host {
        /// The address or name that SSH connects to. Required.
        address: String,
        /// The IPv4 address at which the other nodes reach it. Default: `address` if the host has it, or else that of its default route.
        node_address: String,
        /// Default: `ssh.user`.
        user: String,
        /// Default: `ssh.port`.
        port: u32,
    }
}

section! {
    Kubeadm {
        /// Settings of containerd's CRI plugin, named as in its configuration file.
        containerd: Settings,
        /// Fields of every kubelet's configuration file. A pool's `kubelet` overrides them.
        kubelet: CheckedSettings,
        /// Fields of kube-proxy's configuration file, such as `mode`.
        kube_proxy: Settings,
        /// Flags of the API server, without their `--`.
        api_server: Named<Flag>,
        /// Flags of the controller manager, without their `--`.
        controller_manager: Named<Flag>,
        /// Flags of the scheduler, without their `--`.
        scheduler: Named<Flag>,
        /// Flags of etcd, without their `--`.
        etcd: Named<Flag>,
        /// Text files by name, which a flag can name as `/etc/kubernetes/files/NAME`. `audit-policy.yaml` replaces the default policy. They are written into the output directory, so put no secret here.
        files: Named<String>,
        /// Paths on the control plane nodes that components mount at the same place.
        volumes: Named<Volume>,
        /// An OpenID Connect provider whose tokens the API server accepts.
        oidc: Oidc,
        /// Further CA certificates as PEM, which the hosts trust for registries, mirrors and proxies.
        trusted_certificates: String,
        /// Logins with which containerd pulls images, by the host of the registry or of its mirror.
        registry_credentials: Named<RegistryLogin>,
    }
}

section! {
    Volume {
        /// The components that mount it. Required.
        components: List<Component>,
        /// Default: false.
        writable: bool,
    }
}

choice!(Component {
    ApiServer = "apiServer",
    ControllerManager = "controllerManager",
    Scheduler = "scheduler",
    Etcd = "etcd",
});

section! {
    Oidc {
        /// The issuer's `https://` URL. Required.
        issuer: String,
        /// The audience of its tokens. Required.
        client_id: String,
        /// Default: `sub`.
        username_claim: String,
        /// Default: none, so that users have no groups.
        groups_claim: String,
        /// What Kubernetes puts before each user's and group's name, so that the provider cannot claim a built-in one. Default: `oidc:`.
        prefix: String,
        /// Claims that a token must have, and their values.
        required_claims: Named<String>,
    }
}

section! {
    RegistryLogin {
        /// Required.
        username: String,
        /// The environment variable that has the password whenever `plan` or `up` runs. Required.
        password_env: String,
    }
}

section! {
    Proxy {
        /// The proxy's URL for `https://` requests. Default: `http`.
        https: String,
        /// The proxy's URL for `http://` requests. Default: `https`.
        http: String,
        /// Hosts, domains and CIDRs to reach directly. The cluster's own names and CIDRs always are.
        no_proxy: List<String>,
    }
}

section! {
    Backups {
        /// How often each control plane node takes a backup. Default: `daily`.
        schedule: Schedule,
        /// How many each node keeps. Default: 7.
        keep: u32,
        /// The public keys of age or of SSH for which every backup is encrypted. Required.
        recipients: List<String>,
        /// A shell script that copies a new backup off the host. It runs there as root, with the file's path as `$1`.
        copy_command: String,
    }
}

choice!(Schedule { Hourly = "hourly", Daily = "daily", Weekly = "weekly" });

section! {
    Mirrors {
        /// The URL to use instead of `https://pkgs.k8s.io`.
        packages: String,
        /// The URL to use instead of `https://download.docker.com`, for a containerd that the distribution lacks.
        containerd: String,
        /// For a registry such as `docker.io`, or `"*"` for all, the URL to pull from instead.
        registries: Named<String>,
        /// The URL of a copy of the `manifests` directory of the pinned Calico release.
        calico: String,
    }
}
