//! The forms of a project, and mistakes in one.

use crate::harness::{Site, assert_has, assert_lacks, repository, run};
use crate::suite::cli::projects::shell;
use serde_json::json;

#[tokio::test]
async fn a_failed_build_shows_the_authors_own_error_and_keeps_the_last_good_file() {
    let site = Site::with(&[]);
    site.tool("broken", "the last good one");
    for (file, source, says) in [
        ("broken.py", "\u{feff}import toolcell\r\n\r\nprint(absent)\r\n", ["broken.py\", line 3", "NameError"]),
        (
            "broken.py",
            "# /// script\n# dependencies = ['orjson']\n# ///\nimport orjson\norjson.loads('1')\n",
            ["broken.py\", line 5", "`orjson.loads` needs native code of orjson"],
        ),
        ("broken.py", "def (", ["broken.py\", line 1", "SyntaxError"]),
        ("broken.py", "import toolcell\n@toolcell.tool\ndef a(b: complex): ...", ["in `a`", "JSON cannot carry"]),
        ("broken.py", "import toolcell\nif 1:\n toolcell.keep(True)", ["broken.py:3", "write keep(True)"]),
        ("broken.ts", "import { tool } from 'toolcell';\nlet = = 1;\n", ["broken.ts:2", "Unexpected"]),
        ("broken.ts", "import 'toolcell';\n\nabsent();\n", ["broken.ts:3", "absent is not defined"]),
        ("broken.ts", "import './absent.ts';", ["broken.ts:1", "Could not resolve"]),
        ("broken.ts", "import 'toolcell';", ["nothing is offered", "call `tool`"]),
        (
            "broken.ts",
            "import { tool } from 'toolcell'; import z from 'zod'; tool('a', { input: { b: z.set(z.int()) } }, () => 1)",
            ["in \"a\"", "JSON cannot carry `z.set()`"],
        ),
    ] {
        site.write(file, source);
        let said = run(&mut shell(&site, "", &format!("toolcell build {file}"))).await.failed();
        says.iter().for_each(|part| assert_has(&said, part));
        assert_lacks(said, "wasm backtrace");
        assert_eq!(site.read("tools/broken.wasm"), "the last good one");
    }
    assert_has(site.run(&["build", "broken.ts"]).await.failed(), "Node 22");
    assert_has(site.run(&["build", "tools"]).await.failed(), "toolcell new");
}

#[tokio::test]
async fn a_tool_that_needs_a_variable_to_start_is_built_and_asks_for_it() {
    let site = Site::with(&[]).env("KEY", "sesame");
    site.write("calendar.py", "NAME = 'not the standard one'");
    let source =
        "import calendar, os, toolcell\nKEY = os.environ['KEY']\ntoolcell.tool('a')(lambda: KEY + calendar.NAME)";
    site.write("keyed.py", source);
    let built = run(&mut shell(&site, "", "toolcell build keyed.py 2>&1")).await.succeeded();
    assert_has(built, "it reads the variable KEY, which is not granted");
    let script =
        "toolcell grant keyed --yes --config toolcell.toml; KEY=sesame toolcell call tools a --config toolcell.toml";
    assert_has(run(&mut shell(&site, "", script)).await.succeeded(), "sesamenot the standard one");
}

#[tokio::test]
async fn projects_of_the_released_templates_still_build() {
    let site = Site::with(&[]);
    for project in ["python-project", "js-project"] {
        let root = repository().display().to_string();
        let copy =
            format!("cp -r '{root}/tests/released/{project}' . && cp -r '{root}/tests/guests/released/wit' {project}");
        run(&mut shell(&site, "", &format!("{copy} && toolcell build {project}"))).await.succeeded();
        assert!(site.path(&format!("tools/{project}.wasm")).metadata().unwrap().len() > 1 << 20);
    }
}

#[tokio::test]
async fn a_python_package_with_hashed_requirements_builds_with_uv() {
    let site = Site::with(&[]);
    site.write("shop/pyproject.toml", "[tool.toolcell]\nentry = 'src/shop/server.py'");
    site.write("shop/requirements.txt", "-r base.txt\r\n");
    site.write("shop/base.txt", "# Pinned.\nsix==1.17.0 \\\n    --hash=sha256:00\n");
    site.write("shop/src/shop/__init__.py", "");
    site.write("shop/src/shop/stock.py", "import six\nVERSION = six.__version__\n");
    let server = "from dataclasses import dataclass\nfrom toolcell import Field, tool\nfrom .stock import VERSION\n\
        @dataclass\nclass Order:\n    count: int = Field(default=2, ge=1)\n\
        @tool\ndef order(order: Order) -> str:\n    return f'{order.count} {VERSION}'\n";
    site.write("shop/src/shop/server.py", server);
    let uv = repository().join("target/programs/python/bin/uv");
    let build = format!("mkdir bin && ln -s '{}' bin && PATH=$PWD/bin:$PATH toolcell build shop", uv.display());
    run(shell(&site, "", &build).env("XDG_CACHE_HOME", site.path("own-cache"))).await.succeeded();
    assert_eq!(site.stdio().await.call("shop_order", json!({ "order": {} })).await.text(), "2 1.17.0");
}

#[tokio::test]
async fn the_sdks_own_tests_pass() {
    let python = "PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=guest-sdk/python target/programs/python/bin/python";
    let node = "node --experimental-strip-types --test tests/programs/typescript/stand-in.test.ts";
    let both = format!("cd '{}' && {python} tests/programs/python/test_sdk.py && {node}", repository().display());
    run(&mut shell(&Site::with(&[]), "", &both)).await.succeeded();
}
