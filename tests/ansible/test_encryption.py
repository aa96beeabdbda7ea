"""The stages of a change of key, and the plans that lead through them."""

import json

import pytest

from ansible.library.encryption_keys import next_providers
from ansible.module_utils.node import encryption
from ansible.module_utils.node.commands import StepError
from ansible.module_utils.planning.cluster_state import ClusterState
from ansible.module_utils.planning.encryption import all_providers
from tests.ansible.probing import blank, cluster, codes, keys, member, probe, unreachable

STAGES = ("add", "promote", "prune")
OWN = "/etc/kubernetes/pki/own.yaml"


def run(nodes, creates_key, stop_after=None):
    """Takes the nodes through the stages as the playbooks do, and checks each change."""
    known = json.loads(all_providers([json.dumps(node) for node in nodes if node], creates_key))
    steps = [(stage, index) for stage in STAGES for index in range(len(nodes))]
    for stage, index in steps[:stop_after]:
        nodes[index] = next_providers(stage, nodes[index], known)
        # An API server with no configuration reads and writes only plain text.
        loaded = [node or {"identity": ""} for node in nodes]
        assert all(next(iter(writer)) in reader for writer in loaded for reader in loaded)
    return known


@pytest.mark.parametrize("start", [{}, {"key1-a": "old"}], ids=["first", "rotation"])
@pytest.mark.parametrize("interrupted_after", range(1, 9))
def test_every_server_always_reads_what_the_others_write(start, interrupted_after):
    nodes = [dict(start) for _ in range(3)]
    new_key = list(run(nodes, creates_key=True, stop_after=interrupted_after).items())[-1]

    run(nodes, creates_key=False)

    assert nodes == [dict([new_key])] * 3


def test_the_tenth_key_is_newer_than_the_ninth():
    known = {"key9-a": "old", "key10-a": "new"}
    assert list(next_providers("promote", known, known)) == ["key10-a", "key9-a"]


def test_no_key_is_dropped_while_the_server_still_writes_with_it():
    known = {"key1-a": "old", "key2-a": "new"}
    with pytest.raises(StepError):
        next_providers("prune", known, known)


def groups(plan):
    return {group for each in plan["groups"].values() for group in each}


def test_encryption_waits_for_a_control_plane_node_that_is_unreachable():
    hosts = [member(name, encryption=keys(config="")) for name in ("cp1", "cp2", "cp3")]
    cluster(*hosts)

    assert {"shares_keys", "switches_key"} <= groups(probe(*hosts))
    plan = probe(*hosts[:2], unreachable("cp3"), skip_unreachable=True)
    assert "switches_key" not in groups(plan)
    assert "10.0.0.13 would lack" in plan["warning_lines"][0]


def test_a_node_that_has_lost_the_key_gets_it_again_and_no_new_one_is_made():
    plan = probe(*cluster(member("cp1"), member("cp2", encryption=keys(had_key=True))))
    assert (plan["creates_key"], "switches_key" in groups(plan)) == (False, False)
    assert [line[:16] for line in plan["step_lines"]] == ["cp2: Add the key"]


@pytest.mark.parametrize(
    ("facts", "wanted", "is_refused"),
    [
        (keys("key1-a", wanted_config_has_keys=False), {"encryption_config": OWN}, True),
        (keys("key1-a"), {"encryption_config": OWN}, False),
        (keys(config=OWN, custom_config_encrypts=True), {"encryption_config": OWN}, False),
        (keys(config=OWN, custom_config_encrypts=True), {}, True),
        (keys(config=OWN), {}, False),
    ],
)
def test_another_configuration_must_read_the_stored_secrets(facts, wanted, is_refused):
    plan = probe(*cluster(member("cp1", encryption=facts)), **wanted)
    assert codes(plan) == (["impossible-change"] if is_refused else [])


def test_kubelets_are_verified_only_once_all_can_have_a_certificate():
    earlier = {"has_signed_kubelet": False, "verifies_kubelets": False}
    cp1, w1 = cluster(member("cp1", **earlier), member("w1", **earlier))

    assert {"awaits_kubelet_certificate", "starts_verifying"} <= groups(probe(cp1, w1))
    assert "starts_verifying" not in groups(probe(cp1, unreachable("w1"), skip_unreachable=True))
    assert probe(cp1, w1, verify_kubelets=False)["step_lines"] == []
    cp1.facts["has_signed_kubelet"] = True
    assert not ClusterState([cp1, unreachable("w1")], "ours").verifies_kubelets


def test_the_repair_of_an_interrupted_upgrade_leaves_encryption_to_the_next_run():
    earlier = {"encryption": keys(config=""), "verifies_kubelets": False, "kubelet": "1.35.8"}
    hosts = cluster(member("cp1", **earlier), member("cp2", "1.35.8", **earlier))

    plan = probe(*hosts, blank("w1"))

    assert groups(plan) & {"needs_join", "switches_key", "starts_verifying"} == {"needs_join"}
    assert any(line.startswith("Then encrypt Secrets") for line in plan["step_lines"])


@pytest.mark.parametrize(
    ("providers", "is_safe"),
    [
        ("- secretbox: {keys: [{name: key1-a, secret: c2VjcmV0}]}\n- kms: {name: vault}", True),
        ('# name: old\n{"secretbox": {"keys": [{"secret": "c2VjcmV0", "name": "key1-a"}]}}', True),
        ("- kms: {name: vault}\n- secretbox: {keys: [{name: key1-a, secret: c2VjcmV0}]}", False),
        ("- identity: {}\n- secretbox: {keys: [{name: key1-a, secret: c2VjcmV0}]}", False),
        ("- secretbox: {keys: [{name: key1-a, secret: b3RoZXI=}]}", False),
        ("", False),
    ],
)
def test_a_file_of_the_users_must_start_with_the_managed_key(providers, is_safe):
    assert encryption._starts_with(providers, {"key1-a": "c2VjcmV0"}) == is_safe
    assert not encryption._starts_with(providers, {})
