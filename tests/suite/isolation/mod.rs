//! The second wall.

mod worker_frames;
mod workers;
