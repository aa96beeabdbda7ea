//! How the nodes reach packages and images: mirrors, a proxy, further CAs, and logins.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use ipnet::Ipv4Net;

use super::{Network, PodNetwork};
use crate::cluster::{Check, Tags, is_dns_name};
use crate::spec::{self, Field, Located, Spec};

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";

#[derive(Debug, Clone)]
pub struct Downloads {
    pub packages: Option<String>,
    pub containerd: Option<String>,
    pub registries: Tags,
    pub calico: Option<String>,
    pub proxy: Option<Proxy>,
    /// Each is one certificate as PEM.
    pub trusted_certificates: Vec<String>,
    /// By the registry's host.
    pub logins: BTreeMap<String, RegistryLogin>,
}

#[derive(Debug, Clone)]
pub struct Proxy {
    pub http: String,
    pub https: String,
    pub exceptions: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct RegistryLogin {
    pub username: String,
    pub password_variable: String,
}

pub fn resolve(spec: &Spec, network: &Network, check: &mut Check) -> Downloads {
    let (mirrors, kubeadm) = (spec.mirrors.or_default(), spec.kubeadm.or_default());
    if !matches!(network.plugin, PodNetwork::Calico { .. }) {
        check.ineffective(&mirrors.calico, "without Calico", "use `network.cni: calico`");
    }
    let mut registries = Tags::new();
    for (registry, written) in mirrors.registries.items() {
        let help = "write a host such as `docker.io`, with no scheme or path, or \"*\" for all";
        check.verify([registry], |name| name == "*" || is_host(name), "`{}` is not a registry", help);
        registries.insert(registry.value.clone(), mirror(written, check));
    }
    let logins = kubeadm.registry_credentials.items().iter();
    Downloads {
        packages: mirrors.packages.get().map(|url| mirror(url, check)),
        containerd: mirrors.containerd.get().map(|url| mirror(url, check)),
        calico: mirrors.calico.get().map(|url| mirror(url, check)),
        registries,
        proxy: spec.proxy.get().map(|written| proxy(written, check)),
        trusted_certificates: certificates(&kubeadm.trusted_certificates, check),
        logins: logins.map(|(host, written)| (host.value.clone(), login(host, written, check))).collect(),
    }
}

/// A name or an address, perhaps with a port.
fn is_host(text: &str) -> bool {
    let (host, port) = text.split_once(':').unwrap_or((text, "443"));
    is_dns_name(host) && port.parse::<u16>().is_ok()
}

fn mirror(written: &Located<String>, check: &mut Check) -> String {
    check.url(written, &["https://", "http://"], "a mirror's URL").trim_end_matches('/').to_owned()
}

fn proxy(spec: &Located<spec::Proxy>, check: &mut Check) -> Proxy {
    if !spec.http.is_written() {
        check.required(&spec.https, &spec.span, "https: http://proxy.example.com:3128");
    }
    let [http, https] = [&spec.http, &spec.https]
        .map(|field| field.get().map(|url| check.url(url, &["http://", "https://"], "a proxy's URL")));
    let is_exception = |text: &str| {
        text.parse::<Ipv4Net>().is_ok() || is_host(&text.strip_prefix('.').unwrap_or(text).to_lowercase())
    };
    let help = "write one for each entry, such as `nas.example.com`, `.example.com` or `10.0.0.0/8`";
    check.verify(spec.no_proxy.items(), is_exception, "`{}` is not a host, a domain or a CIDR", help);
    Proxy {
        http: http.clone().or(https.clone()).unwrap_or_default(),
        https: https.or(http).unwrap_or_default(),
        exceptions: check.distinct(&spec.no_proxy),
    }
}

/// Text between the certificates is dropped, as bundles often have comments.
fn certificates(field: &Field<String>, check: &mut Check) -> Vec<String> {
    let Some(bundle) = field.get() else { return Vec::new() };
    if bundle.contains("PRIVATE KEY") {
        check.invalid(
            &bundle.span,
            "this has a private key",
            "keep only the certificates, and replace that key",
        );
        return Vec::new();
    }
    let found: Option<Vec<String>> = bundle.split(BEGIN).skip(1).map(certificate).collect();
    let found = found.unwrap_or_default();
    if found.is_empty() {
        let help =
            format!("after `trustedCertificates: |`, paste each whole certificate from its `{BEGIN}` on");
        check.invalid(&bundle.span, "this is not a list of certificates as PEM", help);
    }
    found
}

/// `text` is what follows the first line of a certificate.
fn certificate(text: &str) -> Option<String> {
    let lines: Vec<&str> = text.split_once(END)?.0.split_whitespace().collect();
    // A certificate is one DER sequence, whose length takes two bytes.
    match BASE64_STANDARD.decode(lines.concat()).ok()?.as_slice() {
        [0x30, 0x82, high, low, rest @ ..]
            if rest.len() == usize::from(u16::from_be_bytes([*high, *low])) =>
        {
            Some(format!("{BEGIN}\n{}\n{END}\n", lines.join("\n")))
        }
        _ => None,
    }
}

fn login(host: &Located<String>, spec: &Located<spec::RegistryLogin>, check: &mut Check) -> RegistryLogin {
    let help = "write a host such as `registry.example.com`, with no scheme or path";
    check.verify([host], is_host, "`{}` is not a registry", help);
    let username = check.required(&spec.username, &spec.span, "username: puller");
    let is_username = |name: &str| !name.is_empty() && !name.contains(':');
    check.verify(username, is_username, "this cannot be a username", "write the name alone, with no colon");
    let variable = check.required(&spec.password_env, &spec.span, "passwordEnv: REGISTRY_PASSWORD");
    RegistryLogin {
        username: spec.username.or_default(),
        password_variable: variable.map(|name| check.environment_variable(name)).unwrap_or_default(),
    }
}
