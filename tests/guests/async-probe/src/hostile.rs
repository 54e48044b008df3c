use crate::Result;
use wasip3::clocks::monotonic_clock::wait_for;
use wasip3::http::types::Fields;
use wasip3::{wit_future, wit_stream};

/// Goes for the host's memory or time, in a way that only WASI 0.3 has or that it has anew.
pub(crate) async fn abuse(how: &str) -> Result {
    if how == "random" {
        return Ok(wasip3::random::random::get_random_bytes(1 << 30).len().into());
    }
    let (mut stdout, printed) = wit_stream::new();
    let _ended = wasip3::cli::stdout::write_via_stream(printed);
    loop {
        match how {
            "print" => drop(stdout.write_all(vec![b'x'; 1 << 16]).await),
            "print-nothing" => drop(stdout.write(Vec::new()).await),
            "yield" => wit_bindgen::yield_async().await,
            "sleep" => wait_for(u64::MAX).await,
            "streams" => std::mem::forget(wit_stream::new::<u8>()),
            "futures" => std::mem::forget(wit_future::new(|| Ok::<_, wasip3::http::types::ErrorCode>(()))),
            "printers" => {
                let (writer, reader) = wit_stream::new();
                drop(wasip3::cli::stderr::write_via_stream(reader));
                std::mem::forget(writer);
            }
            "timers" => {
                let mut timer = Box::pin(wait_for(u64::MAX));
                let _ = futures_util::poll!(&mut timer);
                std::mem::forget(timer);
            }
            "cancelled-requests" => {
                let root = wasip3::filesystem::preopens::get_directories().remove(0).0;
                let _ = futures_util::poll!(Box::pin(root.stat()));
            }
            "headers" => std::mem::forget(Fields::from_list(&[("x".into(), vec![b'a'; 10_000])])?),
            _ => Fields::new().append("x", &vec![b'a'; 1_000_000])?,
        }
    }
}
