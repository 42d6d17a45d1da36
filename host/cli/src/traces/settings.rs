//! Where traces go, from the flag and OpenTelemetry's standard variables.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, ensure};
use percent_encoding::percent_decode_str;
use reqwest::{
    Url,
    header::{HeaderMap, HeaderName},
};

pub struct Settings {
    pub url: Url,
    pub headers: HeaderMap,
    pub timeout: Duration,
    /// A file of certificates to trust, besides the system's.
    pub certificate: Option<String>,
    pub resource: BTreeMap<String, String>,
}

impl Settings {
    pub fn read(endpoint: Option<&str>, identity: &str) -> anyhow::Result<Option<Self>> {
        let is = |name, value: &str| variable(name).is_some_and(|it| it.eq_ignore_ascii_case(value));
        let below = |base: &str| format!("{}/v1/traces", base.trim_end_matches('/'));
        let url = endpoint
            .map(below)
            .or_else(|| variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"))
            .or_else(|| variable("OTEL_EXPORTER_OTLP_ENDPOINT").as_deref().map(below));
        let is_off = is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none");
        let Some(url) = url.filter(|_| !is_off) else { return Ok(None) };
        let url = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        ensure!(
            option("PROTOCOL").is_none_or(|protocol| protocol == "http/protobuf"),
            "traces are sent as protobuf over HTTP only; set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf, and use port 4318"
        );

        let header = |(name, value): (String, String)| Some((name.parse::<HeaderName>().ok()?, value.parse().ok()?));
        let headers = pairs(option("HEADERS")).into_iter().map(header).collect::<Option<HeaderMap>>();
        let timeout = option("TIMEOUT").map_or(Ok(10_000), |millis| millis.parse());
        let ours = [("name", "holdfast"), ("version", env!("CARGO_PKG_VERSION")), ("instance.id", identity)];
        let mut resource = BTreeMap::from(ours.map(|(key, value)| (format!("service.{key}"), value.to_owned())));
        resource.extend(pairs(variable("OTEL_RESOURCE_ATTRIBUTES")));
        resource.extend(variable("OTEL_SERVICE_NAME").map(|name| ("service.name".to_owned(), name)));
        Ok(Some(Self {
            url: url.context("the OTLP endpoint must be a URL such as http://collector:4318")?,
            headers: headers.context("OTEL_EXPORTER_OTLP_HEADERS holds something that is no header")?,
            timeout: Duration::from_millis(timeout.context("OTEL_EXPORTER_OTLP_TIMEOUT must be in milliseconds")?),
            certificate: option("CERTIFICATE"),
            resource,
        }))
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn option(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}")).or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

/// Of `a=1,b=two%20words`.
fn pairs(list: Option<String>) -> Vec<(String, String)> {
    let plain = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
    let pairs = list.iter().flat_map(|list| list.split(',')).filter_map(|pair| pair.split_once('='));
    pairs.map(|(key, value)| (plain(key), plain(value))).collect()
}
