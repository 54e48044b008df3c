//! The second wall.

mod baseline;
mod wasi_3;
mod worker_frames;
mod workers;
