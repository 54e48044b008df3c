//! No frame from a worker panics the host, and whatever is taken from one is bounded text or checked JSON.

#![no_main]

use std::sync::LazyLock;
use toolcell::config::{Limits, Store};
use toolcell::guest::{GuestError, Input, Reference, RoundOutcome};
use toolcell::json::SharedText;
use toolcell::runtime::Supervisor;
use toolcell::sandbox::Sandbox;
use toolcell::worker::frames::FromWorker;

static SANDBOX: LazyLock<Sandbox> =
    LazyLock::new(|| Sandbox::new(&Limits::default(), Store::Sqlite(None), &Supervisor::default()).unwrap());

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let completion = Input::Completion {
        target: Reference::Prompt("p".into()),
        argument: "a".into(),
        typed: "".into(),
        others: Vec::new(),
    };
    let resource = Input::Resource { uri: "a:b".into(), variables: Vec::new() };
    for input in [
        Input::Tool(SharedText::new("{}".into())),
        Input::Prompt(Vec::new()),
        Input::ResourceList,
        resource,
        completion,
    ] {
        let Ok(FromWorker::Done(done)) = FromWorker::decode(data) else { return };
        let scope = SANDBOX.ungranted_scope();
        let is_one_line = |text: &str| !text.contains(char::is_control);
        match done.record(&scope).read(&input, &scope, data.len()) {
            Ok(RoundOutcome::Complete(result)) => {
                assert!(result.structured.is_none_or(|json| !json.get().contains(['\n', '\r'])));
                assert!(!result.members.contains_key("resultType"));
            }
            Ok(_) => {}
            Err(GuestError::BadArguments(why)) => assert!(is_one_line(&why)),
            Err(GuestError::Fault(fault)) => {
                assert!(fault.backtrace.iter().chain([&fault.message]).all(|it| is_one_line(it)))
            }
        }
        assert!(scope.access.take_usage().denials.iter().all(|denial| is_one_line(&denial.request)));
        assert_eq!(scope.memory.used(), 0);
    }
});
