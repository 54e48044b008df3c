//! A response, read as the test expects it to be.

use serde_json::Value;

#[derive(Debug)]
pub(crate) struct Reply(pub(crate) Value);

impl Reply {
    #[track_caller]
    pub(crate) fn result(&self) -> &Value {
        self.0.get("result").unwrap_or_else(|| panic!("expected a result: {self}"))
    }

    #[track_caller]
    fn texts(&self, is_error: bool) -> String {
        assert_eq!(self.result()["isError"] == true, is_error, "{:.2000}", self.to_string());
        let blocks = self.result()["content"].as_array().unwrap_or_else(|| panic!("expected content: {self}"));
        blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
    }

    /// The text of a tool's success.
    #[track_caller]
    pub(crate) fn text(&self) -> String {
        self.texts(false)
    }

    /// The text of a result with `isError`.
    #[track_caller]
    pub(crate) fn tool_error(&self) -> String {
        self.texts(true)
    }

    #[track_caller]
    pub(crate) fn structured(&self) -> &Value {
        self.result().get("structuredContent").unwrap_or_else(|| panic!("expected structured content: {self}"))
    }

    /// The message of an error with this code.
    #[track_caller]
    pub(crate) fn error(&self, code: i64) -> &str {
        assert_eq!(self.0["error"]["code"], code, "{:.2000}", self.to_string());
        self.0["error"]["message"].as_str().unwrap()
    }

    /// The message of a contained fault of this kind.
    #[track_caller]
    pub(crate) fn fault(&self, kind: &str) -> &str {
        assert_eq!(self.0["error"]["data"]["kind"], kind, "{:.2000}", self.to_string());
        self.error(-32603)
    }
}

impl std::fmt::Display for Reply {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(out)
    }
}
