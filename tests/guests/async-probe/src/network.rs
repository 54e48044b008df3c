use crate::{Result, memory};
use futures_util::join;
use serde_json::{Value, json};
use wasip3::http::types::{Fields, Method, Request, RequestOptions, Response, Scheme};
use wasip3::sockets::types::{IpAddressFamily::Ipv4, TcpSocket, UdpSocket};
use wasip3::{wit_future, wit_stream};

#[derive(Default)]
struct Outgoing<'a> {
    is_https: bool,
    authority: &'a str,
    path: &'a str,
    method: Option<&'a str>,
    headers: Vec<(String, Vec<u8>)>,
    upload: usize,
    options: Option<RequestOptions>,
}

async fn send(outgoing: Outgoing<'_>) -> Result<Response> {
    let (mut writer, reader) = wit_stream::new();
    let (body, trailers) = ((outgoing.upload > 0).then_some(reader), wit_future::new(|| Ok(None)).1);
    let (request, _) = Request::new(Fields::from_list(&outgoing.headers)?, body, trailers, outgoing.options);
    (request.set_scheme(Some(if outgoing.is_https { &Scheme::Https } else { &Scheme::Http })))
        .and(request.set_method(&Method::Other(outgoing.method.unwrap_or("GET").into())))
        .and(request.set_authority(Some(outgoing.authority)))
        .and(request.set_path_with_query(Some(outgoing.path)))
        .map_err(|()| "refused")?;
    Ok(join!(wasip3::http::client::send(request), async move { writer.write_all(vec![b'u'; outgoing.upload]).await })
        .0?)
}

async fn fetch(url: &str, given: &Value) -> Result<Response> {
    let (scheme, rest) = url.split_once("://").unwrap();
    let (authority, path) = rest.find('/').map_or((rest, "/"), |slash| rest.split_at(slash));
    let headers = given["headers"].as_object().into_iter().flatten();
    let headers = headers.map(|(name, value)| (name.clone(), value.as_str().unwrap().into())).collect();
    let (method, upload) = (given["method"].as_str(), given["upload"].as_u64().unwrap_or(0) as usize);
    send(Outgoing { is_https: scheme == "https", authority, path, method, headers, upload, options: None }).await
}

/// It follows one redirect.
pub(crate) async fn request(given: &Value) -> Result {
    let url = given["url"].as_str().unwrap();
    for _ in 1..given["times"].as_u64().unwrap_or(1) {
        fetch(url, given).await?;
    }
    let mut response = fetch(url, given).await?;
    if let Some(location) = response.get_headers().get("location").pop() {
        response = fetch(str::from_utf8(&location)?, &Value::Null).await?;
    }
    let (status, headers) = (response.get_status_code(), response.get_headers().copy_all());
    let headers: Value = headers.iter().map(|(name, value)| (name, String::from_utf8_lossy(value))).collect();
    let (body, trailers) = Response::consume_body(response, wit_future::new(|| Ok(())).1);
    let body = String::from_utf8(body.collect().await)?;
    trailers.await?;
    let in_memory = given["reversed"].as_str().is_some_and(|reversed| memory::holds_reverse_of(reversed.as_bytes()));
    Ok(json!({ "status": status, "headers": headers, "body": body, "in_memory": in_memory }))
}

pub(crate) async fn request_raw(authority: &str, path: &str, is_impatient: bool) -> Result {
    let (options, zero) = (RequestOptions::new(), is_impatient.then_some(0));
    options
        .set_connect_timeout(zero)
        .and(options.set_first_byte_timeout(zero))
        .and(options.set_between_bytes_timeout(zero))?;
    Ok(send(Outgoing { authority, path, options: Some(options), ..Outgoing::default() })
        .await?
        .get_status_code()
        .into())
}

pub(crate) async fn connect_briefly(authority: &str) -> Result {
    let options = RequestOptions::new();
    options.set_connect_timeout(Some(100_000_000))?;
    let outgoing = Outgoing { is_https: true, authority, path: "/", options: Some(options), ..Outgoing::default() };
    Ok(send(outgoing).await?.get_status_code().into())
}

pub(crate) fn socket(is_udp: bool) -> Result {
    if is_udp { UdpSocket::create(Ipv4).map(drop) } else { TcpSocket::create(Ipv4).map(drop) }?;
    Ok("ok".into())
}

pub(crate) async fn look_up() -> Result {
    Ok(format!("{:?}", wasip3::sockets::ip_name_lookup::resolve_addresses("localhost".into()).await?).into())
}
