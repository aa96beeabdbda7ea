//! `scripts/prices.py`, on a made-up price list in the form that AWS documents.

use std::process::Command;

use super::{cost, lines, project};
use crate::support::{Project, Run, assert_has, repository};

const HEAD: &str = r#""FormatVersion","v1.0"
"Disclaimer","For a test, and so made up"
"Publication Date","2026-12-01T08:00:00Z"
"Version","20261201080000"
"OfferCode","OFFER"
"TermType","StartingRange","Unit","PricePerUnit","Currency","Product Family","Location Type","usageType","operation","Instance Type","Operating System","Tenancy","Pre Installed S/W","CapacityStatus"
"#;

fn fee(family: &str, usage: &str, unit: &str, price: &str) -> String {
    format!("OnDemand,0,{unit},{price},USD,{family},AWS Region,{usage},,,,,,\n")
}

fn machine(name: &str, price: &str) -> String {
    format!(
        "OnDemand,0,Hrs,{price},USD,Compute Instance,AWS Region,EU-BoxUsage:{name},RunInstances,{name},Linux,Shared,NA,Used\n"
    )
}

fn offer_file(offer: &str) -> String {
    format!("list/offers/v1.0/aws/{offer}/current/eu-west-1/index.csv")
}

fn with_price_list() -> Project {
    let project = project(
        "region: eu-west-1\npools: {a: {size: 1, machineTypes: [m6i.2xlarge], disk: {throughput: 225}}}",
    );
    let others =
        [("OnDemand", "Reserved"), ("Linux", "Windows"), ("NA", "SQL Web"), ("AWS Region", "AWS Outposts")];
    let ec2 = [
        machine("m6i.large", "0.1000000000"),
        machine("m6i.xlarge", "0.2000000000"),
        machine("m6i.2xlarge", "0.4000000000"),
        machine("m6i.4xlarge", "0.9000000000"),
        machine("m6i.metal", "6.5000000000"),
        machine("c5.large", "0.0900000000"),
        others.map(|(plain, other)| machine("m6i.large", "7").replace(plain, other)).concat(),
        fee("NAT Gateway", "EU-NatGateway-Hours", "Hrs", "0.05"),
        fee("Storage", "EU-EBS:VolumeUsage.gp3", "GB-Mo", "0.1"),
        fee("Provisioned Throughput", "EU-EBS:VolumeP-Throughput.gp3", "GiBps-mo", "51.2"),
    ];
    let balancers = [
        fee("Load Balancer-Application", "EU-LoadBalancerUsage", "Hrs", "7"),
        fee("Load Balancer-Network", "EU-TS-LoadBalancerUsage", "Hrs", "7"),
        fee("Load Balancer-Network", "EU-LoadBalancerUsage", "Hrs", "0.03"),
    ];
    let offers = [
        ("AmazonEC2", ec2.concat()),
        ("AWSELB", balancers.concat()),
        ("AmazonEKS", fee("Compute", "EU-AmazonEKS-Hours:perCluster", "Hours", "0.2")),
        ("AmazonVPC", fee("", "EU-PublicIPv4:InUseAddress", "Hrs", "0.01")),
        ("awskms", fee("Encryption Key", "eu-west-1-KMS-Keys", "Keys", "2")),
    ];
    for (offer, rows) in offers {
        project.write(&offer_file(offer), HEAD.replace("OFFER", offer) + &rows);
    }
    project
}

fn rebuild(project: &Project) -> Run {
    let list = format!("file://{}", project.path("list").display());
    let mut script = Command::new(repository("scripts/prices.py"));
    script.args(["--price-list", &list, "--regions", "eu-west-1", "--out"]).arg(project.path("prices.txt"));
    Run::of(&mut script)
}

#[test]
#[ignore = "runs Python"]
fn it_writes_a_table_that_cost_reads() {
    let project = with_price_list();
    rebuild(&project).exits(0);
    let table = project.read("prices.txt");
    let rows =
        ["source 2026-12-01", "\nm6i 0.1\n", "\nm6i.4xlarge 0.9\n", "\nm6i.8xlarge ?\n", "\nm6i.metal 6.5\n"];
    assert_has(&table, &rows);
    assert_has(&table, &["\nc5 0.09\n", "\nnlb 0.03\n", "\nkms-key 2\n"]);
    let run = cost(&project, &["--prices", "prices.txt"]).exits(0);
    assert_eq!(run.diagnostics().len(), 0);
    let expected = [
        "eks 1-1 = 146.0-146.0",
        "m6i.2xlarge 1-1 = 292.0-292.0",
        "gp3 40-40 = 4.0-4.0",
        "gp3-throughput 100-100 = 5.0-5.0",
        "nat-gateway 1-1 = 36.5-36.5",
        "public-ip 1-1 = 7.3-7.3",
    ];
    assert_eq!(lines(&run.json(), ""), expected);
}

#[test]
#[ignore = "runs Python"]
fn a_list_that_it_does_not_understand_leaves_the_table_alone() {
    let changes = [
        ("v1.0", "v2.0", "not an offer file"),
        ("\"usageType\"", "\"Use\"", "has no column 'usagetype'"),
        ("NatGateway-Hours", "Nat-Hours", "no price for nat-gateway"),
        ("Windows", "Linux", "m6i.large costs both 0.1 and 7.0"),
    ];
    for (old, new, error) in changes {
        let project = with_price_list();
        project.write("prices.txt", "as it was");
        project.edit(&offer_file("AmazonEC2"), old, new);
        assert_has(&rebuild(&project).exits(1).stderr, &["error: ", error]);
        assert_eq!(project.read("prices.txt"), "as it was");
    }
}
