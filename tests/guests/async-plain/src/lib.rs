//! A plain component whose functions are async, and return streams and futures. Its library uses WASI 0.2.

#![expect(unsafe_code, reason = "the generated exports")]

wit_bindgen::generate!({
    inline: "package test:streams;
    world streams {
      record point { x: u32 }
      record report { lines: stream<string>, outcome: future<result<_, string>> }
      export nap: async func(millis: u64) -> bool;
      export count: async func(up-to: u32) -> stream<u32>;
      export spell: async func(text: string, times: u32) -> result<stream<u8>, string>;
      export later: async func(text: string) -> future<string>;
      export tell: async func() -> report;
      export never: async func() -> stream<string>;
      export points: async func() -> stream<point>;
      export drain: async func(bytes: stream<u8>);
    }",
});

use std::time::{Duration, Instant};
use wit_bindgen::{FutureReader, StreamReader, spawn_local};

struct Streams;

impl Guest for Streams {
    async fn nap(millis: u64) -> bool {
        let began = Instant::now();
        wasip3::clocks::monotonic_clock::wait_for(millis * 1_000_000).await;
        began.elapsed() >= Duration::from_millis(millis)
    }

    async fn count(up_to: u32) -> StreamReader<u32> {
        let (mut writer, reader) = wit_stream::new();
        spawn_local(async move {
            for first in (1..=up_to).step_by(10_000) {
                writer.write_all((first..=up_to).take(10_000).collect()).await;
            }
        });
        reader
    }

    async fn spell(text: String, times: u32) -> Result<StreamReader<u8>, String> {
        if text.is_empty() {
            return Err("there is nothing to spell".into());
        }
        let (mut writer, reader) = wit_stream::new();
        spawn_local(async move {
            for _ in 0..times {
                writer.write_all(text.clone().into()).await;
            }
        });
        Ok(reader)
    }

    async fn later(text: String) -> FutureReader<String> {
        let (writer, reader) = wit_future::new(String::new);
        spawn_local(async move {
            Self::nap(5).await;
            let _ = writer.write(text).await;
        });
        reader
    }

    /// It writes to the second field first.
    async fn tell() -> Report {
        let ((mut writer, lines), (end, outcome)) = (wit_stream::new(), wit_future::new(|| Ok(())));
        spawn_local(async move {
            let _ = end.write(Err("late".into())).await;
            writer.write_all(vec!["a".into(), "b".into()]).await;
        });
        Report { lines, outcome }
    }

    async fn never() -> StreamReader<String> {
        let (writer, reader) = wit_stream::new();
        std::mem::forget(writer);
        reader
    }

    async fn points() -> StreamReader<Point> {
        wit_stream::new().1
    }

    async fn drain(bytes: StreamReader<u8>) {
        bytes.collect().await;
    }
}

export!(Streams);
