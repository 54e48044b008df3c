//! `[signatures]`, with what cosign makes.

use super::sharing::Publisher;
use crate::harness::upstream::{Upstream, ok};
use crate::harness::{Site, assert_has, guests, program, repository, run};
use serde_json::Value;
use std::path::Path;

pub(super) const BY_OURS: &str = "[[signatures.signers]]\nkey = 'ours.pub'";

/// With no service in its signing config and a trusted root of its own, cosign asks nobody but the registry.
pub(super) async fn cosign(publisher: &Publisher, command: &str, key: &str) {
    let script = format!(
        "export COSIGN_PASSWORD=
         [[ -e {key}.key ]] || cosign generate-key-pair --output-key-prefix {key}
         cosign signing-config create --out signing.json
         cosign trusted-root create --out root.json
         cosign {command} --yes --key {key}.key --signing-config signing.json --trusted-root root.json"
    );
    publisher.shell(&script).await;
}

async fn assert_refused(site: &Site, arguments: &[&str], why: &str) {
    assert_has(site.run(&[&["add", "--yes"], arguments].concat()).await.failed(), why);
    assert!(site.files("tools").is_empty() && !site.path("toolcell.lock").exists());
}

#[tokio::test]
async fn only_what_the_key_has_signed_is_added_from_a_registry_and_served() {
    let publisher = Publisher::start().await;
    let site = &publisher.site;
    let signed = publisher.push(guests::built("echo"), "echo:1").await;
    cosign(&publisher, &format!("sign --allow-http-registry {signed}"), "theirs").await;
    cosign(&publisher, &format!("sign --allow-http-registry {signed} --bundle echo.json"), "ours").await;
    cosign(&publisher, &format!("sign --allow-http-registry {signed}"), "ours").await;
    let foreign = publisher.push(guests::returning(1), "echo:foreign").await;
    cosign(&publisher, &format!("sign --allow-http-registry {foreign}"), "theirs").await;
    publisher.push(guests::returning(2), "echo:unsigned").await;
    publisher.push(guests::returning(3), "echo:altered").await;
    let bundle = "application/vnd.dev.sigstore.bundle.v0.3+json";
    publisher
        .shell(&format!(
            "oras attach --plain-http $REGISTRY/acme/echo:altered --artifact-type {bundle} echo.json:{bundle}"
        ))
        .await;
    site.write("toolcell.toml", BY_OURS);
    for (tag, why) in [
        ("unsigned", "no Sigstore bundle"),
        ("foreign", "no signature of it holds"),
        ("altered", "no signature of it holds"),
    ] {
        assert_refused(site, &[&publisher.reference(&format!("echo:{tag}"))], why).await;
    }

    let reference = publisher.reference("echo:1");
    assert_has(site.run(&["add", &reference]).await.failed(), "--yes");
    assert!(site.files("tools").is_empty());
    site.run(&["add", &reference, "--yes"]).await.succeeded();
    assert_has(site.read("toolcell.lock"), r#""key": "sha256:"#);
    site.stdio().await.assert_serves().await;
    publisher.push(guests::built("text"), "echo:1").await;
    assert_has(site.run(&["update", "--yes"]).await.failed(), "no Sigstore bundle");

    site.tool("smuggled", guests::returning(1));
    site.run(&["lock", "tools", "--yes"]).await.succeeded();
    assert_has(site.run(&["lock", "tools", "--check"]).await.failed(), "requires a signer for `smuggled`");
    let served = async || site.stdio().await.tool_names().await;
    assert_eq!(served().await, ["echo_echo"]);
    site.write("toolcell.toml", BY_OURS.replace("ours", "theirs") + "\ncomponents = ['echo']");
    assert_eq!(served().await, ["smuggled_run"]);
    site.write("toolcell.toml", BY_OURS);
    site.tool("echo", guests::built("text"));
    site.run(&["lock", "tools", "--yes"]).await.succeeded();
    assert_eq!(served().await, [""; 0]);
    std::fs::remove_file(site.path("toolcell.lock")).unwrap();
    assert_eq!(served().await, [""; 0]);
}

#[tokio::test]
async fn a_file_or_a_download_has_its_bundle_beside_it() {
    let publisher = Publisher::start().await;
    let site = &publisher.site;
    site.write("x.wasm", guests::returning(1));
    site.write("altered.wasm", guests::returning(2));
    cosign(&publisher, "sign-blob x.wasm --bundle x.wasm.sigstore.json", "ours").await;
    assert_refused(site, &["x.wasm", "--bundle", "x.wasm.sigstore.json"], "no signer is for `x`").await;
    site.write("toolcell.toml", BY_OURS);
    assert_refused(site, &["altered.wasm"], "altered.wasm.sigstore.json").await;
    assert_refused(site, &["altered.wasm", "--bundle", "x.wasm.sigstore.json"], "no signature of it holds").await;
    assert_refused(site, &["x.wasm", "--bundle", "ours.pub"], "no Sigstore bundle").await;

    site.run(&["add", "x.wasm", "--yes"]).await.succeeded();
    let folder = site.path("");
    let web = Upstream::start(move |request| ok(std::fs::read(folder.join(&request.uri().path()[1..])).unwrap())).await;
    site.run(&["add", &web.url("/x.wasm"), "--name", "y", "--yes"]).await.succeeded();
    assert_eq!(site.stdio().await.tool_names().await, ["x_run", "y_run"]);
}

/// No certificate can be had offline. So this takes a text that Sigstore's public service has signed, from the source
/// of the crate that verifies. Its signature holds when `add` gets as far as to see that it is no component.
#[tokio::test]
async fn a_keyless_signature_must_be_of_the_identity_and_the_issuer() {
    let mut cargo = program("cargo");
    cargo
        .args(["metadata", "--format-version=1", "--locked", "--filter-platform=host-tuple"])
        .current_dir(repository());
    let metadata: Value = serde_json::from_str(&run(&mut cargo).await.succeeded()).unwrap();
    let package = metadata["packages"].as_array().unwrap().iter().find(|it| it["name"] == "sigstore-verify").unwrap();
    let samples = Path::new(package["manifest_path"].as_str().unwrap()).with_file_name("test_data/bundles");
    let site = Site::with(&[]).env("TOOLCELL_CONFIG", "toolcell.toml");
    site.write("text", std::fs::read(samples.join("cosign-v3-blob.txt")).unwrap());
    site.write("text.sigstore.json", std::fs::read(samples.join("cosign-v3-blob.sigstore.json")).unwrap());
    let trust = |identity: &str, issuer: &str| {
        site.write("toolcell.toml", format!("[[signatures.signers]]\nidentity = '{identity}'\nissuer = '{issuer}'"));
    };
    trust("someone@example.com", "https://issuer.example");
    let refusal = site.run(&["add", "text", "--yes"]).await.failed();
    let (identity, issuer) = refusal.trim().split_once("it is signed by ").unwrap().1.split_once(", of ").unwrap();
    for (identity, issuer) in [(identity, "https://issuer.example"), ("someone@example.com", issuer)] {
        trust(identity, issuer);
        assert_refused(&site, &["text"], "it is signed by").await;
    }
    trust(identity, issuer);
    assert_refused(&site, &["text"], "not WebAssembly").await;
    site.write("text", "altered");
    assert_refused(&site, &["text"], "no signature of it holds").await;
}

#[tokio::test]
async fn a_signer_that_would_check_less_than_it_seems_to_is_refused() {
    for (entry, says) in [
        ("identity = 'a@example.com'", "both `identity` and `issuer`"),
        ("key = 'toolcell.toml'", "as a public key in PEM"),
        ("identity = 'https://example.com/acme*'\nissuer = 'b'", "after a `/`"),
        ("identity = 'a'\nissuer = 'b'\ncomponents = []", "leave it out"),
        ("identity = 'a'\nissuer = 'b'\ncomponents = ['*']", "whole names"),
    ] {
        assert_has(Site::with(&[]).config(&format!("[[signatures.signers]]\n{entry}")).refusal().await, says);
    }
}

#[tokio::test]
async fn each_kind_of_key_verifies_a_files_bundle() {
    let publisher = Publisher::start().await;
    let site = &publisher.site;
    site.write("x.wasm", guests::returning(1));
    site.write("altered.wasm", guests::returning(2));
    for (key, algorithm) in [
        ("p384", &rcgen::PKCS_ECDSA_P384_SHA384),
        ("p521", &rcgen::PKCS_ECDSA_P521_SHA512),
        ("ed25519", &rcgen::PKCS_ED25519),
    ] {
        let pair = rcgen::KeyPair::generate_for(algorithm).unwrap();
        site.write("private.pem", pair.serialize_pem());
        publisher
            .shell(&format!("COSIGN_PASSWORD= cosign import-key-pair --key private.pem --output-key-prefix {key}"))
            .await;
        if key == "ed25519" {
            // cosign 3.0 cannot sign with this kind offline, so the last bundle gets another signature.
            let mut bundle: Value = serde_json::from_str(&site.read("x.wasm.sigstore.json")).unwrap();
            let signature = rcgen::SigningKey::sign(&pair, &guests::returning(1)).unwrap();
            bundle["messageSignature"]["signature"] = data_encoding::BASE64.encode(&signature).into();
            site.write("x.wasm.sigstore.json", bundle.to_string());
        } else {
            cosign(&publisher, "sign-blob x.wasm --bundle x.wasm.sigstore.json", key).await;
        }
        site.write("toolcell.toml", BY_OURS.replace("ours", key));
        site.run(&["add", "x.wasm", "--yes"]).await.succeeded();
        let altered = site.run(&["add", "altered.wasm", "--yes", "--bundle", "x.wasm.sigstore.json"]).await;
        assert_has(altered.failed(), "no signature of it holds");
    }
}

/// No certificate of a workflow can be had offline, so the signer is put into the lock file, where `add` records it.
#[tokio::test]
async fn a_workflow_that_another_repository_has_called_is_trusted_only_by_name() {
    let site = Site::with(&["echo"]).env("TOOLCELL_CONFIG", "toolcell.toml");
    site.run(&["lock", "tools", "--yes"]).await.succeeded();
    let mut lock: Value = serde_json::from_str(&site.read("toolcell.lock")).unwrap();
    let workflow = "https://git.example/acme/builder/.github/workflows/sign.yml@refs/heads/main";
    for (identity, more, source, is_served) in [
        (workflow, "", "acme/builder", true),
        (workflow, "", "acme/build", false),
        (workflow, "", "stranger/tool", false),
        ("https://git.example/acme/*", "", "acme/tool", true),
        ("https://git.example/acme/*", "", "stranger/tool", false),
        (workflow, "repository = 'https://git.example/stranger/*'", "stranger/tool", true),
        (workflow, "repository = 'https://git.example/acme/tool'", "acme/builder", false),
    ] {
        let repository = format!("https://git.example/{source}");
        lock["components"]["echo"]["signer"] =
            serde_json::json!({ "identity": workflow, "issuer": "i", "repository": repository });
        site.write("toolcell.lock", lock.to_string());
        site.write("toolcell.toml", format!("[[signatures.signers]]\nidentity = '{identity}'\nissuer = 'i'\n{more}"));
        assert_eq!(site.stdio().await.tool_names().await.len(), usize::from(is_served), "{identity} {more} {source}");
    }
}
