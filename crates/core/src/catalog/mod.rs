//! Facts about clouds and Kubernetes. They go out of date, so a value that the catalog lacks is only a warning.

pub mod components;
pub mod gce;
pub mod interfaces;
pub mod kops;
pub mod kubeadm;
pub mod kubelet;
pub mod machines;
pub mod policies;
pub mod prices;
pub mod regions;
pub mod shapes;
#[cfg(test)]
mod testing;
pub mod versions;
