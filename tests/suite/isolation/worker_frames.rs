//! A seeded property test of what the host makes of a worker's frames.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use toolcell_cell::child::channel;
use toolcell_cell::child::frames::{Done, FromWorker};
use toolcell_core::json::SharedText;
use toolcell_core::returned::{Returned, ToolResult};
use toolcell_core::{Bounded, CallScope, Denial, Fault, FaultKind, GuestError, Input, Limits, Policy, Remedy};
use toolcell_server::fuzzing::{RoundOutcome, read_last_frame, read_returned};

fn frame_of(returned: Result<Returned, GuestError>, text: &str) -> Vec<u8> {
    let denials = Bounded(vec![Denial { request: text.into(), remedy: Remedy::Never(text.into()) }]);
    let done = Done { denials, stdout: text.into(), ..Done::new(returned, Default::default()) };
    channel::encode(&(1_u64, Some(FromWorker::Done(done.into())))).into()
}

fn trap(message: &str, backtrace: Vec<String>) -> Result<Returned, GuestError> {
    Err(Fault { kind: FaultKind::Trap, message: message.into(), backtrace: Bounded(backtrace) }.into())
}

#[test]
fn an_honest_frame_arrives_whole_and_a_damaged_one_is_refused_or_stays_text() {
    let policy = Policy::ungranted(&Limits::default());
    let input = Input::Tool(SharedText::new("{}".into()));
    let read = |bytes: &[u8]| {
        let FromWorker::Done(done) = FromWorker::decode(bytes)? else { return None };
        let scope = CallScope::new(policy.clone(), None);
        let outcome = read_last_frame(*done, &scope).and_then(|returned| {
            let memory = scope.memory.reserve(returned.heap_size())?;
            Ok(read_returned(returned, memory, &input, scope.limits(), scope.limits().max_output.0)?)
        });
        assert!(scope.usage.take_usage().denials.iter().all(|denial| !denial.request.contains(char::is_control)));
        if let Err(GuestError::Fault(fault)) = &outcome {
            assert!(fault.backtrace.0.iter().chain([&fault.message]).all(|line| !line.contains(char::is_control)));
        }
        Some(outcome)
    };
    let cases = ("(?s).{0,40}", any::<bool>(), vec(any::<(usize, u8)>(), 0..4), any::<usize>());
    let config = Config { cases: 2000, rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..Config::default() };
    let run = TestRunner::new(config).run(&cases, |(text, is_error, damage, cut)| {
        let result = frame_of(Ok(Returned::Tool(ToolResult::text(text.clone(), is_error))), &text);
        let Some(Ok(RoundOutcome::Complete(arrived))) = read(&result) else { panic!("it was refused") };
        prop_assert_eq!((arrived.blocks()[0].text(), arrived.is_error()), (Some(&*text), is_error));

        for mut frame in [result, frame_of(trap(&text, vec![text.clone()]), &text)] {
            let length = frame.len();
            prop_assert!(read(&frame[..cut % length]).is_none() && read(&[&frame[..], &[0]].concat()).is_none());
            damage.iter().for_each(|(at, byte)| frame[at % length] = *byte);
            read(&frame);
        }
        Ok(())
    });
    run.unwrap();
}

#[test]
fn a_list_that_is_longer_than_an_honest_one_is_refused() {
    let is_read = |frames| FromWorker::decode(&frame_of(trap("", vec![String::new(); frames]), "")).is_some();
    assert!(is_read(32) && !is_read(33));
}
