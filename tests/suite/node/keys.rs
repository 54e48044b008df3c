//! `only-to`: a key that the server uses and never sees.

use super::runtime::gzipped;
use super::{evaluate, with_evaluator};
use crate::harness::upstream::{Upstream, ok, redirect};
use crate::harness::{assert_has, assert_lacks};
use crate::suite::guest::capabilities::outbound::Intranet;
use data_encoding::BASE64;

const KEY: &str = "ghp_S3cr3t+Value/0123456789abcdefXYZ";

fn key(place: &str, origin: &str, other: &str) -> String {
    let only_to = format!("only-to = '{origin}'{place}");
    format!("[components.node]\nhttp = ['{origin}', '{other}']\nenv.KEY = {{ from-env = 'KEY', {only_to} }}")
}

#[tokio::test]
async fn the_key_goes_to_its_origin_in_its_place_and_nowhere_else() {
    let other = Upstream::start(|_| ok("")).await;
    let away = other.url("/");
    let api = Upstream::start(move |request| if request.uri() == "/away" { redirect(&away) } else { ok("") }).await;
    let site = with_evaluator().await.env("KEY", KEY).config(&key("", &api.origin, &other.origin));
    let server = site.stdio().await;
    let stand_in = evaluate(&server, "return process.env.KEY").await.text();
    assert!(stand_in != KEY && stand_in.len() == KEY.len() && stand_in.starts_with("ghp_"), "{stand_in}");
    let send = async |url: String, options: &str| {
        evaluate(&server, &format!("const key = process.env.KEY; await fetch(`{url}`, {options})")).await.text();
    };
    let bearer = "{ headers: { authorization: `Bearer ${key}` } }";
    send(api.url("/"), bearer).await;
    send(api.url("/"), "{ headers: { authorization: `Basic ${btoa(`me:${key}`)}` } }").await;
    let [first, second] = &api.requests()[..] else { panic!() };
    assert_eq!(first.headers()["authorization"], format!("Bearer {KEY}"));
    assert_eq!(second.headers()["authorization"], format!("Basic {}", BASE64.encode(format!("me:{KEY}").as_bytes())));

    send(api.url("/"), "{ headers: { 'x-note': key } }").await;
    assert_has(server.process.logged("x-note").await, "only-to");
    send(api.url("/${key}?q=${key}"), "{ method: 'POST', body: key }").await;
    send(api.url("/"), "{ headers: { authorization: `${'padding'.repeat(9)}${key}` } }").await;
    send(other.url("/"), bearer).await;
    let strays = [&api.requests()[2..], &other.requests()].concat();
    assert_eq!(strays.len(), 4);
    strays.iter().for_each(|request| assert_has(format!("{request:?}"), &stand_in));

    send(api.url("/away"), bearer).await;
    assert_lacks(format!("{:?}", other.requests()[1]), "S3cr3t");
    assert_lacks(server.process.log(), "S3cr3t");
}

#[tokio::test]
async fn a_reply_is_masked_in_each_form_after_it_is_unpacked() {
    let forms =
        [KEY.into(), BASE64.encode(format!("me:{KEY}").as_bytes()), KEY.replace('+', "%2B").replace('/', "%2F")];
    let api = Upstream::start(move |_| gzipped(&format!("echo: {}", forms.join(" ")))).await;
    let site = with_evaluator().await.env("KEY", KEY).config(&key(", query = 'k'", &api.origin, "https://a.invalid"));
    let server = site.stdio().await;
    let url = format!("`{}?a=%20&k=${{encodeURIComponent(process.env.KEY)}}`", api.url("/"));
    let by_hand = format!(
        "const [reply] = await require('events').once(require('http').get({url}), 'response');
         const body = await require('stream/consumers').buffer(reply);
         return String(reply.headers['content-encoding'] ? require('zlib').gunzipSync(body) : body)"
    );
    for code in [format!("return (await fetch({url})).text()"), by_hand] {
        let text = evaluate(&server, &code).await.text();
        assert_has(&text, "echo: ghp_");
        ["S3cr3t", &BASE64.encode(KEY.as_bytes())[8..20]].iter().for_each(|part| assert_lacks(&text, part));
    }
    assert_eq!(api.requests()[0].uri(), "/?a=%20&k=ghp_S3cr3t%2BValue%2F0123456789abcdefXYZ");
}

#[tokio::test]
async fn https_goes_by_the_outbound_settings() {
    let intranet = Intranet::start(&format!("if ($http_x_key = '{KEY}') {{ return 200 welcome; }} return 401;")).await;
    let config = intranet.section() + &key(", header = 'x-key'", &intranet.origin, "https://a.invalid");
    let site = with_evaluator().await.env("KEY", KEY).env("RES_OPTIONS", "attempts:0").config(&config);
    let server = site.stdio().await;
    let request = format!("('{}', {{ headers: {{ 'x-key': process.env.KEY }} }})", intranet.origin);
    let by_https = format!("(await require('events').once(require('https').get{request}, 'response'))[0].statusCode");
    for code in [format!("(await fetch{request}).status"), by_https] {
        assert_eq!(evaluate(&server, &format!("return {code}")).await.text(), "200");
    }
}
