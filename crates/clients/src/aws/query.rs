//! Calls to EC2 and IAM, whose SDKs take longer to compile than all the rest of terrakeel.
//!
//! Both speak the Query protocol: a signed form, and an answer in XML, which is handed on as JSON.

use std::error::Error;
use std::fmt::Write;
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_sdk_sts::error::ErrorMetadata;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use aws_smithy_http::query::fmt_string;
use aws_smithy_runtime_api::client::http::{HttpConnector, SharedHttpConnector};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_types::byte_stream::ByteStream;
use aws_types::service_config::ServiceConfigKey;
use backon::{BlockingRetryable, ExponentialBuilder};
use serde_json::Value;
use terrakeel_core::diagnostic::{Diagnostics, Result};

use super::token::domain;
use super::{AwsClient, failure, http};
use crate::root_cause;

const RETRIES: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(500)).with_max_times(2);
const TIMEOUT: Duration = Duration::from_secs(30);
const FORM: &str = "application/x-www-form-urlencoded; charset=utf-8";

pub(super) struct Service {
    /// Its prefix in IAM.
    name: &'static str,
    version: &'static str,
    /// The field of an answer that leads to the next page, and the parameter that takes it.
    paging: (&'static str, &'static str),
}

pub(super) const EC2: Service =
    Service { name: "ec2", version: "2016-11-15", paging: ("nextToken", "NextToken") };
pub(super) const IAM: Service = Service { name: "iam", version: "2010-05-08", paging: ("Marker", "Marker") };
pub(super) const ELB: Service =
    Service { name: "elasticloadbalancing", version: "2015-12-01", paging: ("NextMarker", "Marker") };
pub(super) const CLASSIC_ELB: Service = Service { version: "2012-06-01", ..ELB };

pub(super) type Parameters<'a> = &'a [(&'a str, &'a str)];

enum Failure {
    /// The HTTP status, and the error in the answer.
    Refused(u16, Box<ErrorMetadata>),
    NoAnswer(String),
}

impl AwsClient {
    pub(super) fn query(&self, service: &Service, action: &str, parameters: Parameters) -> Result<Value> {
        self.send(service, action, parameters)?.map_err(|failure| failure.explain(service, action))
    }

    /// Like `query`, for a request whose error code `absent` only means that there is no such thing.
    pub(super) fn query_if_any(
        &self,
        service: &Service,
        action: &str,
        absent: &str,
        parameters: Parameters,
    ) -> Result<Option<Value>> {
        match self.send(service, action, parameters)? {
            Err(Failure::Refused(_, error)) if error.code() == Some(absent) => Ok(None),
            answer => answer.map(Some).map_err(|failure| failure.explain(service, action)),
        }
    }

    /// The items of the list `field`, from every page.
    pub(super) fn query_all(
        &self,
        service: &Service,
        action: &str,
        field: &str,
        parameters: Parameters,
    ) -> Result<Vec<Value>> {
        let (mut all, mut token) = (Vec::new(), String::new());
        loop {
            let next = if token.is_empty() { vec![] } else { vec![(service.paging.1, token.as_str())] };
            let page = self.query(service, action, &[parameters, &next].concat())?;
            if page.get(field).is_none() {
                return Err(failure::incomplete(&format!("{}:{action}", service.name), field).into());
            }
            all.extend_from_slice(items(&page[field]));
            token = text(&page[service.paging.0]);
            if token.is_empty() {
                return Ok(all);
            }
        }
    }

    fn send(
        &self,
        service: &Service,
        action: &str,
        parameters: Parameters,
    ) -> Result<std::result::Result<Value, Failure>> {
        let connector = if let Some(connector) = self.connector.get() {
            connector
        } else {
            let connector = http::connector()?;
            self.connector.get_or_init(|| connector)
        };
        let (credentials, (usual, region)) = (self.credentials()?, endpoint(service, self.region.as_ref()));
        let url = self.configured_endpoint(service.name).unwrap_or(usual);
        let mut form = format!("Action={action}&Version={}", service.version);
        for (name, value) in parameters {
            let _ = write!(form, "&{name}={}", fmt_string(value));
        }
        let attempt = || {
            let exchange = async {
                let request = signed(&credentials, service, region, &url, &form)?;
                tokio::time::timeout(TIMEOUT, exchange(connector, request)).await?
            };
            let answer = self.runtime.block_on(exchange);
            let (status, body) = answer.map_err(|error| Failure::NoAnswer(root_cause(&*error)))?;
            read(action, status, &body)
        };
        Ok(attempt.retry(RETRIES).when(Failure::is_transient).call())
    }

    /// As the SDKs do, this prefers the service's own setting, such as `AWS_ENDPOINT_URL_EC2`.
    pub(super) fn configured_endpoint(&self, service: &str) -> Option<String> {
        let id = service.to_uppercase();
        let key = ServiceConfigKey::builder().service_id(&id).env("AWS_ENDPOINT_URL").profile("endpoint_url");
        let own = self.config.service_config().zip(key.build().ok());
        let own = own.and_then(|(config, key)| config.load_config(key));
        own.or_else(|| self.config.endpoint_url().map(str::to_owned))
    }
}

/// The URL, and the region to sign for. IAM has one endpoint for a whole partition.
fn endpoint<'a>(service: &Service, region: &'a str) -> (String, &'a str) {
    let (host, region) = match service.name {
        "iam" if region.starts_with("cn-") => ("iam.cn-north-1".to_owned(), "cn-north-1"),
        "iam" if region.starts_with("us-gov-") => ("iam.us-gov".to_owned(), "us-gov-west-1"),
        "iam" if !region.starts_with("eusc-") => ("iam".to_owned(), "us-east-1"),
        name => (format!("{name}.{region}"), region),
    };
    (format!("https://{host}.{}", domain(region)), region)
}

fn signed(
    credentials: &Credentials,
    service: &Service,
    region: &str,
    url: &str,
    form: &str,
) -> std::result::Result<HttpRequest, Box<dyn Error>> {
    let (url, identity) = (format!("{}/", url.trim_end_matches('/')), credentials.clone().into());
    let params = SigningParams::builder()
        .identity(&identity)
        .region(region)
        .name(service.name)
        .time(SystemTime::now())
        .settings(SigningSettings::default());
    let headers = [("content-type", FORM)];
    let signable =
        SignableRequest::new("POST", &url, headers.into_iter(), SignableBody::Bytes(form.as_bytes()))?;
    let (signature, _) = sign(signable, &params.build()?.into())?.into_parts();

    let mut request = HttpRequest::new(form.into());
    request.set_method("POST")?;
    request.set_uri(url)?;
    for (name, value) in headers.into_iter().chain(signature.headers()) {
        request.headers_mut().try_insert(name.to_owned(), value.to_owned())?;
    }
    Ok(request)
}

async fn exchange(
    connector: &SharedHttpConnector,
    request: HttpRequest,
) -> std::result::Result<(u16, String), Box<dyn Error>> {
    let response = connector.call(request).await?;
    let status = response.status().as_u16();
    let body = ByteStream::new(response.into_body()).collect().await?.to_vec();
    Ok((status, String::from_utf8_lossy(&body).into_owned()))
}

fn read(action: &str, status: u16, body: &str) -> std::result::Result<Value, Failure> {
    let unexpected = || Failure::NoAnswer(format!("the answer, with HTTP status {status}, is not from AWS"));
    let document = roxmltree::Document::parse(body).map_err(|_| unexpected())?;
    let find = |name: &str| document.descendants().find(|node| node.tag_name().name() == name);
    if status == 200 {
        // IAM wraps its answer once more than EC2 does.
        let answer = find(&format!("{action}Result")).or(find(&format!("{action}Response")));
        return answer.map(to_json).ok_or_else(unexpected);
    }
    let error = find("Error").map(to_json).ok_or_else(unexpected)?;
    let error = ErrorMetadata::builder().code(text(&error["Code"])).message(text(&error["Message"]));
    Err(Failure::Refused(status, Box::new(error.build())))
}

/// Every leaf is a string, and so is an empty list.
fn to_json(node: roxmltree::Node) -> Value {
    let children = || node.children().filter(roxmltree::Node::is_element);
    match children().next().map(|first| first.tag_name().name()) {
        None => node.text().unwrap_or_default().trim().into(),
        Some("item" | "member") => children().map(to_json).collect(),
        Some(_) => children().map(|child| (child.tag_name().name(), to_json(child))).collect(),
    }
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Empty if the answer lacks the field.
pub(super) fn text(field: &Value) -> String {
    field.as_str().unwrap_or_default().to_owned()
}

impl Failure {
    fn is_transient(&self) -> bool {
        match self {
            Self::Refused(status, error) => *status >= 500 || error.code() == Some("Throttling"),
            Self::NoAnswer(_) => true,
        }
    }

    fn explain(self, service: &Service, action: &str) -> Diagnostics {
        let action = format!("{}:{action}", service.name);
        match self {
            Self::Refused(_, error) => failure::of_call(&action, &*error).into(),
            Self::NoAnswer(cause) => failure::unanswered(&action, &cause).into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn answers_of_ec2_and_of_iam_become_json() {
        let ec2 = r#"<DescribeSubnetsResponse xmlns="http://ec2.amazonaws.com/doc/2016-11-15/">
            <subnetSet><item><subnetId>subnet-1</subnetId><tagSet/></item></subnetSet>
            </DescribeSubnetsResponse>"#;
        let subnets = json!({ "subnetSet": [{ "subnetId": "subnet-1", "tagSet": "" }] });
        assert_eq!(read("DescribeSubnets", 200, ec2).ok(), Some(subnets));
        let iam = "<ListRolePoliciesResponse><ListRolePoliciesResult><PolicyNames><member>a&amp;b</member>\
                   </PolicyNames></ListRolePoliciesResult></ListRolePoliciesResponse>";
        assert_eq!(read("ListRolePolicies", 200, iam).ok(), Some(json!({ "PolicyNames": ["a&b"] })));
    }

    #[test]
    fn a_denial_names_its_action_and_a_proxys_page_is_no_answer() {
        let help = |status, body| {
            let errors = read("DescribeVpcs", status, body).err().unwrap().explain(&EC2, "DescribeVpcs");
            errors.into_iter().next().unwrap().help
        };
        let denial =
            "<Response><Errors><Error><Code>UnauthorizedOperation</Code></Error></Errors></Response>";
        assert_eq!(help(403, denial), "allow `ec2:DescribeVpcs` for your identity in IAM");
        for page in ["<html>Sign in</html>", "{}", ""] {
            assert!(help(200, page).contains("HTTPS_PROXY"), "{page}");
        }
    }

    #[test]
    fn iam_has_one_endpoint_for_each_partition() {
        for (service, region, url, signed_for) in [
            (EC2, "eu-west-1", "https://ec2.eu-west-1.amazonaws.com", "eu-west-1"),
            (IAM, "eu-west-1", "https://iam.amazonaws.com", "us-east-1"),
            (IAM, "cn-northwest-1", "https://iam.cn-north-1.amazonaws.com.cn", "cn-north-1"),
            (IAM, "us-gov-east-1", "https://iam.us-gov.amazonaws.com", "us-gov-west-1"),
        ] {
            assert_eq!(endpoint(&service, region), (url.to_owned(), signed_for));
        }
    }
}
