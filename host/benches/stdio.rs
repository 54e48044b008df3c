//! A client on a server's pipes.

use crate::echo;
use crate::report::{TURN, Turn};
use crate::server::Server;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::process::{ChildStdin, ChildStdout, Command};
use std::time::{Duration, Instant};

pub(crate) struct Piped {
    pub(crate) server: Server,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    line: Vec<u8>,
}

impl Piped {
    pub(crate) fn start(command: Command) -> Self {
        let mut server = Server::start(command);
        let (input, output) = (server.child.stdin.take().unwrap(), server.child.stdout.take().unwrap());
        // toolcell asks for pipes of this size, so every server gets them.
        #[cfg(target_os = "linux")]
        for pipe in [input.as_fd(), output.as_fd()] {
            rustix::pipe::fcntl_setpipe_size(pipe, 1 << 20).unwrap();
        }
        Self { server, input, output: BufReader::with_capacity(1 << 20, output), line: Vec::new() }
    }

    fn read(&mut self) -> &[u8] {
        self.line.clear();
        assert!(self.output.read_until(b'\n', &mut self.line).unwrap() > 0, "the server closed its output");
        &self.line
    }

    pub(crate) fn ask(&mut self, request: &str) -> &[u8] {
        self.input.write_all(request.as_bytes()).unwrap();
        self.read()
    }

    pub(crate) fn tell(&mut self, notification: &str) {
        self.input.write_all(notification.as_bytes()).unwrap();
    }

    /// Passes over the notifications that come before the reply.
    pub(crate) fn reply_to(&mut self, request: &str) -> &[u8] {
        self.tell(request);
        // Some servers print a banner.
        let is_reply = |line: &[u8]| line.starts_with(b"{") && memchr::memmem::find(line, br#""method":"#).is_none();
        while !is_reply(self.read()) {}
        &self.line
    }

    /// Small echoes, with `in_flight` of them unanswered at any time.
    pub(crate) fn small(&mut self, in_flight: usize) -> Turn {
        let (start, cpu) = (Instant::now(), self.server.cpu());
        let (mut sent, mut latencies) = (Vec::new(), Vec::new());
        loop {
            let room = if start.elapsed() < TURN { in_flight + latencies.len() - sent.len() } else { 0 };
            let requests: String = (sent.len()..sent.len() + room).map(|id| echo::small(id as u64)).collect();
            sent.resize(sent.len() + room, Some(Instant::now()));
            if latencies.len() == sent.len() {
                return Turn::of(&latencies, start.elapsed(), self.server.cpu() - cpu);
            }
            self.input.write_all(requests.as_bytes()).unwrap();
            loop {
                let id = echo::check(self.read());
                latencies.push(sent[id as usize].take().expect("one reply for each request").elapsed());
                if self.output.buffer().is_empty() {
                    break;
                }
            }
        }
    }

    /// Hands the pipes to `batching_client.py`, which writes `batch` echoes at once. Each has `line`, `repeats` times.
    pub(crate) fn batches(&mut self, batch: usize, line: &str, repeats: usize) -> Turn {
        let (mut client, cpu) = (Command::new("python3"), self.server.cpu());
        client.args(["-I", "-c", include_str!("batching_client.py")]);
        client.args([batch.to_string(), line.into(), repeats.to_string(), TURN.as_secs_f64().to_string()]);
        client.stdin(self.output.get_ref().as_fd().try_clone_to_owned().unwrap());
        let printed = client.stdout(self.input.as_fd().try_clone_to_owned().unwrap()).output().unwrap().stderr;
        let printed = String::from_utf8(printed).unwrap();
        let seconds = |text: &str| Duration::from_secs_f64(text.parse().unwrap_or_else(|_| panic!("{printed}")));
        let mut times: Vec<_> = printed.split_whitespace().map(seconds).collect();
        let elapsed = times.pop().unwrap();
        Turn::of(&times, elapsed, self.server.cpu() - cpu)
    }

    /// Five echoes of `line`, repeated to `mib` mebibytes, one at a time.
    pub(crate) fn large(&mut self, line: &str, mib: usize) -> Turn {
        let text = format!("\"{}\"", line.repeat((mib << 20) / line.len()));
        let (request, cpu) = (echo::call(1, "echo", &format!(r#"{{"text":{text}}}"#)), self.server.cpu());
        let once = |_| {
            let start = Instant::now();
            let reply = self.ask(&request);
            let latency = start.elapsed();
            echo::expect(reply, &text);
            latency
        };
        let latencies: Vec<Duration> = (0..5).map(once).collect();
        Turn::of(&latencies, latencies.iter().sum(), self.server.cpu() - cpu)
    }
}
