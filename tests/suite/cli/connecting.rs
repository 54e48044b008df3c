//! `connect --write`.

use crate::harness::{Site, assert_has, run};
use serde_json::{Value, json};

fn entry_in(text: &str, key: &str) -> Value {
    let text = text.trim_start_matches('\u{feff}');
    let file: Value =
        toml::from_str(text).or_else(|_| jsonc_parser::parse_to_serde_value(text, &Default::default())).unwrap();
    file[key]["toolcell"].clone()
}

#[tokio::test]
async fn each_clients_own_file_gets_the_entry_and_keeps_all_else() {
    for (client, file, key) in [
        ("claude-desktop", "home/.config/Claude/claude_desktop_config.json", "mcpServers"),
        ("claude-code", "home/.claude.json", "mcpServers"),
        ("vscode", ".vscode/mcp.json", "servers"),
        ("cursor", "home/.cursor/mcp.json", "mcpServers"),
        ("codex", "home/.codex/config.toml", "mcp_servers"),
        ("gemini", "home/.gemini/settings.json", "mcpServers"),
    ] {
        let site = Site::with(&[]);
        assert_has(site.run(&["connect", client, "tools", "--write"]).await.stderr, "toolcell.toml is not used");
        assert_eq!(entry_in(&site.read(file), key)["args"], json!(["serve", site.path("tools")]));

        let before = match client {
            "codex" => {
                "# Mine.\nmodel = 'o'\n[KEY.toolcell]\ncommand = 'old' # Kept.\nenv = { A = 'b' }\n[KEY.other]\n"
            }
            _ => {
                "// Mine.\n{ \"n\": 1.50, \"KEY\": {\n  \"toolcell\": { \"command\": \"old\", /* Kept. */ \"env\": { \"A\": \"b\" } },\n  \"other\": {},\n} }\n"
            }
        };
        site.write(file, format!("\u{feff}{}", before.replace("KEY", key).replace('\n', "\r\n")));
        let connect = ["connect", client, "--config", "toolcell.toml", "--write"];
        site.run(&connect).await.succeeded();
        let after = site.read(file);
        ["\u{feff}", "Mine.", "Kept.", "other"].iter().for_each(|part| assert_has(&after, part));
        assert!(!after.replace("\r\n", "").contains('\n'), "{after:?}");
        let entry = entry_in(&after, key);
        assert_eq!((&entry["command"], &entry["env"]["A"]), (&json!(env!("CARGO_BIN_EXE_toolcell")), &json!("b")));
        assert_eq!(entry["args"][3], json!(site.path("toolcell.toml")));
        assert_has(site.run(&connect).await.succeeded(), "already");
        assert_has(site.run(&["connect", client, "--write"]).await.failed(), "has a config");

        site.write(file, "{ broken");
        assert_has(site.run(&connect).await.failed(), "nothing was changed");
        assert_eq!(site.read(file), "{ broken");
    }
}

#[tokio::test]
async fn a_binary_in_a_runners_cache_is_copied_to_a_lasting_place() {
    let site = Site::with(&[]);
    let cache = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let cached = cache.path().join("_npx/toolcell");
    std::fs::create_dir(cache.path().join("_npx")).unwrap();
    std::fs::hard_link(env!("CARGO_BIN_EXE_toolcell"), &cached).unwrap();
    let mut connect = tokio::process::Command::new(cached);
    connect
        .args(["connect", "vscode", "--write"])
        .current_dir(site.path(""))
        .env_clear()
        .env("HOME", site.path("home"));
    run(&mut connect).await.succeeded();
    drop(cache);
    let lasting = site.path("home/.local/share/toolcell/bin/toolcell");
    assert_eq!(entry_in(&site.read(".vscode/mcp.json"), "servers")["command"], json!(lasting));
    assert_has(run(tokio::process::Command::new(lasting).arg("--version")).await.succeeded(), "toolcell");
}
