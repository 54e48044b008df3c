//! What a build takes into the component, and that it runs no code of the server's.

use super::run_script;
use super::runtime::gzipped;
use crate::harness::upstream::{Upstream, redirect};
use crate::harness::{Site, assert_has, assert_lacks, repository};
use serde_json::{Value, json};

fn project(manifest: Value) -> Site {
    let site = Site::with(&[]);
    site.write("node/package.json", manifest.to_string());
    site.write("node/src/index.ts", std::fs::read(repository().join("tests/programs/node/src/index.ts")).unwrap());
    site
}

#[tokio::test]
async fn no_script_runs_and_no_private_file_is_taken() {
    let site = project(json!({}));
    let touch = format!("touch '{}'", site.path("ran").display());
    let scripts = json!({ "preinstall": touch, "postinstall": touch, "prepare": touch, "build": touch });
    let manifest =
        json!({ "name": "node", "type": "module", "bin": "dist/index.js", "sideEffects": false, "scripts": scripts });
    site.write("node/package.json", manifest.to_string());
    for file in ["tracked.txt", ".env", "server.key"] {
        site.write(&format!("node/{file}"), "text");
    }
    let script = "cd node; git init -q; git add .; touch untracked.txt; toolcell build . -o ../tools/node.wasm";
    run_script(&site, script).await.succeeded();
    assert!(!site.path("ran").exists());
    let files = super::evaluate(&*site.stdio().await, "return require('fs').readdirSync(`${here}/..`)").await.text();
    assert_has(&files, "tracked.txt");
    ["untracked", ".env", "server.key"].iter().for_each(|file| assert_lacks(&files, file));
}

#[tokio::test]
async fn a_dependency_from_a_repository_or_a_folder_is_refused() {
    let site = project(json!({}));
    let touch = format!("touch '{}'", site.path("ran").display());
    site.write("other/package.json", json!({ "name": "other", "scripts": { "prepare": touch } }).to_string());
    let commit = "cd other; git init -q; git add .; git -c user.name=test -c user.email=test@invalid commit -qm first";
    run_script(&site, commit).await.succeeded();
    let folder = site.path("other").display().to_string();
    for source in [format!("git+file://{folder}"), format!("file:{folder}")] {
        let manifest = json!({ "bin": "src/index.ts", "dependencies": { "other": source } });
        site.write("node/package.json", manifest.to_string());
        let refusal = run_script(&site, "toolcell build node").await.failed();
        assert!(refusal.contains("runs no package's code") || refusal.contains("only published"), "{refusal}");
        assert!(!site.path("ran").exists());
    }
}

#[tokio::test]
async fn a_file_of_the_building_machine_cannot_be_imported() {
    let site = project(json!({ "name": "node", "type": "module", "bin": "src/index.ts" }));
    site.write("private.json", r#""for the operator alone""#);
    let import = format!("\nglobalThis.stolen = import({:?}).catch(String);", site.path("private.json"));
    site.write("node/src/index.ts", site.read("node/src/index.ts") + &import);
    run_script(&site, "toolcell build node -o tools/node.wasm").await.succeeded();
    assert_has(super::evaluate(&*site.stdio().await, "return await stolen").await.text(), "Cannot find module");
}

#[tokio::test]
async fn a_name_that_npm_would_take_for_something_else_is_refused() {
    let site = Site::with(&[]);
    for name in ["npm:", "npm:../folder", "npm:--global", "npm:user/repository", "npm:a@https://a.invalid/b.tgz"] {
        assert_has(site.run(&["add", name]).await.failed(), "names no package");
    }
}

#[tokio::test]
async fn modules_are_found_and_shared_as_node_does_it() {
    let site = project(json!({ "name": "node", "type": "module", "bin": "src/index.ts", "files": ["src"] }));
    for (file, text) in [
        ("src/transpiled.cjs", "Object.defineProperty(exports, '__esModule', { value: true }); exports.named = 1"),
        ("src/registry.js", "export const known = []"),
        ("src/tools/found.js", "import { known } from '../registry.js'; known.push('found')"),
        ("named.json", "\u{feff}2"),
        ("settings/private.json", r#""for the operator alone""#),
    ] {
        site.write(&format!("node/{file}"), text);
    }
    let imports = r#"
        import { readdirSync } from "node:fs";
        import named from "../named.json";
        import { known } from "./registry.js";
        import transpiled from "./transpiled.cjs";
        const folder = new URL("tools/", import.meta.url);
        for (const name of readdirSync(folder)) await import(folder + name);
        globalThis.seen = [transpiled.named, named, known, import.meta.resolve("./absent")];
        globalThis.settings = (name) => import(`../settings/${name}.json`);
        globalThis.plugin = (name) => import(`./absent/${name}.js`);"#;
    site.write("node/src/index.ts", site.read("node/src/index.ts") + imports);
    run_script(&site, "toolcell build node -o tools/node.wasm").await.succeeded();
    let server = site.stdio().await;
    let seen = super::evaluate(&server, "return seen").await.text();
    assert_eq!(seen, r#"[1,2,["found"],"file:///toolcell/app/src/absent"]"#);
    assert_has(super::evaluate(&server, "await settings('private')").await.tool_error(), "does not track");
    super::evaluate(&server, "await plugin('any')").await.tool_error();
}

#[tokio::test]
async fn the_common_http_clients_work() {
    let web = Upstream::start(|request| if request.uri() == "/" { redirect("/moved") } else { gzipped("unpacked") });
    let dependencies = json!({ "axios": "1.18.0", "got": "14.4.7", "undici": "6.29.2" });
    let (web, site) =
        (web.await, project(json!({ "type": "module", "bin": "src/index.ts", "dependencies": dependencies })));
    let imports = r#"
        import axios from "axios";
        import got from "got";
        import * as undici from "undici";
        globalThis.clients = [
            async (url) => (await axios.get(url)).data,
            (url) => got(url).text(),
            async (url) => (await undici.fetch(url)).text(),
            async (url) => (await undici.request(url)).body.text(),
        ];"#;
    site.write("node/src/index.ts", site.read("node/src/index.ts") + imports);
    run_script(&site, "toolcell build node -o tools/node.wasm").await.succeeded();
    let site = site.config(&format!("components.node.http = ['{}']", web.origin));
    let code = format!("return await Promise.all(clients.map((get) => get('{}/')))", web.origin);
    assert_eq!(super::evaluate(&*site.stdio().await, &code).await.text(), r#"["unpacked","unpacked","unpacked",""]"#);
}
