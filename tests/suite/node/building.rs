//! What a build takes into the component, and that it runs no code of the server's.

use super::run_script;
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
