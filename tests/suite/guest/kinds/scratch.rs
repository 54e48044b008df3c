//! What makes a command useful to a model: its scratch folder, `files`, `collect`, media, stderr and typed tools.

use super::modules::{KINDS, args, shells};
use crate::harness::{Reply, Site, assert_has, assert_lacks, guests, until};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";

/// Scratch folders go into the site's `temp`.
fn with_temp(site: Site) -> Site {
    std::fs::create_dir(site.path("temp")).unwrap();
    let temp = site.path("temp");
    site.env("TMPDIR", temp.display())
}

fn call_folders(site: &Site) -> Vec<String> {
    site.files("temp")
}

fn with(line: &str, more: Value) -> Value {
    let mut arguments = more;
    arguments["args"] = args(line)["args"].take();
    arguments
}

fn blocks(reply: &Reply) -> &[Value] {
    assert_ne!(reply.result()["isError"], true, "{reply}");
    reply.result()["content"].as_array().unwrap()
}

#[tokio::test]
async fn files_go_in_and_come_back_and_no_call_sees_anothers() {
    let site = with_temp(shells(""));
    site.tool("gopher", guests::built("gopher"));
    let server = site.stdio().await;
    for tool in ["module", "component", "gopher"] {
        let files = json!({ "files": { "./src/a b.txt": "é" }, "collect": ["out.txt"] });
        let mut arguments = files.clone();
        arguments["args"] = json!(["copy", "src/a b.txt", "out.txt"]);
        let reply = server.call(tool, arguments).await;
        assert_eq!(
            blocks(&reply),
            [json!({ "type": "resource", "resource": { "uri": "scratch:out.txt", "text": "é" } })]
        );
        assert_eq!(call_folders(&site).len(), 0);
        assert_eq!(server.call(tool, args("list .")).await.text(), "");

        let wrong = json!({ "files": { "in": "" }, "collect": ["absent.png"] });
        let error = server.call(tool, with("copy in other.png", wrong)).await.tool_error();
        assert_eq!(error, "The command did not write `absent.png`. It wrote `other.png`.");
    }
}

#[tokio::test]
async fn no_name_leads_out_and_what_is_put_there_counts() {
    let site = with_temp(shells("max-write = '1KiB'\nmax-files = 3\nmax-output = '512'"));
    let server = site.stdio().await;
    let refusal = async |arguments| server.call("module", arguments).await.tool_error();
    for name in ["../a", "/etc/hostname", "a/../../b", "", ".", "a\\..\\b", "a\u{0}"] {
        assert_has(refusal(json!({ "files": { name: "x" } })).await, "scratch folder");
        assert_has(refusal(json!({ "collect": [name] })).await, "scratch folder");
    }
    assert_has(refusal(json!({ "files": { "a": "", "a/b": "" } })).await, "a file and a folder");
    assert_has(refusal(json!({ "files": { "a": { "base64": "?" } } })).await, "not Base64");
    assert_has(refusal(json!({ "args": ["a\u{0}b"] })).await, "U+0000");
    let fault = async |arguments, kind| server.call("module", arguments).await.fault(kind).to_owned();
    assert_has(fault(json!({ "files": { "a": "x".repeat(2000) } }), "resource").await, "`max-write`");
    assert_has(fault(json!({ "files": { "a/b/c/d": "" } }), "resource").await, "`max-files`");
    fault(json!({ "files": { "a": "x".repeat(300) }, "collect": ["a", "a"] }), "output").await;
    assert_eq!(call_folders(&site).len(), 0);
}

#[tokio::test]
async fn a_call_may_create_thousands_of_files_by_default() {
    let site = shells("timeout = '10m'\nfs = [{ host = 'out', guest = '/out', write = true }]");
    site.write("out/0", "");
    let server = site.stdio().await;
    assert_has(server.call("module", args("create-many /out")).await.fault("resource"), "`max-files`");
    assert!(site.path("out/9999").exists() && !site.path("out/10001").exists());
}

#[tokio::test]
async fn the_names_that_a_caller_collects_count_as_the_calls_memory() {
    let names: Vec<_> = (0..5000).map(|number| format!("{}{number}", "folder/".repeat(31))).collect();
    let collect_with = async |workdir: &str| {
        let site = shells(&format!(
            "timeout = '10m'\nmemory = '24MiB'\nfs = [{{ host = 'data', guest = '/data' }}]\n{workdir}"
        ));
        site.write("data/file", "");
        site.stdio().await.call("module", json!({ "collect": names })).await
    };
    // The host has to remember them only where they could be taken for files in a grant.
    collect_with("").await.tool_error();
    assert_has(collect_with("workdir = '/data'").await.fault("memory"), "`memory`");
}

#[tokio::test]
async fn a_scratch_folder_is_private_and_is_gone_however_its_call_ends() {
    let site = with_temp(shells("timeout = '10m'\nfs = [{ host = 'temp', guest = '/all', write = true }]"));
    let (mut server, is_empty) = (site.stdio().await, async || call_folders(&site).is_empty());
    server.call("module", args("nest 900")).await.text();
    assert!(is_empty().await);

    let hold = async |server: &crate::harness::Server| {
        let id = server.begin("tools/call", json!({ "name": "module", "arguments": args("hold secret") })).await;
        until("a file", async || {
            call_folders(&site).first().is_some_and(|it| site.path(&format!("temp/{it}/secret")).exists())
        })
        .await;
        id
    };
    let id = hold(&server).await;
    let folder = call_folders(&site).remove(0);
    for line in [format!("cat /all/{folder}/secret"), format!("rename /all/{folder} /all/mine")] {
        server.call("component", args(&line)).await.tool_error();
    }
    site.run(&["list", "tools"]).await.succeeded();
    assert_eq!(call_folders(&site), [folder], "another start took a live folder");
    server.cancel(&id).await;
    until("the folder to go", is_empty).await;

    hold(&server).await;
    let pid = rustix::process::Pid::from_raw(server.process.pid() as i32).unwrap();
    rustix::process::kill_process(pid, rustix::process::Signal::KILL).unwrap();
    server.process.exit().await;
    assert!(!is_empty().await);
    let _restarted = site.stdio().await;
    until("the sweep", is_empty).await;
}

#[tokio::test]
async fn relative_paths_start_at_the_workdir_or_else_in_the_scratch_folder() {
    for (settings, path, about, scratch) in [
        (
            "fs = [{ host = 'data', guest = '/data' }]\nworkdir = '/data/inner'",
            "file",
            "start in /data/inner",
            "/.scratch/a",
        ),
        ("fs = [{ host = 'data', guest = '/' }]", "inner/file", "scratch folder is /.scratch", "/.scratch/a"),
        ("fs = [{ host = 'data', guest = '/data' }]", "/data/inner/file", "It can read files in /data.", "a"),
    ] {
        let site = shells(&format!("{settings}\n[components.go-KIND]\n{settings}"));
        KINDS.iter().for_each(|kind| site.tool(&format!("go-{kind}"), guests::built("gopher")));
        site.write("data/inner/file", "granted");
        let server = site.stdio().await;
        for tool in ["module", "component", "go-module"] {
            assert_eq!(server.call(tool, args(&format!("cat {path}"))).await.text(), "granted");
            let given = with(&format!("cat {scratch}"), json!({ "files": { "a": "given" } }));
            assert_eq!(server.call(tool, given).await.text(), "given");
        }
        let description = &server.tools().await[0]["description"];
        assert_has(description, about);
        assert_lacks(description, site.path("data").to_str().unwrap());
    }
}

#[tokio::test]
async fn media_is_told_from_its_bytes() {
    let site = shells("");
    let server = site.stdio().await;
    for (bytes, kind, mime_type) in [
        (PNG, "image", "image/png"),
        (b"RIFF\xff\0\0\0WAVEfmt ", "audio", "audio/x-wav"),
        (b"%PDF-1.7\n\xff", "resource", "application/pdf"),
        (b"\xfe\x01\x02", "resource", "application/octet-stream"),
    ] {
        let encoded = BASE64_STANDARD.encode(bytes);
        let reply = server
            .call("module", with("cat a", json!({ "files": { "a": { "base64": encoded } }, "collect": ["a"] })))
            .await;
        assert_eq!(blocks(&reply).len(), 2);
        for block in blocks(&reply) {
            let inner = block.get("resource").unwrap_or(block);
            let data = inner.get("blob").unwrap_or(&inner["data"]);
            assert_eq!(json!([block["type"], inner["mimeType"], data]), json!([kind, mime_type, encoded]));
        }
    }
}

#[tokio::test]
async fn stderr_follows_stdout_and_success_names_the_good_statuses() {
    let site = shells("success = [0, 10]");
    let server = site.stdio().await;
    let texts = async |line| {
        let reply = server.call("module", args(line)).await;
        blocks(&reply).iter().map(|block| block["text"].clone()).collect::<Value>()
    };
    assert_eq!(texts("warn usage").await, json!(["", "usage"]));
    assert_eq!(texts("exit 10").await, json!(["", "The command ended with exit status 10."]));
    server.call("module", args("exit 1")).await.tool_error();
    let printed = site.run(&["call", "tools", "module", &args("warn usage").to_string()]).await;
    assert_has(&printed.stderr, "usage");
    assert_eq!(printed.succeeded(), "\n");
}

#[tokio::test]
async fn a_parameter_fills_a_part_of_one_argument_and_poses_as_no_option() {
    let site = Site::with(&["shell"]).config(
        r#"[components.shell.commands.show]
           description = "Shows."
           args = ["echo", "{loud}", "--as={language}", ["-n", "{count}"], ["-I", "./{paths}"], "{{{text}}}", "{text}", "{option}", "--", "{last}"]
           params.text = { type = "string" }
           params.language = { enum = ["js", "css"], default = "js" }
           params.count = { type = "integer", minimum = 1, optional = true }
           params.loud = { flag = "--loud" }
           params.paths = { type = "array", default = [] }
           params.option = { optional = true, allow-options = true }
           params.last = { optional = true }
           [components.shell.commands.pipe]
           args = ["cat"]
           stdin = "<{code}>"
           params.code = {}
           [components.shell.commands.convert]
           args = ["copy", "in", "{name}.png"]
           files.in = "{image}"
           collect = ["{name}.png"]
           params = { image = { base64 = true }, name = { default = "out" } }"#,
    );
    let server = site.stdio().await;
    assert_eq!(server.tool_names().await, ["shell_convert", "shell_pipe", "shell_show"]);
    assert_eq!(server.tools().await[2]["inputSchema"]["required"], json!(["text"]));
    let show = async |arguments| server.call("shell_show", arguments).await;
    assert_eq!(show(json!({ "text": "a b; {last}" })).await.text(), "[--as=js][{a b; {last}}][a b; {last}][--]");
    let all = json!({ "text": "", "language": "css", "count": 3.0, "loud": true, "paths": ["a", "-b"], "option": "-o", "last": "-l" });
    assert_eq!(show(all).await.text(), "[--loud][--as=css][-n][3][-I][./a][-I][./-b][{}][][-o][--][-l]");
    assert_has(show(json!({ "text": "--output=x" })).await.tool_error(), "`text` must not start with `-`");
    assert_has(show(json!({ "text": "", "language": "go" })).await.tool_error(), "css");
    assert_has(show(json!({ "text": "", "args": [] })).await.tool_error(), "args");
    assert_eq!(server.call("shell_pipe", json!({ "code": "-x" })).await.text(), "<-x>");
    let image = BASE64_STANDARD.encode(PNG);
    assert_eq!(blocks(&server.call("shell_convert", json!({ "image": image })).await)[0]["data"], image);
    assert_has(
        server.call("shell_convert", json!({ "image": image, "name": "../a" })).await.tool_error(),
        "scratch folder",
    );
}

#[tokio::test]
async fn a_mistake_in_a_commands_settings_is_refused_with_its_remedy() {
    for (settings, says) in [
        ("commands.a.args = ['{b}']", "add `params.b`"),
        ("commands.a.args = ['{ print }']", "write a brace itself twice"),
        ("commands.a.params.b = {}", "never used"),
        ("commands.a = { args = ['{b}'], params.b = { type = 'integer', default = 'c' } }", "`default`"),
        ("commands.a = { args = ['{b}'], params.b = { pattern = '(' } }", "the parameter `b`"),
        ("commands.a = { args = ['{b}'], params.b = { descripton = '' } }", "descripton"),
        ("commands.a = { stdin = '{b}', params.b = { type = 'array' } }", "to itself"),
        ("commands.'a b' = {}", "cannot be a name"),
        ("success = []", "at least one"),
        ("workdir = '/data'", "no granted folder"),
        ("workdir = '/data/..'\nfs = [{ host = 'data', guest = '/data' }]", "absolute path"),
    ] {
        let site = Site::with(&[]).config(&format!("[components.shell]\n{settings}"));
        site.write("data/file", "");
        assert_has(site.refusal().await, says);
    }
}

#[tokio::test]
async fn no_mount_hides_a_file_whose_name_starts_like_its_own() {
    let grants = "components.gopher.fs = [{ host = 'data', guest = '/data' }]
                  components.rooted.fs = [{ host = 'data', guest = '/' }]";
    let site = Site::with(&["gopher", "shell"]).config(grants);
    site.tool("rooted", guests::built("shell"));
    site.tool("bare", guests::built("gopher"));
    site.write("data/tmp/a", "granted");
    let server = site.stdio().await;
    assert_eq!(server.call("rooted", args("cat tmp/a")).await.text(), "granted");
    for (tool, name) in ["gopher", "bare", "shell"].into_iter().flat_map(|tool| [(tool, "data.json"), (tool, "tmpl")]) {
        let files = json!({ "files": { name: "given" }, "collect": [name, format!("tmp/{name}")] });
        let reply = server.call(tool, with(&format!("copy {name} /tmp/{name}"), files)).await;
        assert!(blocks(&reply).iter().map(|block| &block["resource"]["text"]).eq(["given"; 2]), "{reply}");
    }
}

#[tokio::test]
async fn a_link_or_fifo_cannot_be_moved_in_to_be_collected() {
    let site = with_temp(shells("timeout = '10m'\nfs = [{ host = 'out', guest = '/out', write = true }]"));
    site.write("out/file", "");
    site.write("outside/secret", "private");
    std::os::unix::fs::symlink(site.path("outside"), site.path("out/link")).unwrap();
    rustix::fs::mkfifoat(rustix::fs::CWD, site.path("out/fifo"), rustix::fs::Mode::RWXU).unwrap();
    let server = site.stdio().await;
    for (name, collected) in [("link", "link/secret"), ("fifo", "fifo")] {
        let reply =
            server.call("module", with(&format!("rename /out/{name} {name}"), json!({ "collect": [collected] }))).await;
        assert_has(reply.tool_error(), "Cross-device link");
        assert_lacks(&reply, "denied");
        assert_lacks(reply, "private");
    }
    assert_eq!(site.read("outside/secret"), "private");
}

#[tokio::test]
async fn without_a_folder_for_temporary_files_only_calls_with_files_fail() {
    let site = shells("fs = [{ host = 'in', guest = '/in' }]").env("TMPDIR", "/absent");
    site.write("in/file", "given");
    let server = site.stdio().await;
    for kind in KINDS {
        assert_eq!(server.call(kind, args("cat /in/file")).await.text(), "given");
        server.call(kind, args("cat absent")).await.tool_error();
        assert_has(server.call(kind, json!({ "files": { "a": "" } })).await.fault("host"), "TMPDIR");
    }
}

#[tokio::test]
async fn calls_with_files_go_on_after_the_folder_for_temporary_files_is_emptied() {
    let site = with_temp(shells(""));
    let server = site.stdio().await;
    for _ in 0..2 {
        assert_eq!(server.call("module", with("cat a", json!({ "files": { "a": "sent" } }))).await.text(), "sent");
        std::fs::remove_dir_all(site.path("temp")).unwrap();
        std::fs::create_dir(site.path("temp")).unwrap();
    }
}

#[tokio::test]
async fn what_nobody_collects_comes_back_or_is_named() {
    let site = shells("");
    let server = site.stdio().await;
    for kind in KINDS {
        for path in ["a.o", "/a.o"] {
            let reply = server.call(kind, args(&format!("write {path} code"))).await;
            assert_eq!(blocks(&reply)[0]["resource"], json!({ "uri": "scratch:a.o", "text": "code" }));
        }
        assert_eq!(blocks(&server.call(kind, args("write /tmp/a.o code")).await).len(), 1);
        assert_lacks(server.call(kind, args("write /tmp/a.o code")).await, "a.o");
        assert_has(server.call(kind, args("grow seek large 5000000")).await.text(), "`large` (5000000 bytes)");
    }
}

#[tokio::test]
async fn a_callers_file_is_never_swapped_for_the_operators() {
    for (guest, name) in [("/data", "data/file"), ("/", "file")] {
        let site = shells(&format!("fs = [{{ host = 'data', guest = '{guest}', write = true }}]"));
        site.write("data/file", "the operator's");
        let server = site.stdio().await;
        for kind in KINDS {
            let read = server.call(kind, with(&format!("cat {name}"), json!({ "files": { name: "sent" } }))).await;
            assert_has(read.tool_error(), "is in a granted folder");
            let written = server.call(kind, with(&format!("write {name} new"), json!({ "collect": [name] }))).await;
            assert_has(written.tool_error(), "is in a granted folder");
        }
        assert_eq!(site.read("data/file"), "the operator's");
    }
}
