//! Expressions and secrets in Helm values.

use crate::support::{ANY_SPEC, GCE, HOSTS, KOPS, Project, Rendered, Run, assert_has, assert_lacks};

const RELEASE: &str = "kubernetes/helm_release.release_shop";

fn with_release(platform: &str, fields: &str) -> String {
    format!(
        "{platform}helm: {{releases: {{shop: {{repository: 'https://charts.example.com', version: 1.0.0, {fields}}}}}}}\n"
    )
}

#[test]
fn an_expression_is_evaluated_in_infra_and_passed_to_the_release() {
    let fields =
        "values: {hosts: [{arn: {terraform: aws_acm_certificate.web.arn}}], labels: {terraform: 'true'}}";
    for (platform, backend) in [(ANY_SPEC, "\"local\""), (KOPS, "\"local\""), (GCE, "\"gcs\"")] {
        let rendered = Rendered::of(&with_release(platform, fields));
        assert_has(
            rendered.block(RELEASE).get("values"),
            &["arn = local.helm_values[\"aws_acm_certificate.web.arn\"]", "{ terraform = \"true\" }"],
        );
        let handed_over = "{ \"aws_acm_certificate.web.arn\" = aws_acm_certificate.web.arn }";
        rendered.block("infra/output.helm_values").sets(&[("value", handed_over), ("sensitive", "true")]);
        rendered.block("kubernetes/data.terraform_remote_state.infra").sets(&[("backend", backend)]);
    }
    let on_hosts = Rendered::of(&with_release(HOSTS, fields));
    assert_has(on_hosts.block("kubernetes/locals").get("helm_values"), &["= aws_acm_certificate.web.arn"]);
}

#[test]
fn a_chart_addon_takes_an_expression() {
    let rendered =
        Rendered::of(&format!("{ANY_SPEC}addons: {{xray: {{values: {{a: {{terraform: var.a}}}}}}}}"));
    assert_has(
        rendered.block("kubernetes/helm_release.xray").get("values"),
        &["a = local.helm_values[\"var.a\"]"],
    );
    assert_has(rendered.block("infra/output.helm_values").get("value"), &["= var.a"]);
}

#[test]
fn a_secret_from_the_environment_is_a_variable_and_is_in_no_file() {
    for platform in [ANY_SPEC, KOPS, GCE, HOSTS] {
        let project =
            Project::with(&with_release(platform, "secretValues: {auth.password: {env: PASSWORD}}"));
        Run::of(project.command(&["render", "--out", "out"]).env("PASSWORD", "hunter2")).exits(0);
        project.files("out").values().for_each(|text| assert_lacks(text, &["hunter2"]));
        let rendered = Rendered::read(project);
        rendered.block("kubernetes/variable.secret_PASSWORD").sets(&[("sensitive", "true")]);
        assert_has(
            rendered.block(RELEASE).get("set_sensitive"),
            &["\"auth.password\"", "var.secret_PASSWORD"],
        );
        assert_has(&rendered.files["README.md"], &["export TF_VAR_secret_PASSWORD=\"$PASSWORD\""]);
    }
}

#[test]
fn a_missing_variable_stops_plan_and_up_before_anything_else() {
    let project = Project::with(&with_release(ANY_SPEC, "secretValues: {a: {env: UNSET}, b: {env: EMPTY}}"));
    for command in [&["plan"][..], &["up", "--yes"]] {
        let run = Run::of(project.command(command).env("EMPTY", "")).exits(1);
        assert_has(&run.stderr, &["UNSET is not set, and release shop needs it", "EMPTY is empty"]);
    }
}

#[test]
fn the_deployer_policy_may_read_the_specs_secrets() {
    let on_aws = "secretValues: {a: {awsSecret: shop/database}, \
                  b: {ssmParameter: 'arn:aws:ssm:us-east-1:210987654321:parameter/shop/token'}}";
    let aws_rights = [
        "secretsmanager:GetSecretValue",
        ":secret:shop/database-??????",
        "arn:aws:ssm:us-east-1:210987654321:parameter/shop/token",
        "arn:aws:kms:us-east-1:210987654321:key/*",
    ];
    let cases: [(&str, &str, &[&str]); 3] = [
        (ANY_SPEC, on_aws, &aws_rights),
        (KOPS, on_aws, &aws_rights),
        (
            GCE,
            "secretValues: {a: {googleSecret: projects/vault/secrets/database}}",
            &["vault", "\"database\""],
        ),
    ];
    for (platform, fields, rights) in cases {
        let project = Project::with(&with_release(platform, fields));
        let run = project.run_json(&["explain", "deployer", "--plan-only"]).exits(0);
        assert_has(&run.stdout, rights);
        assert_lacks(&run.stdout, &["policy-inexact"]);
    }
}
