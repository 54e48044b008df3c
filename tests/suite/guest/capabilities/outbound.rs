//! The way out: a real proxy, private authorities, and what a guest's request looks like.

use crate::harness::issuer::{Issuer, Key, RESOURCE};
use crate::harness::upstream::{Upstream, ok};
use crate::harness::{Process, Site, assert_has, assert_lacks, guests, services};
use serde_json::json;

/// A server with a private authority, under a name that only the proxy resolves.
pub(crate) struct Intranet {
    pub(crate) origin: String,
    pub(crate) proxy: String,
    pub(crate) site: Site,
    _services: [Process; 2],
}

impl Intranet {
    /// `serve` is the inside of nginx's `server` block.
    pub(crate) async fn start(serve: &str) -> Self {
        let site = Site::with(&[]);
        let [web, proxy] = [(); 2].map(|()| services::free_address());
        let (host, port) = web.split_once(':').unwrap();
        services::certify(&site, &web);
        let config =
            format!("server {{ listen {web} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem; {serve} }}");
        let _services = [services::nginx(&site, &config, &web).await, services::tinyproxy(&site, &proxy, host).await];
        Self {
            origin: format!("https://inside.test:{port}"),
            proxy: format!("http://gate:keeper@{proxy}"),
            site,
            _services,
        }
    }

    pub(crate) fn section(&self) -> String {
        format!("[outbound]\nproxy = '{}'\nca-file = {:?}\n", self.proxy, self.site.path("ca.pem"))
    }
}

pub(crate) fn without_name_servers(guests: &[&str]) -> Site {
    Site::with(guests).env("RES_OPTIONS", "attempts:0")
}

#[tokio::test]
async fn a_guest_gets_out_through_the_proxy_once_the_authority_is_trusted() {
    let intranet = Intranet::start("return 200 $http_x_key;").await;
    let origin = &intranet.origin;
    let grant = format!(
        "[components.probe]\nhttp = ['{origin}']\nsecrets = [{{ origin = '{origin}', header = 'x-key', from-env = 'KEY' }}]"
    );
    let site = without_name_servers(&["probe"]).env("KEY", "sesame");
    let site = site.config(&format!("outbound.proxy = '{}'\n{grant}", intranet.proxy));
    let server = site.stdio().await;
    server.call("probe_request", json!({ "url": origin })).await.tool_error();
    assert_has(server.process.logged("`ca-file`").await, "test authority");

    site.write("toolcell.toml", intranet.section() + &grant);
    server.process.logged("applied").await;
    let is_reached = async || {
        server.call("probe_request", json!({ "url": origin })).await.result()["structuredContent"]["body"] == "******"
    };
    crate::harness::until("the edit to apply", is_reached).await;
    assert_has(intranet.site.read("proxy.log"), "CONNECT inside.test");
    assert_lacks(server.process.log(), "keeper");
}

#[tokio::test]
async fn nothing_reaches_the_proxy_that_is_denied_on_loopback_or_a_secret_in_the_clear() {
    let proxy = Upstream::start(|_| ok("proxied")).await;
    let web = Upstream::start(|_| ok("direct")).await;
    let local = web.origin.replace("127.0.0.1", "local.test");
    let site = Site::with(&["probe"]).env("KEY", "sesame").config(&format!(
        "outbound = {{ proxy = '{}', no-proxy = ['*.direct.test'] }}
         [components.probe]
         http = ['{}', 'http://*.test', {{ origin = '{local}', private = true }}, {{ origin = 'http://keyed.test', private = true }}]
         secrets = [{{ origin = 'http://keyed.test', header = 'x-key', from-env = 'KEY' }}]",
        proxy.origin, web.origin
    ));
    site.write("hosts", "127.0.0.1 local.test disguised.test\n192.0.2.1 private.test\n");
    let site = services::resolving(&site, "hosts").into_iter().fold(site, |site, (name, value)| site.env(name, value));
    let server = site.stdio().await;
    let get = async |url: &str| server.call("probe_request", json!({ "url": url })).await;
    for url in [&web.origin, &local] {
        assert_eq!(get(url).await.structured()["body"], "direct");
    }
    for url in ["http://other.example", "http://private.test", "http://disguised.test", "http://keyed.test"] {
        assert_has(get(url).await.tool_error(), "toolcell denied");
    }
    server.process.logged("in the clear").await;
    get("http://a.direct.test").await.tool_error();
    assert_eq!(proxy.connections(), 0);
    assert_eq!(get("http://outside.test/a").await.structured()["body"], "proxied");
    assert_eq!(proxy.requests()[0].uri(), "http://outside.test/a");
}

#[tokio::test]
async fn the_host_fetches_keys_and_components_by_the_config_or_the_usual_variables() {
    let key = Key::new("first");
    let issuer = Issuer::start(&key).await;
    let intranet = Intranet::start(&format!("location / {{ proxy_pass {}; }}", issuer.server.origin)).await;
    let auth = format!(
        "[auth.oauth]\nissuer = '{}'\nresource = '{RESOURCE}'\njwks-url = '{}/keys'",
        issuer.server.origin, intranet.origin
    );
    let files = Upstream::start(|_| ok(guests::returning(1))).await;
    let downloads = Intranet::start(&format!("location / {{ proxy_pass {}; }}", files.origin)).await;
    let by_config = |intranet: &Intranet, more: &str| without_name_servers(&[]).config(&(intranet.section() + more));
    let by_variables = |intranet: &Intranet, more: &str| {
        let site = without_name_servers(&[]).env("https_proxy", &intranet.proxy);
        site.env("SSL_CERT_FILE", intranet.site.path("ca.pem").display()).config(more)
    };
    for site in [by_config(&intranet, &auth), by_variables(&intranet, &auth)] {
        assert_eq!(
            crate::suite::guest::serving::callers::status_with(
                &site.http().await,
                &key.sign(&issuer.claims(json!({})))
            )
            .await,
            200
        );
    }
    for site in [by_config(&downloads, ""), by_variables(&downloads, "")] {
        site.run(&["add", &format!("{}/a.wasm", downloads.origin), "--config", "toolcell.toml"]).await.succeeded();
    }
}

#[tokio::test]
async fn a_request_has_a_user_agent_and_an_empty_post_has_its_length() {
    let web = Upstream::start(|_| ok("")).await;
    let site = Site::with(&["probe"]).config(&format!("components.probe.http = ['{}']", web.origin));
    let server = site.stdio().await;
    server.call("probe_request", json!({ "url": web.origin, "method": "POST" })).await.text();
    server.call("probe_request", json!({ "url": web.origin, "headers": { "user-agent": "mine" } })).await.text();
    let [post, get] = &web.requests()[..] else { panic!() };
    assert_has(post.headers()["user-agent"].to_str().unwrap(), "toolcell/");
    assert!(post.headers()["content-length"] == "0" && !post.headers().contains_key("transfer-encoding"));
    assert_eq!(get.headers().get_all("user-agent").iter().collect::<Vec<_>>(), ["mine"]);
}

#[tokio::test]
async fn a_guests_connect_timeout_ends_a_handshake_that_gets_no_answer() {
    let silent = Upstream::raw(b"", false).await;
    let origin = silent.origin.replace("http:", "https:");
    let site = Site::with(&["probe"]).config(&format!("components.probe = {{ http = ['{origin}'], timeout = '10m' }}"));
    let reply = site.stdio().await.call("probe_connect_briefly", json!({ "authority": &origin[8..] })).await;
    assert_has(reply.tool_error(), "ConnectionTimeout");
}

#[tokio::test]
async fn without_a_ca_bundle_plain_http_works_and_https_says_why_not() {
    let web = Upstream::start(|_| ok(guests::returning(1))).await;
    let address = services::free_address();
    let site = Site::with(&["probe"]).env("SSL_CERT_FILE", "absent").env("SSL_CERT_DIR", "absent");
    let site = site.config(&format!("components.probe.http = ['{}', 'https://{address}']", web.origin));
    services::certify(&site, &address);
    let config = format!("server {{ listen {address} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem; }}");
    let _nginx = services::nginx(&site, &config, &address).await;
    let server = site.http().await;
    assert_eq!(server.call("probe_request", json!({ "url": web.origin })).await.structured()["status"], 200);
    let refused = server.call("probe_request", json!({ "url": format!("https://{address}") })).await;
    assert_has(refused.tool_error(), "no CA certificates");
    site.run(&["list", &server.url("/mcp")]).await.succeeded();
    site.run(&["add", &web.url("/a.wasm")]).await.succeeded();
    assert_has(site.run(&["add", &format!("https://{address}/b.wasm")]).await.failed(), "no CA certificates");
}

#[tokio::test]
async fn a_bad_outbound_section_is_refused_with_its_remedy() {
    for (line, remedy) in [
        ("proxy = 'gate:keeper@proxy.example:3128'", "http://proxy.example:3128"),
        ("proxy = 'socks5://proxy.example'", "SOCKS"),
        ("no-proxy = ['https://a.example']", "no scheme or port"),
        ("ca-file = 'toolcell.toml'", "BEGIN CERTIFICATE"),
    ] {
        let refusal = Site::with(&[]).config(&format!("[outbound]\n{line}")).refusal().await;
        assert!(
            refusal.contains("toolcell.toml:2") && refusal.contains(remedy) && !refusal.contains("keeper"),
            "{refusal}"
        );
    }
}

#[tokio::test]
async fn no_proxy_is_read_in_the_forms_that_people_write() {
    let web = Upstream::start(|_| ok("")).await;
    let (proxy, port) = (Upstream::start(|_| ok("")).await, web.origin.rsplit(':').next().unwrap());
    for (hosts, is_direct) in [
        ("*.corp.test".to_owned(), true),
        (format!("web.corp.test:{port}"), true),
        ("other.test web.corp.test".into(), true),
        ("web.corp.test:1".into(), false),
    ] {
        let site = Site::with(&[]).env("HTTP_PROXY", &proxy.origin).env("NO_PROXY", &hosts);
        site.write("hosts", "127.0.0.1 web.corp.test\n");
        let before = [web.connections(), proxy.connections()];
        let mut list = site.toolcell(&["list", &format!("http://web.corp.test:{port}/mcp")]);
        crate::harness::run(list.envs(services::resolving(&site, "hosts"))).await.failed();
        assert_eq!(
            [web.connections() > before[0], proxy.connections() > before[1]],
            [is_direct, !is_direct],
            "{hosts}"
        );
    }
}

#[tokio::test]
async fn a_socks_proxy_is_spoken_to_in_socks_and_any_other_kind_is_refused() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let site = Site::with(&[]).env("ALL_PROXY", format!("socks5h://{}", listener.local_addr().unwrap()));
    let _listing = Process::spawn(&mut site.toolcell(&["list", "http://web.corp.test/mcp"]));
    let (mut stream, _) = crate::harness::patiently("the greeting", listener.accept()).await.unwrap();
    assert_eq!(tokio::io::AsyncReadExt::read_u8(&mut stream).await.unwrap(), 5);
    let site = site.env("ALL_PROXY", "ftp://127.0.0.1:1");
    assert_has(site.run(&["list", "http://web.corp.test/mcp"]).await.failed(), "ALL_PROXY");
}
