//! Who may ask.

use std::net::IpAddr;

use axum::extract::Request;
use hyper::header::{self, HeaderValue};
use hyper::http::uri::Authority;
use subtle::ConstantTimeEq;

use crate::refusal::{Code, Refusal};
use crate::{Config, Origin, origins, page};

/// Refuses a foreign Host, the page of a site that is not allowed, and a request for data that lacks the token.
pub(crate) fn check(config: &Config, request: &Request) -> Result<(), Refusal> {
    let text = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let host = text("host").unwrap_or_default();
    if !is_own_host(config, host) {
        let reason = format!("the Host {host:?} is not this server's; start it with --allow-host to add a name");
        return Err(Refusal::new(Code::Forbidden, reason));
    }
    let path = request.uri().path();
    let is_public = matches!(path, "/health" | "/openapi.json") || page::FILES.iter().any(|file| file.path == path);
    let is_own_origin = |origin: &str| origin.split_once("://").is_some_and(|(_, at)| at.eq_ignore_ascii_case(host));
    // Browsers send no Origin for an image or a link, but they do say whose page asked.
    let is_embedded = !is_public && matches!(text("sec-fetch-site"), Some("cross-site" | "same-site"));
    if Origin::of(request, &config.origins).is_some() {
        if origins::is_preflight(request) {
            return Ok(());
        }
    } else if is_embedded || !text("origin").is_none_or(is_own_origin) {
        let reason = "requests from another origin are refused, unless the server is started with --allow-origin";
        return Err(Refusal::new(Code::Forbidden, reason));
    }
    match &config.token {
        Some(token) if !is_public && !carries(request.headers().get(header::AUTHORIZATION), token) => {
            Err(Refusal::new(Code::Unauthorized, "send the server's token as `Authorization: Bearer TOKEN`"))
        }
        _ => Ok(()),
    }
}

/// Another site can point its own name at this machine, so only known names pass. An address cannot be rebound.
fn is_own_host(config: &Config, host: &str) -> bool {
    if host.contains('@') {
        return false;
    }
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host();
    let is_own_address = |address: IpAddr| address.is_loopback() || !config.listen.ip().is_loopback();
    name.trim_matches(['[', ']']).parse().is_ok_and(is_own_address)
        || name.eq_ignore_ascii_case("localhost")
        || config.hosts.iter().any(|known| name.eq_ignore_ascii_case(known) || host.eq_ignore_ascii_case(known))
}

fn carries(authorization: Option<&HeaderValue>, token: &str) -> bool {
    authorization.and_then(|value| value.to_str().ok()?.split_once(' ')).is_some_and(|(scheme, given)| {
        scheme.eq_ignore_ascii_case("bearer") && given.trim().as_bytes().ct_eq(token.as_bytes()).into()
    })
}
