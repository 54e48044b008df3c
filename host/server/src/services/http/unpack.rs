//! Unpacks a compressed response, so that a secret in it can be masked.

use super::body::Body;
use async_compression::tokio::bufread::{BrotliDecoder, GzipDecoder, ZlibDecoder};
use futures_util::{StreamExt, TryStreamExt};
use http::{HeaderMap, header};
use std::io;
use tokio_util::io::{ReaderStream, StreamReader};
use toolcell_core::services::http::{HttpFailure, MAX_CHUNK};

/// Takes the coding out of `headers`. The body comes out in small pieces, however well it was packed.
pub(super) fn unpack(headers: &mut HeaderMap, body: Body) -> Result<Body, HttpFailure> {
    let codings = headers.get_all(header::CONTENT_ENCODING).iter().filter(|coding| *coding != "identity");
    let codings: Vec<_> = codings.map(|coding| coding.as_bytes().to_ascii_lowercase()).collect();
    if codings.is_empty() {
        return Ok(body);
    }
    let packed = StreamReader::new(body.map_err(io::Error::other));
    let unpacked = match codings.join(&b',').as_slice() {
        b"gzip" | b"x-gzip" => {
            let mut decoder = GzipDecoder::new(packed);
            decoder.multiple_members(true);
            ReaderStream::with_capacity(decoder, MAX_CHUNK).boxed()
        }
        b"deflate" => ReaderStream::with_capacity(ZlibDecoder::new(packed), MAX_CHUNK).boxed(),
        b"br" => ReaderStream::with_capacity(BrotliDecoder::new(packed), MAX_CHUNK).boxed(),
        _ => {
            let why = "the response is compressed in a way that toolcell cannot unpack, so a secret in it could not be masked";
            return Err(HttpFailure::InternalError(why.into()));
        }
    };
    headers.remove(header::CONTENT_ENCODING);
    headers.remove(header::CONTENT_LENGTH);
    Ok(unpacked.map_err(|error| error.downcast().unwrap_or(HttpFailure::HttpResponseIncomplete)).boxed())
}
