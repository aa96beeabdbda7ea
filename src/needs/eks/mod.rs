//! What an EKS cluster, its nodes and its add-ons need.

pub(super) mod endpoints;
pub(super) mod flows;
mod karpenter;
mod load_balancer_controller;
mod permissions;
pub(super) mod roles;
