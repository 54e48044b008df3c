//! What clients and models really send and take.

use super::{LANGUAGES, Language, with_habits};
use crate::harness::assert_has;
use serde_json::json;
use std::os::unix::fs::PermissionsExt;

#[tokio::test]
async fn a_result_is_what_its_schema_parses_it_to_and_what_json_can_carry() {
    for language in LANGUAGES {
        let site = with_habits(language, "").await;
        let server = site.stdio().await;
        let call = async |tool| server.call(tool, json!({})).await;
        assert_eq!(call("member").await.result()["content"][0]["text"], r#"{"id":3}"#);
        assert_eq!(call("odd").await.structured(), &json!({ "top": "Infinity", "cut": "ab\u{fffd}" }));
        let mean = call("mean").await;
        assert!(mean.0["result"]["structuredContent"].is_null() && mean.to_string().contains("NaN"), "{mean}");
        let verses = json!([{ "type": "text", "text": "first" }, { "type": "text", "text": "second" }]);
        assert_eq!(call("verses").await.result()["content"], verses);
        assert_eq!(call("shout").await.text(), "right");
        server.process.logged("no line end").await;

        let moment = server.call("moment", json!({ "at": "2026-07-01T23:30:00Z" })).await;
        let expected = ["2026-07-02T08:30:00+09:00", "2026-07-01T23:30:00.000Z"][language as usize];
        assert_eq!(moment.structured()["result"], expected);
        match language {
            Language::Python => assert_eq!(call("numbers").await.text(), "[1180591620717411303424]"),
            Language::TypeScript => {
                assert_eq!(call("defaults").await.structured(), &json!({ "id": 3, "role": "guest" }))
            }
        }
    }
}

#[tokio::test]
async fn arguments_and_uris_are_taken_as_clients_send_them() {
    for language in LANGUAGES {
        let site = with_habits(language, "").await;
        let server = site.stdio().await;
        assert_has(server.call("note", json!({ "text": null })).await.text(), "a note");
        assert_has(server.call("moment", json!({ "at": null })).await.tool_error(), "`at`");
        assert_has(server.call("count", json!({ "votes": { "a": null } })).await.tool_error(), "votes");
        let tools = server.tools().await;
        let schema = |name| &tools.iter().find(|tool| tool["name"] == name).unwrap()["inputSchema"];
        assert!(schema("moment")["properties"]["point"]["items"].is_object());
        for uri in ["menu://host/cr%C3%A8me%20br%C3%BBl%C3%A9e/flan", "menu://host/crème brûlée/flan"] {
            assert_eq!(
                server.request("resources/read", json!({ "uri": uri })).await.result()["contents"][0]["text"],
                "flan"
            );
        }
        if let Language::TypeScript = language {
            assert_eq!(schema("edit")["properties"]["op"]["enum"], json!(["paint", "move"]));
            assert_eq!((schema("edit").get("oneOf"), &schema("edit")["required"]), (None, &json!(["op"])));
            assert_eq!(server.call("edit", json!({ "op": "move", "steps": 1, "colour": null })).await.text(), "move");
            assert_has(server.call("edit", json!({ "op": "paint", "steps": 1 })).await.tool_error(), "colour");
        }
    }
}

#[tokio::test]
async fn a_mode_is_set_only_inside_a_write_grant_and_never_with_setuid() {
    for language in LANGUAGES {
        let site = with_habits(language, "").await;
        site.write("data/.git/config", "");
        let server = site.stdio().await;
        let mode_of = |path: &str| site.path(&path[1..]).metadata().unwrap().permissions().mode() & 0o7777;
        server.call("chmod", json!({ "path": "/data/file", "mode": 0o600 })).await.text();
        assert_eq!(mode_of("/data/file"), 0o600);
        for (path, mode) in [
            ("/data/file", 0o4755),
            ("/shelf/file", 0o777),
            ("/data/.git/config", 0o777),
            ("/data", 0),
            ("/data", 0o777),
        ] {
            let before = mode_of(path);
            server.call("chmod", json!({ "path": path, "mode": mode })).await.tool_error();
            assert_eq!(mode_of(path), before, "{path}");
        }
    }
}
