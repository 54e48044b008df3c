//! Every test of the host, in one binary. They need what `tests/run` installs and builds.

mod harness;

mod suite;
