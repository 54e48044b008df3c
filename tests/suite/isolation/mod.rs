//! The second wall.

mod baseline;
mod worker_frames;
mod workers;
