//! What a build refuses. No code of a package or of a project runs outside a cell, and no other file is taken.

use super::run_script;
use crate::harness::{Site, assert_has};

const TOOL: &str = "from toolcell import tool\n";

#[tokio::test]
async fn nothing_that_would_have_to_be_built_is_taken() {
    let site = Site::with(&[]);
    let mark = site.path("has-run");
    site.write("shop/server.py", TOOL);
    site.write("shop/local/setup.py", format!("open({mark:?}, 'w')"));
    site.write("shop/inner.txt", "-e ./local");
    for requirement in
        ["-e ./local", "./local", "--requirement=inner.txt", "local @ git+https://git.test/local", "docopt==0.6.2"]
    {
        site.write("shop/requirements.txt", requirement);
        assert_has(run_script(&site, "cd shop && toolcell build").await.failed(), "make one with `pip wheel`");
    }
    site.write("shop/requirements.txt", "");
    site.write("shop/pyproject.toml", r#"project.dependencies = ["six\n-e ./local"]"#);
    assert_has(run_script(&site, "cd shop && toolcell build").await.failed(), "only wheels");
    assert_has(run_script(&site, "toolcell add pypi:docopt==0.6.2").await.failed(), "there is no wheel of docopt");
    assert!(!mark.exists());
}

#[tokio::test]
async fn no_file_from_outside_a_project_is_taken() {
    let site = Site::with(&[]);
    site.write("secret.txt", "sesame");
    site.write("shop/server.py", format!("{TOOL}import linked"));
    site.write("shop/pyproject.toml", "tool.toolcell.include = ['../secret.txt']");
    assert_has(run_script(&site, "toolcell build shop").await.failed(), "names nothing inside");
    site.write("shop/pyproject.toml", "");
    assert_has(
        run_script(&site, "ln -s ../secret.txt shop/linked.py; toolcell build shop").await.failed(),
        "leads out of",
    );
}

#[tokio::test]
async fn a_pin_without_a_wheel_for_a_cell_is_refused_with_the_remedy() {
    let site = Site::with(&[]);
    site.write("a.py", format!("# /// script\n# dependencies = ['numpy==2.3.5']\n# ///\n{TOOL}"));
    assert_has(run_script(&site, "toolcell build a.py").await.failed(), "versions that have one: 2.6");
    site.write("a.py", format!("# /// script\n# dependencies = ['pydantic==2.12.0']\n# ///\n{TOOL}"));
    let said = run_script(&site, "RUSTUP_HOME=/none toolcell build a.py").await.failed();
    ["Install Rust", "2.50.5"].iter().for_each(|part| assert_has(&said, part));
}

#[tokio::test]
async fn only_a_requirement_can_name_a_package() {
    let site = Site::with(&[]);
    for source in ["", "-e.", "a.whl", "a @ https://a.test/a.whl", "../a", "a;os_name=='nt'", "a#", "a --with -r/etc"] {
        let said = site.run(&["add", &format!("pypi:{source}")]).await.failed();
        assert!(said.contains("names no package") || said.contains("is no requirement"), "{source}: {said}");
    }
}

#[tokio::test]
async fn a_module_for_emscripten_is_taken_only_if_each_import_is_known() {
    let site = Site::with(&[]);
    let convert = async |import: &str| {
        let module = format!(r#"(module (import "env" "{import}" (func)) (import "env" "PyErr_Clear" (func)))"#);
        site.write("in.so", wat::parse_str(module).unwrap());
        site.run(&["side-module", "from-emscripten", "in.so", "out.so"]).await
    };
    assert_has(convert("stat").await.failed(), "it imports `stat`");
    convert("clock_gettime").await.succeeded();
    assert_has(String::from_utf8_lossy(&std::fs::read(site.path("out.so")).unwrap()), "emscripten_clock_gettime");
}
