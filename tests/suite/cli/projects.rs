//! From `new` through the commands that it prints to a call, and what the SDK says of misuse.

use crate::harness::{Process, Site, assert_has, program, repository, run};
use std::path::Path;
use tokio::process::Command;

/// A shell in `folder` that finds the binary under test.
pub(crate) fn shell(site: &Site, folder: &str, script: &str) -> Command {
    let bin = Path::new(env!("CARGO_BIN_EXE_toolcell")).parent().unwrap().display();
    let mut command = program("bash");
    command.args(["-ec", &format!("PATH='{bin}':$PATH\n{script}")]).current_dir(site.path(folder));
    command.env("TOOLCELL_NODE_RUNTIME", repository().join("target/node-runtime.wasm"));
    command.env("XDG_DATA_HOME", site.path("home/.local/share"));
    // The tools that a build fetches are kept from test to test.
    command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")).env_remove("CARGO_TARGET_DIR");
    command
}

async fn build_and_call(language: &str) -> Site {
    let site = Site::with(&[]);
    let printed = site.run(&["new", "my-greeter", "--lang", language]).await.succeeded();
    let commands: Vec<_> = printed.lines().filter(|line| line.starts_with("  ")).collect();
    assert_has(run(&mut shell(&site, "", &commands.join("\n"))).await.succeeded(), "Hello, Ada");
    assert_has(site.run(&["new", "my-greeter", "--lang", language]).await.failed(), "exists");
    site
}

#[tokio::test]
async fn a_javascript_project_builds_and_is_called() {
    build_and_call("js").await;
}

#[tokio::test]
async fn a_python_project_builds_and_is_called() {
    build_and_call("python").await;
}

#[tokio::test]
async fn a_rust_project_builds_and_is_called_and_misuse_reads_well() {
    let site = build_and_call("rust").await;
    site.write("my-greeter/sdk/src/lib.rs", "outdated");
    run(&mut shell(&site, "my-greeter", "toolcell build --update-sdk")).await.succeeded();

    let watching =
        Process::spawn(&mut shell(&site, "my-greeter", "exec toolcell build --watch -o watched.wasm >/dev/null"));
    watching.logged("Waiting for a change").await;
    let built = || std::fs::read(site.path("my-greeter/watched.wasm")).unwrap();
    let (source, first) = (site.read("my-greeter/src/lib.rs"), built());
    site.write("my-greeter/src/lib.rs", "broken");
    watching.logged_times("Waiting for a change", 2).await;
    assert!(built() == first);
    site.write("my-greeter/src/lib.rs", source.replace("Hello", "Howdy"));
    watching.logged_times("Waiting for a change", 3).await;
    assert!(built() != first);
    drop(watching);

    for (source, says) in [
        ("#[tool] async fn a() {}", "async"),
        ("#[tool] fn a<T>(b: T) {}", "generic"),
        ("#[tool] fn a((b, c): (u8, u8)) {}", "name"),
        ("#[tool] struct A;", "function"),
        ("#[tool(readonly)] fn a() {}", "read_only"),
        ("#[tool] fn a() -> std::fs::File { todo!() }", "cannot return"),
        ("#[resource] fn a() -> String { todo!() }", "uri"),
        ("#[resource(uri = \"a://{b}\")] fn a(c: &str) -> String { todo!() }", "the URI has no `{c}`"),
    ] {
        site.write("my-greeter/src/lib.rs", format!("use toolcell_sdk::*;\n{source}"));
        let output = run(&mut shell(&site, "my-greeter", "cargo test --quiet --message-format short")).await;
        assert_has(output.stderr.lines().find(|line| line.contains("error")).unwrap_or(&output.stderr), says);
    }
}
