//! The list of audit checks. To add one, write `checks/NAME.rs` and add its line here.

/// Passes each check's module and `Code` variant to a macro. `diagnostic::Code` declares the variants, and
/// `checks` declares the modules, so a spec's waivers are validated without depending on any check.
macro_rules! with_checks {
    ($callback:ident) => {
        $callback! {
            flow_blocked => FlowBlocked,
            permission_missing => PermissionMissing,
            nodes_locked_out => NodesLockedOut,
            unsuitable_network => UnsuitableNetwork,
            nodes_misconfigured => NodesMisconfigured,
            core_addon_missing => CoreAddonMissing,
            anonymous_access => AnonymousAccess,
            open_to_world => OpenToWorld,
            public_api => PublicApi,
            admin_policy => AdminPolicy,
            no_admin => NoAdmin,
            cluster_tag_twice => ClusterTagTwice,
            imdsv1 => Imdsv1,
            kops_deletes => KopsDeletes,
            version_aged => VersionAged,
            version_unsupported => VersionUnsupported,
        }
    };
}

pub(crate) use with_checks;
