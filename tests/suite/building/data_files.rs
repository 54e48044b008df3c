//! Which files beside the source go into a component.

use crate::harness::{Site, assert_has, run};
use crate::suite::cli::projects::shell;

/// The tool lists its folder. Its source names all the files but `tracked.txt`, `declared.txt` and `stray.txt`.
async fn check(manifest: (&str, &str), entry: (&str, &str)) {
    let site = Site::with(&[]);
    let files =
        ["rates.json", "pages/a.html", "tracked.txt", "declared.txt", "stray.txt", "data/own.json", "local.json"];
    for file in files.into_iter().chain([".env", "app.db", "toolcell.toml"]) {
        site.write(&format!("shop/{file}"), "{}");
    }
    site.write("shop/account.json", r#"{"key": "-----BEGIN PRIVATE KEY-----"}"#);
    site.write("shop/.gitignore", "local.json");
    for (file, text) in [manifest, entry] {
        site.write(&format!("shop/{file}"), text);
    }
    let script = "git -C shop init -q; git -C shop add tracked.txt app.db; toolcell build shop 2>&1";
    let said = run(&mut shell(&site, "", script)).await.succeeded();
    assert_has(&said, "Taking the data files declared.txt, pages/a.html, rates.json, tracked.txt\n");
    assert_has(said, ": .env, account.json, app.db, local.json, toolcell.toml\n");
    let listed = run(&mut shell(&site, "", "toolcell call tools list")).await.succeeded();
    assert_eq!(listed.trim(), "declared.txt pages rates.json tracked.txt");
}

#[tokio::test]
async fn python_takes_what_is_named_tracked_or_declared_and_nothing_private() {
    let source = "import os, pathlib, toolcell
NAMED = 'data', pathlib.Path(__file__).parent / 'rates.json', os.path.join(os.path.dirname(__file__), 'pages')
PRIVATE = open('.env') if 0 else ('app.db' + 'toolcell.toml' + 'account.json' + 'local.json')
is_data = lambda name: name == 'pages' or name.endswith(('txt', 'json', 'db', 'env', 'toml', 'data'))
toolcell.tool('list')(lambda: ' '.join(sorted(filter(is_data, os.listdir()))))";
    check(("pyproject.toml", "tool.toolcell.include = ['declared.txt']"), ("server.py", source)).await;
}

#[tokio::test]
async fn typescript_takes_what_is_named_tracked_or_declared_and_nothing_private() {
    let source = "import fs from 'node:fs'; import { join } from 'node:path'; import { tool } from 'toolcell';
        export const word = 'data';
        export const named = [new URL('./rates.json', import.meta.url), join(import.meta.dirname, 'pages')];
        export const kept = '.env' + 'app.db' + 'toolcell.toml' + 'account.json' + 'local.json';
        tool('list', {}, () => fs.readdirSync(process.cwd()).filter((name) => name !== '.toolcell').join(' '));";
    check(("package.json", r#"{"files": ["declared.txt"]}"#), ("tool.ts", source)).await;
}
