//! Elastic Fabric Adapters, placement groups, reserved capacity and additional volumes.

use super::render;
use crate::support::{Rendered, assert_has, assert_lacks};

const TEMPLATE: &str = "infra/aws_launch_template.managed_gpu";

fn gpu(settings: &str) -> Rendered {
    render(&format!(
        "network: {{zones: [eu-west-1a, eu-west-1b]}}\npools: {{gpu: {{zones: [eu-west-1a], {settings}}}}}"
    ))
}

#[test]
fn efa_fills_every_network_card_and_takes_one_address() {
    for (machine_type, first, others) in
        [("g6e.8xlarge", "efa", 0), ("p5.48xlarge", "efa", 31), ("p6-b300.48xlarge", "interface", 16)]
    {
        let rendered = gpu(&format!("machineTypes: [{machine_type}], efa: true"));
        let template = rendered.block(TEMPLATE);
        assert_eq!(template.text.matches("\"efa-only\"").count(), others);
        assert_eq!(template.text.matches(&format!("= \"{first}\"")).count(), 1);
        assert_eq!(template.find("vpc_security_group_ids"), None);
        template.sets(&[("placement.group_name", "aws_placement_group.managed_gpu_private_a.name")]);
        rendered
            .block("infra/aws_vpc_security_group_egress_rule.nodes_to_nodes_all")
            .sets(&[("referenced_security_group_id", "aws_security_group.nodes.id")]);
    }
}

#[test]
fn a_capacity_block_has_its_type_in_the_template_and_no_new_placement_group() {
    let rendered = gpu("machineTypes: [p5.48xlarge], efa: true, capacityBlock: cr-01");
    let reservation =
        "capacity_reservation_specification.capacity_reservation_target.capacity_reservation_id";
    rendered.block(TEMPLATE).sets(&[
        ("instance_type", "\"p5.48xlarge\""),
        (reservation, "\"cr-01\""),
        ("instance_market_options.market_type", "\"capacity-block\""),
    ]);
    let group = rendered.block("infra/aws_eks_node_group.managed_gpu");
    assert_eq!((group.get("capacity_type"), group.find("instance_types")), ("\"CAPACITY_BLOCK\"", None));
    assert_lacks(&rendered.terraform(), &["placement_group", "placement {"]);
    assert_lacks(
        &gpu("machineTypes: [p5.48xlarge], capacityReservation: cr-01").terraform(),
        &["capacity-block"],
    );
}

#[test]
fn an_additional_volume_is_encrypted_with_the_pools_key() {
    let key = "arn:aws:kms:eu-west-1:123456789012:key/1";
    let rendered =
        gpu(&format!("disk: {{key: '{key}'}}, volumes: {{/dev/xvdf: {{size: 500, throughput: 700}}}}"));
    let (_, volume) = rendered.block(TEMPLATE).text.split_once("/dev/xvdf").unwrap();
    assert_has(volume, &["= 500", "= 700", key, "encrypted"]);
}
