use std::collections::BTreeMap;
use toolcell_sdk::{Result, data, http, tool};
use wasip2::http::types::{Fields, OutgoingRequest, RequestOptions, Scheme};
use wasip2::sockets::network::IpAddressFamily::Ipv4;
use wasip2::sockets::{instance_network, ip_name_lookup, tcp_create_socket, udp_create_socket};

#[data]
pub(crate) struct Seen {
    status: u16,
    headers: BTreeMap<String, String>,
    body: String,
    /// Whether the text that `reversed` spells backwards is anywhere in the guest's memory.
    in_memory: bool,
}

#[tool]
pub(crate) fn request(
    url: &str,
    method: Option<String>,
    headers: Option<BTreeMap<String, String>>,
    upload: Option<usize>,
    times: Option<u32>,
    reversed: Option<String>,
) -> Result<Seen> {
    let request = http::Request::new(method.as_deref().unwrap_or("GET"), url).body(vec![b'u'; upload.unwrap_or(0)]);
    let request = headers.iter().flatten().fold(request, |request, (name, value)| request.header(name, value));
    for _ in 1..times.unwrap_or(1) {
        request.send_once()?;
    }
    let response = request.send()?;
    let in_memory = reversed.is_some_and(|reversed| crate::memory::holds_reverse_of(reversed.as_bytes()));
    Ok(Seen {
        status: response.status,
        body: response.text(),
        headers: response.headers.into_iter().collect(),
        in_memory,
    })
}

/// Sends what the SDK would not, with time-outs of zero if asked.
#[tool]
pub(crate) fn request_raw(authority: &str, path: &str, impatient: Option<bool>) -> Result<u16> {
    let (request, options) = (OutgoingRequest::new(Fields::new()), RequestOptions::new());
    let zero = impatient.and(Some(0));
    (request.set_scheme(Some(&Scheme::Http)))
        .and(request.set_authority(Some(authority)))
        .and(request.set_path_with_query(Some(path)))
        .and(options.set_connect_timeout(zero))
        .and(options.set_first_byte_timeout(zero))
        .and(options.set_between_bytes_timeout(zero))
        .map_err(|()| "refused")?;
    status_of(request, options)
}

/// Gives up on an HTTPS connection after a tenth of a second, and has no other time-out.
#[tool]
pub(crate) fn connect_briefly(authority: &str) -> Result<u16> {
    let (request, options) = (OutgoingRequest::new(Fields::new()), RequestOptions::new());
    (request.set_scheme(Some(&Scheme::Https)))
        .and(request.set_authority(Some(authority)))
        .and(request.set_path_with_query(Some("/")))
        .and(options.set_connect_timeout(Some(100_000_000)))
        .map_err(|()| "refused")?;
    status_of(request, options)
}

fn status_of(request: OutgoingRequest, options: RequestOptions) -> Result<u16> {
    let pending = wasip2::http::outgoing_handler::handle(request, Some(options))?;
    pending.subscribe().block();
    Ok(pending.get().unwrap().unwrap()?.status())
}

#[tool]
pub(crate) fn socket(udp: bool) -> Result<()> {
    if udp {
        udp_create_socket::create_udp_socket(Ipv4)?;
    } else {
        tcp_create_socket::create_tcp_socket(Ipv4)?;
    }
    Ok(())
}

#[tool]
pub(crate) fn look_up() -> Result<String> {
    let addresses = ip_name_lookup::resolve_addresses(&instance_network::instance_network(), "localhost")?;
    addresses.subscribe().block();
    let found = std::iter::from_fn(|| addresses.resolve_next_address().transpose());
    Ok(format!("{:?}", found.collect::<std::result::Result<Vec<_>, _>>()?))
}
