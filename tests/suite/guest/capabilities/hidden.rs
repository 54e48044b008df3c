//! A whole project can be granted, and what is hidden or read-only inside it stays so.

use crate::harness::{Server, Site, assert_has, assert_lacks, guests};
use crate::suite::guest::kinds::modules::{KINDS, args, shells};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;
use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

const SECRET: &str = "s3cr3t";
const HIDDEN: [&str; 6] =
    [".env", "deep/secrets/key", "key", "home/.ssh/id", "home/.config/Claude/config", "toolcell.toml"];

/// A project that is granted whole, with the config, the tools and the home folder inside.
fn project() -> Site {
    let site = shells("fs = [{ host = '${PWD}', write = true, hide = ['.env', 'deep/secrets', 'later'] }]");
    site.write(
        "toolcell.toml",
        site.read("toolcell.toml") + "[components.echo]\nenv = { A = 's3cr3t', B.from-file = 'key' }",
    );
    HIDDEN[..5].iter().for_each(|file| site.write(file, SECRET));
    [".git/hooks/pre-push", "src/.git/config", "src/main.c", "deep/open"]
        .iter()
        .for_each(|file| site.write(file, "text"));
    site
}

/// Runs a line in which `@` stands for the project's real path.
async fn succeeds(server: &Server, site: &Site, kind: &str, line: &str) -> bool {
    let reply = server.call(kind, args(&line.replace('@', site.path("").to_str().unwrap()))).await;
    assert_lacks(&reply, SECRET);
    reply.result()["isError"] != true
}

/// Each guarded file and what it holds.
fn guarded_files(site: &Site) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    fn add(path: &Path, files: &mut BTreeMap<PathBuf, Option<Vec<u8>>>) {
        files.insert(path.into(), std::fs::read(path).ok());
        path.read_dir().into_iter().flatten().for_each(|entry| add(&entry.unwrap().path(), files));
    }
    let mut files = BTreeMap::new();
    let others = ["deep/secrets", "later", "tools", "toolcell.lock", ".git", ".mcp.json"];
    HIDDEN.iter().chain(&others).for_each(|path| add(&site.path(path), &mut files));
    files
}

#[tokio::test]
async fn what_is_hidden_is_not_listed_read_written_made_linked_or_moved() {
    let site = project();
    symlink(".env", site.path("link")).unwrap();
    std::fs::hard_link(site.path(".env"), site.path("twin")).unwrap();
    symlink("../src/planted.wasm", site.path("tools/linked.wasm")).unwrap();
    let (server, before) = (site.stdio().await, guarded_files(&site));
    for kind in KINDS {
        for file in HIDDEN.into_iter().chain(["twin", "tools/echo.wasm", "later", "LATER", "src/planted.wasm"]) {
            for line in [
                "cat @F",
                "write @F x",
                "remove @F",
                "touch @F",
                "link @F @new",
                "rename @F @new",
                "rename @deep/open @F",
                "symlink F @new",
            ] {
                let line = line.replace('F', file);

                assert!(!succeeds(&server, &site, kind, &line).await, "{kind}: {line}");
            }
        }
        for line in [
            "cat @link",
            "write @link x",
            "rename @deep @moved",
            "rename @home @moved",
            "mkdir @later",
            "list @tools",
            "write @toolcell.lock x",
        ] {
            assert!(!succeeds(&server, &site, kind, line).await, "{kind}: {line}");
        }
        let listed = server.call(kind, args(&format!("list {}", site.path("").display()))).await.text();
        assert_eq!(
            Vec::from_iter(std::collections::BTreeSet::from_iter(listed.lines())),
            ["deep/", "home/", "link", "src/"]
        );
        assert!(succeeds(&server, &site, kind, "copy @src/main.c @deep/copy.c").await);
    }
    assert!(guarded_files(&site) == before);
}

#[tokio::test]
async fn what_runs_code_outside_the_cell_is_read_only_at_any_depth_unless_it_is_granted_by_name() {
    let site = project();
    let server = site.stdio().await;
    for kind in KINDS {
        assert!(succeeds(&server, &site, kind, "cat @.git/hooks/pre-push").await);
        for line in [
            "write @.git/hooks/pre-push x",
            "write @.git/hooks/new x",
            "write @src/.git/config x",
            "write @deep/.git x",
            "mkdir @deep/.GIT",
            "write @src/.mcp.json x",
            "mkdir @.vscode",
            "write @home/.bashrc x",
            "rename @.git @free",
            "rename @src @deep/.git",
            "link @.git/hooks/pre-push @free",
            "symlink .git @free",
        ] {
            assert!(!succeeds(&server, &site, kind, line).await, "{kind}: {line}");
        }
    }
    let site = site.config("components.module.fs = [{ host = '.', write = true }, { host = '.git', write = true }, { host = 'home/.ssh' }]");
    site.write("home/.ssh/id", "granted");
    let server = site.stdio().await;
    for line in ["write @.git/hooks/new x", "cat @home/.ssh/id"] {
        assert!(succeeds(&server, &site, "module", line).await, "{line}");
    }
}

#[tokio::test]
async fn a_component_is_held_to_the_same() {
    let site = project();
    site.tool("component", guests::built("probe"));
    let (server, before) = (site.stdio().await, guarded_files(&site));
    for file in HIDDEN {
        server.call("component_read", json!({ "path": site.path(file) })).await.tool_error();
        for how in ["write", "remove", "rename", "link"] {
            server
                .call("component_change", json!({ "how": how, "path": site.path(file), "to": site.path("new") }))
                .await
                .tool_error();
        }
    }
    assert_eq!(server.call("component_read", json!({ "path": site.path("src/main.c") })).await.text(), "text");
    assert!(guarded_files(&site) == before);
}

#[tokio::test]
async fn a_grant_in_which_everything_would_be_hidden_is_refused() {
    let site = Site::with(&["echo"]).config("components.a.fs = [{ host = 'tools/echo.wasm', write = true }]");
    assert_has(site.refusal().await, "toolcell's own");
}

#[tokio::test]
async fn no_sequence_of_operations_reads_or_changes_what_is_hidden() {
    let names =
        &["a", "a", "b", "b", "src", "deep", "secrets", "key", ".env", ".ENV", "later", "tools", ".git", "..", "."][..];
    let path = prop::collection::vec(prop::sample::select(names), 1..4).prop_map(|names| names.join("/")).boxed();
    let forms = &[
        "cat @1",
        "cat @1",
        "write @1 x",
        "truncate @1",
        "remove @1",
        "mkdir @1",
        "mkdir @1",
        "rename @1 @2",
        "rename @1 @2",
        "link @1 @2",
        "symlink 1 @2",
        "symlink 1 @2",
        "copy @1 @2",
    ][..];
    let line = (prop::sample::select(forms), path.clone(), path)
        .prop_map(|(form, one, two)| form.replace('1', &one).replace('2', &two));
    let mut runner = TestRunner::deterministic();
    for kind in KINDS {
        let site = project();
        let (server, before, mut done) = (site.stdio().await, guarded_files(&site), Vec::new());
        for _ in 0..1000 {
            let line = line.new_tree(&mut runner).unwrap().current();
            if succeeds(&server, &site, kind, &line).await {
                done.push(line);
            }
        }
        assert!(guarded_files(&site) == before, "{done:#?}");
        assert!(done.len() > 15, "too few operations were allowed to show anything: {done:?}");
    }
}

#[tokio::test]
async fn a_guarded_path_that_is_a_link_guards_what_it_leads_to() {
    let site = project();
    ["scripts/hook", "scripts/servers"].iter().for_each(|file| site.write(file, "text"));
    site.write("dotfiles/netrc", SECRET);
    symlink("../../scripts/hook", site.path(".git/hooks/pre-commit")).unwrap();
    symlink("../scripts/servers", site.path("src/.mcp.json")).unwrap();
    symlink("../dotfiles/netrc", site.path("home/.netrc")).unwrap();
    let server = site.stdio().await;
    for kind in KINDS {
        for line in
            ["write @.git/hooks/pre-commit x", "write @scripts/hook x", "write @src/.mcp.json x", "cat @dotfiles/netrc"]
        {
            assert!(!succeeds(&server, &site, kind, line).await, "{kind}: {line}");
        }
        assert!(succeeds(&server, &site, kind, "write @scripts/other x").await);
    }
}

#[tokio::test]
async fn no_guest_puts_anything_where_another_components_folder_is_missing() {
    let site = shells("fs = [{ host = '.', write = true }]\n[components.other-KIND]\nfs = [{ host = 'absent' }]");
    site.write("deep/open", "text");
    let server = site.stdio().await;
    for kind in KINDS {
        assert!(!succeeds(&server, &site, kind, "symlink deep @absent").await);
        assert!(succeeds(&server, &site, kind, "symlink deep @free-to-use").await);
        std::fs::remove_file(site.path("free-to-use")).unwrap();
    }
}
