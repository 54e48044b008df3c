//! No frame from a worker panics the host, and whatever is taken from one is bounded text or checked JSON.

#![no_main]

use std::sync::{Arc, LazyLock};
use toolcell_cell::child::frames::FromWorker;
use toolcell_core::json::SharedText;
use toolcell_core::{CallScope, GuestError, Input, Limits, Policy};
use toolcell_server::fuzzing::{RoundOutcome, read_last_frame, read_returned};

static POLICY: LazyLock<Arc<Policy>> = LazyLock::new(|| Policy::ungranted(&Limits::default()));

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let completion = Input::Completion { uri: None, argument: "a".into(), typed: "".into(), others: Vec::new() };
    let resource = Input::Resource { uri: "a:b".into(), variables: Vec::new() };
    let tool = Input::Tool(SharedText::new("{}".into()));
    for input in [tool, Input::Prompt(Vec::new()), Input::ResourceList, resource, completion] {
        let Some(FromWorker::Done(done)) = FromWorker::decode(data) else { return };
        let scope = CallScope::new(POLICY.clone(), None);
        let is_one_line = |text: &str| !text.contains(char::is_control);
        let outcome = read_last_frame(*done, &scope).and_then(|returned| {
            let memory = scope.memory.reserve(returned.heap_size())?;
            Ok(read_returned(returned, memory, &input, scope.limits(), scope.limits().max_output.0)?)
        });
        match outcome {
            Err(GuestError::InstanceGone) => {}
            Ok(RoundOutcome::Complete(result)) => {
                assert!(result.structured.is_none_or(|json| !json.get().contains(['\n', '\r'])));
                assert!(!result.members.contains_key("resultType"));
            }
            Ok(other) => drop(other),
            Err(GuestError::BadArguments(why)) => assert!(is_one_line(&why)),
            Err(GuestError::Fault(fault)) => {
                assert!(fault.backtrace.0.iter().chain([&fault.message]).all(|it| is_one_line(it)))
            }
        }
        assert!(scope.usage.take_usage().denials.iter().all(|denial| is_one_line(&denial.request)));
        assert_eq!(scope.memory.used(), 0);
    }
});
