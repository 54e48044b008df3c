//! Every test of the host, in one binary. They need what `tests/run` installs and builds.

mod harness;

mod suite {
    mod about;
    mod apps;
    mod balancer;
    mod cache;
    mod callers;
    mod claims;
    mod clients;
    mod code_mode;
    mod commands;
    mod company;
    mod config;
    mod content;
    mod examples;
    mod faults;
    mod files;
    mod hostile;
    mod http;
    mod installing;
    mod issuers;
    mod kept;
    mod keyvalue;
    mod live;
    mod loading;
    mod machine;
    mod messages;
    mod modules;
    mod nested;
    mod network;
    mod observing;
    mod other_hosts;
    mod outbound;
    mod pinning;
    mod plain;
    mod projects;
    mod properties;
    mod questions;
    mod redis_faults;
    mod released;
    mod remote;
    mod replicas;
    mod rotation;
    mod schemas;
    mod scratch;
    mod sdks;
    mod search;
    mod sharing;
    mod signatures;
    mod sizes;
    mod stdio;
    mod traces;
    mod worker_frames;
    mod workers;
}
