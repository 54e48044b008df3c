//! `push` and `update`, what others push, and commands that run beside each other.

use crate::harness::upstream::{Upstream, ok};
use crate::harness::{Process, Site, assert_has, assert_lacks, guests, program, run, services};
use futures_util::future::join_all;
use serde_json::{Value, json};

/// A site that is logged in to a private registry.
pub(crate) struct Publisher {
    pub(crate) site: Site,
    pub(crate) address: String,
    _registry: Process,
}

impl Publisher {
    pub(crate) async fn start() -> Self {
        let site = Site::with(&[]).env("TOOLCELL_CONFIG", "toolcell.toml");
        let docker = site.path("docker");
        let site = site.env("DOCKER_CONFIG", docker.display());
        let address = services::free_address();
        let this = Self { _registry: services::registry(&site, &address).await, site, address };
        this.shell("oras login --plain-http $REGISTRY -u reader -p sesame").await;
        this
    }

    pub(crate) async fn shell(&self, script: &str) -> String {
        let mut bash = program("bash");
        bash.args(["-ec", script]).current_dir(self.site.path("")).env("REGISTRY", &self.address);
        run(bash.env("DOCKER_CONFIG", self.site.path("docker")).env("HOME", self.site.path("home"))).await.succeeded()
    }

    pub(crate) fn reference(&self, name: &str) -> String {
        format!("{}/acme/{name}", self.address)
    }

    /// Gives the reference with its digest.
    pub(crate) async fn push(&self, component: Vec<u8>, name: &str) -> String {
        self.site.write("pushed.wasm", component);
        self.site.run(&["push", "pushed.wasm", &self.reference(name)]).await.succeeded().trim().into()
    }
}

#[tokio::test]
async fn what_is_pushed_has_the_wasm_layout_and_oras_pulls_it() {
    let publisher = Publisher::start().await;
    let site = &publisher.site;
    let pushed = publisher.push(guests::built("echo"), "echo:1").await;
    publisher.shell(&format!("oras pull --plain-http {pushed} -o pulled; cmp pulled/pushed.wasm pushed.wasm")).await;
    let fetch = async |what| -> Value {
        serde_json::from_str(&publisher.shell(&format!("oras manifest {what} --plain-http {pushed}")).await).unwrap()
    };
    let (manifest, config) = (fetch("fetch").await, fetch("fetch-config").await);
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(manifest["layers"][0]["mediaType"], "application/wasm");
    assert_eq!(json!([config["os"], config["layerDigests"]]), json!(["wasip2", [manifest["layers"][0]["digest"]]]));
    assert_has(&config["component"]["exports"], "toolcell:mcp/tools");

    assert_has(site.run(&["push", "toolcell.toml", &publisher.reference("a:1")]).await.failed(), "no WebAssembly");
    assert_has(site.run(&["push", "pushed.wasm", "acme/echo"]).await.failed(), "oci://");
    assert_has(site.run(&["add", "acme/echo"]).await.failed(), "oci://acme/echo");
    std::fs::remove_dir_all(site.path("docker")).unwrap();
    assert_has(site.run(&["push", "pushed.wasm", &publisher.reference("a:1")]).await.failed(), "docker login");
}

#[tokio::test]
async fn add_takes_what_oras_and_wassette_push_and_an_index() {
    let publisher = Publisher::start().await;
    let site = &publisher.site;
    site.write("x.wasm", guests::returning(1));
    let script = "push() { oras push --plain-http $REGISTRY/acme/x:$@; }
        push plain x.wasm toolcell.toml
        push wassette x.wasm:application/vnd.wasm.component.v1
        push alliance x.wasm:application/vnd.bytecodealliance.wasm.component.layer.v0+wasm
        push linux registry.yml";
    publisher.shell(script).await;
    let entry = async |tag: &str, os: &str, architecture: &str| {
        let fetch = format!("oras manifest fetch --plain-http --descriptor $REGISTRY/acme/x:{tag}");
        let mut entry: Value = serde_json::from_str(&publisher.shell(&fetch).await).unwrap();
        entry["platform"] = json!({ "os": os, "architecture": architecture });
        entry
    };
    let entries = [entry("linux", "linux", "amd64").await, entry("plain", "wasip2", "wasm").await];
    for (tag, entries) in [("index", &entries[..]), ("native", &entries[..1])] {
        let index =
            json!({ "schemaVersion": 2, "mediaType": "application/vnd.oci.image.index.v1+json", "manifests": entries });
        site.write("index.json", index.to_string());
        publisher.shell(&format!("oras manifest push --plain-http $REGISTRY/acme/x:{tag} index.json")).await;
    }
    for tag in ["plain", "wassette", "alliance", "index"] {
        site.run(&["add", &publisher.reference(&format!("x:{tag}")), "--name", tag]).await.succeeded();
        assert_eq!(std::fs::read(site.path(&format!("tools/{tag}.wasm"))).unwrap(), guests::returning(1));
    }
    assert_has(site.run(&["add", &publisher.reference("x:native")]).await.failed(), "wasip2/wasm");
}

#[tokio::test]
async fn an_identity_token_is_exchanged_as_azure_expects() {
    let component = guests::returning(1);
    let hash = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, &component);
    let digest = format!("sha256:{}", data_encoding::HEXLOWER.encode(hash.as_ref()));
    let layer = json!({ "mediaType": "application/wasm", "digest": digest, "size": component.len() });
    let manifest = json!({ "schemaVersion": 2, "config": layer, "layers": [layer] }).to_string();
    let registry = Upstream::start(move |request| {
        let is_let_in = request.headers().get("authorization").is_some_and(|it| it == "Bearer access");
        let form = "grant_type=refresh_token&refresh_token=identity&client_id=toolcell&scope=repository%3Ax%3Apull&service=acr";
        match request.uri().path() {
            "/oauth2/token" if request.body() == form => ok(r#"{"access_token":"access"}"#),
            "/v2/x/manifests/1" if is_let_in => ok(manifest.clone()),
            _ if is_let_in => ok(component.clone()),
            _ => {
                let host = request.headers()["host"].to_str().unwrap();
                let challenge = format!(r#"Bearer realm="http://{host}/oauth2/token",service="acr""#);
                hyper::Response::builder().status(401).header("www-authenticate", challenge).body("".into()).unwrap()
            }
        }
    })
    .await;
    let host = registry.origin.trim_start_matches("http://");
    let site = Site::with(&[]).env("DOCKER_CONFIG", "docker");
    let add_with = async |token| {
        // This is the user 00000000-0000-0000-0000-000000000000 with no password.
        let login = json!({ "auth": "MDAwMDAwMDAtMDAwMC0wMDAwLTAwMDAtMDAwMDAwMDAwMDAwOg==", "identitytoken": token });
        site.write("docker/config.json", json!({ "auths": { host: login } }).to_string());
        site.run(&["add", &format!("{host}/x:1")]).await
    };
    assert_has(add_with("expired").await.failed(), "log in again");
    add_with("identity").await.succeeded();
}

#[tokio::test]
async fn update_shows_what_changes_and_asks() {
    let publisher = Publisher::start().await;
    let site = &publisher.site;
    site.run(&["lock", "tools", "--yes"]).await.succeeded();
    publisher.push(guests::built("echo"), "tool:1.2.0").await;
    site.run(&["add", &publisher.reference("tool:1.2.0"), "--yes"]).await.succeeded();
    site.write("local.wasm", guests::returning(1));
    site.run(&["add", "local.wasm", "--yes"]).await.succeeded();
    assert_eq!(site.run(&["update"]).await.succeeded().matches("up to date").count(), 2);

    for (tag, guest) in [("1.9.0", "text"), ("1.10.0", "needy"), ("1.11.0-rc.1", "text"), ("2.0.0", "text")] {
        publisher.push(guests::built(guest), &format!("tool:{tag}")).await;
    }
    let before = site.read("toolcell.lock");
    let unasked = site.run(&["update", "tool"]).await;
    for change in ["- tool echo", "+ import wasi:", "+ needs "] {
        assert_has(&unasked.stdout, change);
    }
    assert_has(unasked.failed(), "version 2.0.0");
    assert_eq!(site.read("toolcell.lock"), before);

    std::fs::remove_file(site.path("local.wasm")).unwrap();
    assert_has(site.run(&["update", "--yes"]).await.failed(), "`local` stays as it is");
    assert_has(site.read("toolcell.lock"), "acme/tool:1.10.0");
    assert!(std::fs::read(site.path("tools/tool.wasm")).unwrap() == guests::built("needy"));
    site.run(&["lock", "tools", "--check"]).await.succeeded();
    assert_has(site.run(&["update", "absent"]).await.failed(), "no source for `absent`");
}

#[tokio::test]
async fn commands_that_run_at_once_lose_no_pin_and_no_grant() {
    let site = Site::with(&[]).env("TOOLCELL_CONFIG", "toolcell.toml");
    site.write("x.wasm", guests::returning(1));
    (0..8).for_each(|number| site.tool(&format!("old{number}"), guests::returning(1)));
    (0..8).for_each(|number| site.write(&format!("asking/needy{number}.wasm"), guests::built("needy")));
    site.run(&["lock", "tools", "--yes"]).await.succeeded();
    site.write("late.wasm", guests::returning(2));
    let adds = (0..32).map(|number| format!("add x.wasm --yes --name new{number}"));
    let removals = (0..8).map(|number| format!("remove old{number}"));
    let at_once = async |lines: Vec<String>| {
        for finished in join_all(lines.iter().map(async |line| site.run(&Vec::from_iter(line.split(' '))).await)).await
        {
            finished.succeeded();
        }
    };
    at_once(adds.chain(removals).chain(["lock late.wasm --yes".into()]).collect()).await;
    let lock: Value = serde_json::from_str(&site.read("toolcell.lock")).unwrap();
    assert_eq!((lock["components"].as_object().unwrap().len(), site.files("tools").len()), (33, 32));

    at_once((0..8).map(|number| format!("grant needy{number} --dir asking --yes --folder /notes=tools")).collect())
        .await;
    assert_eq!(site.read("toolcell.toml").matches("[components.needy").count(), 8);
    assert_lacks(site.files("").concat(), ".busy");
}
