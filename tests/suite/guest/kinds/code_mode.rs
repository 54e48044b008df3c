//! The examples that run a model's Python and JavaScript over other tools.

use crate::harness::{Site, assert_has, assert_lacks, program, repository, run};
use crate::suite::cli::projects::shell;
use serde_json::{Value, json};

async fn site_with(source: &str, name: &str) -> Site {
    let site = Site::with(&["files", "text", "faulty"]).config(&format!(
        "components.files.fs = [{{ host = 'data', guest = '/data' }}]
         components.{name} = {{ calls = ['files/*', 'text/*', 'faulty/*'], keep = '1h', timeout = '3m' }}"
    ));
    for number in 0..200 {
        let error = if number % 70 == 7 { format!("ERROR disk {number} is full\n") } else { String::new() };
        site.write(&format!("data/{number:03}.log"), "INFO a request was served as usual\n".repeat(60) + &error);
    }
    let source = repository().join("examples").join(source);
    run(&mut shell(&site, "", &format!("toolcell build '{}'", source.display()))).await.succeeded();
    site
}

#[tokio::test]
async fn python_works_through_many_files_and_keeps_its_variables() {
    let site = site_with("python/python.py", "python").await;
    let server = site.stdio().await;
    let python = async |code: &str| server.call("python_run", json!({ "code": code })).await;
    assert_eq!(python("import math\nx = 6\ndef f(): return x * 7\nprint('set')").await.text(), "set\n");
    assert_eq!(python("f()").await.text(), "42\n");
    assert_eq!(python("return text_replace('a', 'b', 'a a')").await.text(), "b b\n");
    assert_eq!(
        python("print(1)\nfor y in [0]:\n    x / y").await.tool_error(),
        "1\nline 3: x / y\nZeroDivisionError: division by zero"
    );
    assert_has(python("x = 1\nif x\n").await.tool_error(), "line 2: if x\nSyntaxError");
    assert_has(python("absent()").await.tool_error(), "NameError");
    assert_has(python("open('/data/000.log')").await.tool_error(), "FileNotFoundError");
    assert_has(python("files_read('/absent')").await.tool_error(), "line 1: files_read('/absent')\nCallError");
    let caught = "try:\n    faulty_fail(how='trap')\nexcept CallError as error:\n    print(error.kind, x)";
    assert_eq!(python(caught).await.text(), "fault 6\n");
    let signatures = server.call("python_signatures", json!({ "containing": "files_" })).await.text();
    assert_has(&signatures, "def files_read(path: str) -> str:\n    \"\"\"Reads a text file.");
    assert_has(&signatures, r#"-> list[{"name": str, "is_folder": bool, "bytes": int}]:"#);
    assert_lacks(signatures, "text_find");

    let mut client = program(repository().join("target/programs/python/bin/python"));
    client.arg(repository().join("tests/clients/many_files.py")).args(site.command_line());
    let seen: Value = serde_json::from_str(&run(&mut client).await.succeeded()).unwrap();
    println!("{seen}");
    let lines = [7, 77, 147].map(|number| format!("{number:03}.log ERROR disk {number} is full"));
    assert_eq!(seen["lines"], json!([lines, lines]));
    assert!(seen["bytes"][0].as_u64().unwrap() * 1000 < seen["bytes"][1].as_u64().unwrap());
}

#[tokio::test]
async fn javascript_calls_tools_and_names_the_line_of_an_error() {
    let site = site_with("typescript/javascript.ts", "javascript").await;
    let server = site.stdio().await;
    let javascript = async |code: &str| server.call("javascript_run", json!({ "code": code })).await;
    let job = "const all = await files_list({ path: '/data' });\nconsole.log(all.length, all[0]);
               globalThis.read = all.map(({ name }) => files_read({ path: `/data/${name}` })); // Kept.";
    assert_eq!(javascript(job).await.text(), r#"200 {"name":"000.log","is_folder":false,"bytes":2100}"#);
    assert_eq!(javascript("return read.filter((text) => text.includes('ERROR')).length").await.text(), "3");
    assert_has(javascript("console.log(1)\nabsent()\n").await.tool_error(), "1\nline 2: absent()\nReferenceError");
    assert_has(javascript("\n\nlet 1\n\n").await.tool_error(), "line 3: let 1\nSyntaxError");
    assert_has(javascript("\nfiles_read({})").await.tool_error(), "line 2: files_read({})\nCallError");
    let caught = "try { faulty_fail({ how: 'trap' }) } catch (error) { return error.kind }";
    assert_eq!(javascript(caught).await.text(), "fault");
    let signatures = server.call("javascript_signatures", json!({})).await.text();
    assert_has(signatures, "/** Reads a text file. */\nfunction files_read(args: { path: string }): string;");
}
