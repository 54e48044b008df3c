use crate::http::{Request, Response, Target};
use crate::{Error, Result};
use wasip2::http::outgoing_handler;
use wasip2::http::types::{ErrorCode, Fields, IncomingResponse, Method, OutgoingBody, OutgoingRequest, Scheme};
use wasip2::io::streams::StreamError;

/// The most that `blocking-write-and-flush` takes at once.
const WRITE_CHUNK: usize = 4096;
const READ_CHUNK: u64 = 64 * 1024;

pub(crate) fn send(request: &Request, target: &Target) -> Result<Response> {
    let failed = |why: &str| Error::from(format!("{} {}: {why}", request.method, request.url));
    let refused = |code| match code {
        ErrorCode::HttpRequestDenied => failed("this request is not granted"),
        ErrorCode::InternalError(Some(why)) => failed(&why),
        other => failed(format!("{other:?}").trim_start_matches("ErrorCode::")),
    };

    let headers = Fields::new();
    for (name, value) in &request.headers {
        headers.append(name, value.as_bytes()).map_err(|_| failed(&format!("the header `{name}` is not allowed")))?;
    }
    if !request.body.is_empty() {
        let length = request.body.len().to_string().into_bytes();
        headers.set("content-length", &[length]).map_err(|_| failed("the headers are too long"))?;
    }
    let outgoing = OutgoingRequest::new(headers);
    outgoing.set_method(&Method::Other(request.method.clone())).map_err(|()| failed("the method is not valid"))?;
    outgoing
        .set_scheme(Some(if target.https { &Scheme::Https } else { &Scheme::Http }))
        .and_then(|()| outgoing.set_authority(Some(&target.authority)))
        .and_then(|()| outgoing.set_path_with_query(Some(&target.path_and_query)))
        .map_err(|()| failed("the URL is not valid"))?;

    let body = (!request.body.is_empty()).then(|| outgoing.body().expect("the body is taken once"));
    let pending = outgoing_handler::handle(outgoing, None).map_err(refused)?;
    if let Some(body) = body {
        // If the upload breaks off, the response says why.
        let stream = body.write().expect("the stream is taken once");
        let _ = request.body.chunks(WRITE_CHUNK).try_for_each(|chunk| stream.blocking_write_and_flush(chunk));
        drop(stream);
        let _ = OutgoingBody::finish(body, None);
    }
    pending.subscribe().block();
    let response =
        pending.get().and_then(Result::ok).expect("the response is ready and taken once").map_err(refused)?;
    read(&response).map_err(|why| failed(&why))
}

fn read(response: &IncomingResponse) -> Result<Response, String> {
    let text = |(name, value): (String, Vec<u8>)| (name, String::from_utf8_lossy(&value).into_owned());
    let headers = response.headers().entries().into_iter().map(text).collect();
    let incoming = response.consume().expect("the body is taken once");
    let stream = incoming.stream().expect("the stream is taken once");
    let mut body = Vec::new();
    loop {
        match stream.blocking_read(READ_CHUNK) {
            Ok(chunk) => body.extend_from_slice(&chunk),
            Err(StreamError::Closed) => return Ok(Response { status: response.status(), headers, body }),
            Err(StreamError::LastOperationFailed(error)) => return Err(error.to_debug_string()),
        }
    }
}
