//! Registries that behave as some hosted ones do.

use super::sharing::Publisher;
use super::signatures::{BY_OURS, cosign};
use crate::harness::upstream::{Upstream, ok};
use crate::harness::{Site, assert_has, guests};
use bytes::Bytes;
use hyper::Response;
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::collections::HashMap;

const INDEX: &str = "application/vnd.oci.image.index.v1+json";

fn digest(bytes: &[u8]) -> String {
    let hash = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, bytes);
    format!("sha256:{}", data_encoding::HEXLOWER.encode(hash.as_ref()))
}

fn respond(status: u16, headers: &[(&str, &str)], body: impl Into<Bytes>) -> Response<Bytes> {
    let head =
        headers.iter().fold(Response::builder().status(status), |head, (name, value)| head.header(*name, *value));
    head.body(body.into()).unwrap()
}

#[tokio::test]
async fn a_push_sends_no_chunks_and_moves_no_tag_to_a_damaged_blob() {
    for loses_bytes in [false, true] {
        let kept = Mutex::new(HashMap::<String, Bytes>::new());
        let registry = Upstream::start(move |request| {
            let (path, body) = (request.uri().path(), request.body());
            match request.method().as_str() {
                "POST" => respond(202, &[("location", "/upload")], ""),
                "PATCH" => respond(405, &[], ""),
                "PUT" => {
                    let name = if path == "/upload" { format!("/v2/x/blobs/{}", digest(body)) } else { path.into() };
                    kept.lock().insert(name.clone(), body.slice(usize::from(loses_bytes)..));
                    respond(201, &[("location", &name)], "")
                }
                _ => ok(kept.lock().get(path).cloned().unwrap_or_default()),
            }
        })
        .await;
        let site = Site::with(&["echo"]);
        let pushed = site.run(&["push", "tools/echo.wasm", &format!("{}/x:1", &registry.origin[7..])]).await;
        let has_tagged = registry.requests().iter().any(|request| request.uri().path() == "/v2/x/manifests/1");
        assert_eq!(has_tagged, !loses_bytes, "{pushed:?}");
        match loses_bytes {
            true => assert_has(pushed.failed(), "does not give back what was uploaded"),
            false => assert_has(pushed.succeeded(), "@sha256:"),
        }
    }
}

#[tokio::test]
async fn a_signature_is_found_wherever_cosign_finds_it() {
    let (publisher, component) = (Publisher::start().await, guests::returning(1));
    let site = &publisher.site;
    site.write("x.wasm", &component);
    cosign(&publisher, "sign-blob x.wasm --bundle bundle.json", "ours").await;
    site.write("toolcell.toml", BY_OURS);
    let bundle = site.read("bundle.json").into_bytes();
    let describe =
        |kind: &str, bytes: &[u8]| json!({ "mediaType": kind, "digest": digest(bytes), "size": bytes.len() });
    let manifest =
        |layer: Value| json!({ "schemaVersion": 2, "config": layer, "layers": [layer] }).to_string().into_bytes();
    let signed = manifest(describe("application/wasm", &component));
    let signature = manifest(describe("application/vnd.dev.sigstore.bundle.v0.3+json", &bundle));
    let index = |of: &[&[u8]]| {
        let entries: Value =
            of.iter().map(|bytes| describe("application/vnd.oci.image.manifest.v1+json", bytes)).collect();
        json!({ "schemaVersion": 2, "mediaType": INDEX, "manifests": entries }).to_string()
    };
    for manner in ["400", "406", "html", "pages"] {
        let mut files: HashMap<_, _> =
            [&component, &bundle, &signed, &signature].map(|it| (digest(it), it.clone())).into();
        files.insert("1".into(), signed.clone());
        let (first, whole) = (index(&[b"gone"]), index(&[b"gone", &signature]));
        files.extend((manner != "pages").then(|| (digest(&signed).replace(':', "-"), whole.clone().into_bytes())));
        let registry = Upstream::start(move |request| {
            let path = request.uri().path();
            match (path.contains("/referrers/").then_some(manner), files.get(path.rsplit('/').next().unwrap())) {
                (Some("html"), _) => respond(200, &[("content-type", "text/html")], "<p>Sign in"),
                (Some("pages"), _) if request.uri().query().is_some() => {
                    respond(200, &[("content-type", INDEX)], whole.clone())
                }
                (Some("pages"), _) => {
                    respond(200, &[("content-type", INDEX), ("link", r#"<?page=2>; rel="next""#)], first.clone())
                }
                (Some(status), _) => respond(status.parse().unwrap(), &[], ""),
                (None, Some(file)) => ok(file.clone()),
                (None, None) => respond(if path == "/v2/" { 200 } else { 404 }, &[], ""),
            }
        })
        .await;
        let name = format!("by-{manner}");
        site.run(&["add", &format!("{}/x:1", &registry.origin[7..]), "--yes", "--name", &name]).await.succeeded();
    }
}
