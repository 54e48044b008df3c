//! A seeded property test of what the host makes of a worker's frames.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use toolcell::config::{Limits, Store};
use toolcell::guest::{Complete, GuestError, Input, RelayedOutcome, RoundOutcome};
use toolcell::json::SharedText;
use toolcell::runtime::{Bounded, Supervisor};
use toolcell::sandbox::{Denial, FaultKind, Remedy, Sandbox};
use toolcell::worker::frames::{Done, FromWorker, WorkerOutcome};

fn frame_of(ending: WorkerOutcome, text: &str) -> Vec<u8> {
    let denials = Bounded(vec![Denial { request: text.into(), remedy: Remedy::never(text) }]);
    let done = Done {
        ending,
        denials,
        stdout: text.into(),
        ..Done::new(WorkerOutcome::BadArguments("".into()), Default::default())
    };
    postcard::to_stdvec(&FromWorker::Done(done.into())).unwrap()
}

#[test]
fn an_honest_frame_arrives_whole_and_a_damaged_one_is_refused_or_stays_text() {
    let sandbox = Sandbox::new(&Limits::default(), Store::Sqlite(None), &Supervisor::default()).unwrap();
    let input = Input::Tool(SharedText::new("{}".into()));
    let read = |bytes: &[u8]| {
        let Ok(FromWorker::Done(done)) = FromWorker::decode(bytes) else { return None };
        let scope = sandbox.ungranted_scope();
        let outcome = done.record(&scope).read(&input, &scope, bytes.len());
        assert!(scope.access.take_usage().denials.iter().all(|denial| !denial.request.contains(char::is_control)));
        if let Err(GuestError::Fault(fault)) = &outcome {
            assert!(fault.backtrace.iter().chain([&fault.message]).all(|line| !line.contains(char::is_control)));
        }
        Some(outcome)
    };
    let cases = ("(?s).{0,40}", any::<bool>(), vec(any::<(usize, u8)>(), 0..4), any::<usize>());
    let config = Config { cases: 2000, rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..Config::default() };
    let run = TestRunner::new(config).run(&cases, |(text, is_error, damage, cut)| {
        let honest = RelayedOutcome::of(RoundOutcome::Complete(Complete::text(text.clone(), is_error)), &input);
        let result = frame_of(WorkerOutcome::Outcome(honest), &text);
        let Some(Ok(RoundOutcome::Complete(arrived))) = read(&result) else { panic!("it was refused") };
        prop_assert_eq!((arrived.blocks()[0].text(), arrived.is_error()), (Some(&*text), is_error));

        let fault = WorkerOutcome::Fault {
            kind: FaultKind::Trap,
            message: text.clone(),
            backtrace: Bounded(vec![text.clone()]),
        };
        for mut frame in [result, frame_of(fault, &text)] {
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
    let with = |frames| WorkerOutcome::Fault {
        kind: FaultKind::Trap,
        message: "".into(),
        backtrace: Bounded(vec![String::new(); frames]),
    };
    assert!(
        FromWorker::decode(&frame_of(with(32), "")).is_ok() && FromWorker::decode(&frame_of(with(33), "")).is_err()
    );
}
