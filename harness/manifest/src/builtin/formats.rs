//! The formats of names, paths and amounts in built-in kinds.

use std::net::IpAddr;

use crate::names::{
    is_label, is_label_value, is_path_segment, is_qualified, is_service_name, is_subdomain,
    is_sysctl,
};
use crate::quantity::Quantity;
use crate::schema::format::{Format, TIMES, format, is_cidr, matcher};

// Decoding has refused a bad one of these three already. They are here for their examples.
pub(crate) static BYTES: Format = format("base64 string", |_| true, &["YQ==", "", "/w=="]);
pub(crate) static TIME: Format = format("RFC 3339 time", |_| true, TIMES);
pub(crate) static MICRO_TIME: Format = format(
    "time with microseconds",
    |text| text.split('.').skip(1).any(|rest| rest.find(|c: char| !c.is_ascii_digit()) == Some(6)),
    &["2024-01-02T03:04:05.000000Z", "1970-01-01T00:00:00.000001Z"],
);
pub(crate) static QUANTITY: Format = format("quantity", |_| true, AMOUNTS);

pub(crate) static SUBDOMAIN: Format =
    format("RFC 1123 subdomain", is_subdomain, &["a", "b", "a.b"]);

const AMOUNTS: &[&str] = &["1", "0", "100m", "2Gi", "8E"];

/// By the word that the tables use.
static FORMATS: &[(&str, Format)] = &[
    ("absolute-path", format("absolute path", is_absolute_path, &["/a", "/b", "/"])),
    ("amount", format("quantity of 0 or more", |it| amount(it) >= Some(0), AMOUNTS)),
    ("annotation-key", format("annotation key", is_annotation_key, &["a", "example.com/b"])),
    ("api-version", format("API version", is_api_version, &["v1", "example.com/v1"])),
    ("cidr", format("CIDR block", |it| is_cidr(it.trim()), &["192.0.2.0/24", "2001:db8::/32"])),
    ("cluster-ip", format("IP address, or None", is_cluster_ip, &["None"])),
    ("config-key", format("config key", is_config_key, &["a", "b.txt", ".c"])),
    ("divisor", format("divisor", matcher!("^(0|1(m|k|Ki|[MGTPE]i?)?)$"), &["1", "0"])),
    ("domain-path", format("path under a domain", is_domain_path, &["example.com/a"])),
    ("env-name", format("variable name", matcher!("^[ -<>-~]+$"), &["A", "b.c", "1 2"])),
    ("field-path", format("field of a Pod", is_field_path, &["metadata.name", "status.podIP"])),
    ("file-path", format("relative file path", is_file_path, &["a", "b/c"])),
    ("header-name", format("HTTP header name", matcher!("^[-A-Za-z0-9]+$"), &["A", "X-b"])),
    ("host", format("DNS name", is_host, &["example.invalid", "a", "*.example.invalid"])),
    ("host-path", format("path", |it| it.split('/').all(|part| part != ".."), &["/a", "b"])),
    ("ip", format("IP address", |it| it.parse::<IpAddr>().is_ok(), &["192.0.2.1", "2001:db8::1"])),
    ("label", format("RFC 1123 label", is_label, &["a", "b", "0"])),
    ("label-value", format("label value", is_label_value, &["a", "", "B_0.c"])),
    ("optional-name", format("name", |it| it.is_empty() || is_subdomain(it), &["a", ""])),
    ("path-segment", format("path segment", is_path_segment, &["a", "b:C"])),
    ("percent", format("percentage", matcher!("^[0-9]+%$"), &["25%", "0%", "100%"])),
    ("port-name", format("port name", is_port_name, &["http", "a-1"])),
    ("profile", format("profile", is_profile, &["a", "b/c"])),
    ("qualified", format("qualified name", is_qualified, &["a", "example.com/b", "C_0"])),
    ("relative-path", format("relative path", is_relative_path, &["a", "b/c", "."])),
    ("resource", format("resource name", is_resource, &["cpu", "memory", "ephemeral-storage"])),
    ("resource-path", format("resource", is_resource_path, &["limits.cpu", "requests.memory"])),
    ("schedule", format("cron schedule", is_schedule, &["* * * * *", "@daily", "0 0 31 2 *"])),
    ("search", format("DNS name", is_search_domain, &["example.invalid", "a."])),
    ("service-name", format("DNS-1035 label", is_service_name, &["a", "b-0"])),
    ("storage", format("resource name", |it| !it.is_empty(), &["storage"])),
    ("sysctl", format("sysctl name", is_sysctl, &["kernel.shm_rmid_forced", "a/b"])),
];

pub(super) fn find(word: &str) -> &'static Format {
    match FORMATS.iter().find(|(known, _)| *known == word) {
        Some((_, format)) => format,
        None if word == "subdomain" => &SUBDOMAIN,
        None => panic!("a table names the unknown format {word}"),
    }
}

/// A quantity in billionths.
pub(super) fn amount(text: &str) -> Option<i128> {
    Quantity::parse(text).map(|quantity| quantity.nanos)
}

fn is_annotation_key(text: &str) -> bool {
    is_qualified(&text.to_ascii_lowercase())
}

fn is_api_version(text: &str) -> bool {
    text.matches('/').count() <= 1 && !text.ends_with('/')
}

fn is_config_key(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    (1..=253).contains(&text.len())
        && text.bytes().all(is_allowed)
        && text != "."
        && !text.starts_with("..")
}

fn is_domain_path(text: &str) -> bool {
    let is_path = matcher!(r"^[-A-Za-z0-9/._~%!$&'()*+,;=:]+$");
    text.split_once('/').is_some_and(|(domain, path)| is_subdomain(domain) && is_path(path))
}

fn is_host(text: &str) -> bool {
    text.len() <= 253
        && is_subdomain(text.strip_prefix("*.").unwrap_or(text))
        && text.parse::<IpAddr>().is_err()
}

fn is_port_name(text: &str) -> bool {
    text.len() <= 15
        && is_label(text)
        && !text.contains("--")
        && text.contains(|c: char| c.is_ascii_lowercase())
}

fn is_absolute_path(text: &str) -> bool {
    text.starts_with('/') && text.split('/').all(|part| part != "..")
}

fn is_relative_path(text: &str) -> bool {
    !text.starts_with('/') && text.split('/').all(|part| part != "..")
}

fn is_file_path(text: &str) -> bool {
    is_relative_path(text) && !text.starts_with("..")
}

fn is_resource(text: &str) -> bool {
    matches!(text, "cpu" | "memory" | "ephemeral-storage")
        || text.starts_with("hugepages-")
        || text.contains('/') && is_qualified(text)
}

fn is_resource_path(text: &str) -> bool {
    matcher!(r"^(limits|requests)\.(cpu|memory|ephemeral-storage|hugepages-.+)$")(text)
}

fn is_field_path(text: &str) -> bool {
    let entry = text.strip_suffix("']").and_then(|text| text.split_once("['"));
    match entry {
        Some(("metadata.labels" | "metadata.annotations", key)) => is_annotation_key(key),
        _ => matcher!(
            r"^(metadata\.(name|namespace|uid|labels|annotations)|spec\.(nodeName|serviceAccountName)|status\.(host|pod)IPs?)$"
        )(text),
    }
}

fn is_profile(text: &str) -> bool {
    !text.is_empty() && text.trim() == text && is_relative_path(text)
}

fn is_cluster_ip(text: &str) -> bool {
    text == "None" || text.parse::<IpAddr>().is_ok()
}

fn is_search_domain(text: &str) -> bool {
    is_subdomain(text.strip_suffix('.').unwrap_or(text))
}

/// The names of months and days are not looked at closely.
fn is_schedule(text: &str) -> bool {
    let is_macro = matcher!("^@(yearly|annually|monthly|weekly|daily|midnight|hourly|every .+)$");
    let ranges = [(0, 59), (0, 23), (1, 31), (1, 12), (0, 6)];
    let is_field = |(field, (min, max)): (&str, (u8, u8))| {
        field.split(',').all(|part| {
            let (range, step) = part.split_once('/').unwrap_or((part, "1"));
            let is_end = |end: &str| match end.parse() {
                Ok(number) => (min..=max).contains(&number),
                Err(_) => {
                    max <= 12 && end.len() == 3 && end.bytes().all(|b| b.is_ascii_alphabetic())
                }
            };
            step.parse::<u32>().is_ok_and(|step| step > 0)
                && (matches!(range, "*" | "?") || range.splitn(2, '-').all(is_end))
        })
    };
    let fields = text.split_whitespace();
    is_macro(text) || (fields.clone().count() == 5 && fields.zip(ranges).all(is_field))
}
