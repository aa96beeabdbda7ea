//! The kubelet's configuration file, whose unknown fields the kubelet ignores.

const FIELDS: &str = include_str!("kubelet-fields.txt");

/// The fields that Bottlerocket offers under `settings.kubernetes`, and its names for them.
pub const BOTTLEROCKET: [(&str, &str); 24] = [
    ("allowedUnsafeSysctls", "allowed-unsafe-sysctls"),
    ("clusterDomain", "cluster-domain"),
    ("containerLogMaxFiles", "container-log-max-files"),
    ("containerLogMaxSize", "container-log-max-size"),
    ("cpuManagerPolicy", "cpu-manager-policy"),
    ("eventBurst", "event-burst"),
    ("eventRecordQPS", "event-qps"),
    ("evictionHard", "eviction-hard"),
    ("evictionMaxPodGracePeriod", "eviction-max-pod-grace-period"),
    ("evictionSoft", "eviction-soft"),
    ("evictionSoftGracePeriod", "eviction-soft-grace-period"),
    ("imageGCHighThresholdPercent", "image-gc-high-threshold-percent"),
    ("imageGCLowThresholdPercent", "image-gc-low-threshold-percent"),
    ("kubeAPIBurst", "kube-api-burst"),
    ("kubeAPIQPS", "kube-api-qps"),
    ("kubeReserved", "kube-reserved"),
    ("maxPods", "max-pods"),
    ("podPidsLimit", "pod-pids-limit"),
    ("registryBurst", "registry-burst"),
    ("registryPullQPS", "registry-qps"),
    ("shutdownGracePeriod", "shutdown-grace-period"),
    ("systemReserved", "system-reserved"),
    ("topologyManagerPolicy", "topology-manager-policy"),
    ("topologyManagerScope", "topology-manager-scope"),
];

/// The maps whose values are text to the kubelet, even where they look like numbers.
pub const TEXT_MAPS: [&str; 8] = [
    "cpuManagerPolicyOptions",
    "evictionHard",
    "evictionMinimumReclaim",
    "evictionSoft",
    "evictionSoftGracePeriod",
    "kubeReserved",
    "systemReserved",
    "topologyManagerPolicyOptions",
];

/// The top-level fields of `KubeletConfiguration`, each with its type.
pub fn fields() -> impl Iterator<Item = (&'static str, &'static str)> {
    let rows = FIELDS.lines().filter_map(|line| line.split_once(": "));
    rows.flat_map(|(kind, fields)| fields.split(' ').map(move |field| (field, kind)))
}

pub fn bottlerocket_name(field: &str) -> Option<&'static str> {
    BOTTLEROCKET.iter().find(|(kubelet, _)| *kubelet == field).map(|(_, name)| *name)
}
