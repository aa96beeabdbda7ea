//! Karpenter's objects, against its real CRDs.

mod comparison {
    use serde_json::{Value, json};

    use crate::eks::full_specs;
    use crate::schema::crd_validator;
    use crate::support::engines::evaluate;
    use crate::support::{Project, Rendered, read_yaml, shared, yaml_files};
    use crate::sweep::patched;

    /// What `infra/` would tell `kubernetes/` of a pool.
    const POOL: &str = r#"{ image = "ami-0123456789abcdef0", subnets = ["subnet-01"], security_groups = ["sg-01"],
                            disk_key = "arn:aws:kms:us-east-1:123456789012:key/a", user_data = "echo",
                            placement_group = "fast", capacity_reservation = "cr-0123456789abcdef0" }"#;

    /// The objects as Helm gets them, with each document of values merged over those before it.
    fn objects(rendered: &Rendered) -> Vec<Value> {
        let Some(release) = rendered.all("kubernetes/helm_release.karpenter_pools").next() else {
            return Vec::new();
        };
        let values = release.get("values");
        let names = values.split("karpenter.pools[").skip(1).map(|rest| rest.split(']').next().unwrap());
        let pools = format!(
            "{{ for name in distinct([{}]) : name => {POOL} }}",
            names.collect::<Vec<_>>().join(", ")
        );
        let module = Project::empty();
        let infra = format!("{{ karpenter = {{ instance_profile = \"nodes\", pools = {pools} }} }}");
        module.write("infra.tf", format!("locals {{\n  infra = {infra}\n}}\n"));
        let documents = evaluate("tofu", &module, &format!("[for text in {values} : yamldecode(text)]"));
        let merged = documents.as_array().unwrap().iter().fold(json!({}), |all, more| patched(&all, more));
        merged["objects"].as_object().unwrap().values().cloned().collect()
    }

    #[test]
    #[ignore = "needs ../shared, and starts tofu"]
    fn every_object_fits_the_crds_with_no_unknown_field() {
        let specs = [full_specs(), yaml_files("examples", "eks-karpenter")].concat();
        let all: Vec<Value> = specs.iter().flat_map(|spec| objects(&Rendered::of_file(spec))).collect();
        let crds: Vec<Value> =
            shared("data/schemas/karpenter-v1.14.1", "").iter().map(|it| read_yaml(it)).collect();
        assert!(all.len() >= 8, "{all:#?}");
        for mut object in all {
            let crd = crds.iter().find(|crd| crd["spec"]["names"]["kind"] == object["kind"]).unwrap();
            let (group, version) = (&crd["spec"]["group"], &crd["spec"]["versions"][0]["name"]);
            assert_eq!(
                object["apiVersion"],
                format!("{}/{}", group.as_str().unwrap(), version.as_str().unwrap())
            );
            let validator = crd_validator(crd);
            let errors: Vec<String> = validator.iter_errors(&object).map(|error| error.to_string()).collect();
            assert_eq!(errors, [""; 0], "{object:#}");
            object["spec"]["colour"] = "red".into();
            assert!(!validator.is_valid(&object));
        }
    }
}
