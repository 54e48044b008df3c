//! A child process that checks values against one schema, and the host's end of it.
//!
//! A single match of a pattern can take hours, and references can recurse without end. Neither can be interrupted
//! from inside a process. A checker is killed when its call is cancelled or runs out of time.
//!
//! The host sends the schema as a text. Each request is then the task's number, the memory that it may use, and the
//! value as a text. The answer is a text. Numbers are 64 bits, big-endian, and a text follows its length.

use super::validator::{STACK_SIZE, Task, Validator};
use crate::runtime::child_process::{self, MemoryLimit};
use anyhow::{Context, Result, anyhow};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;
use std::sync::Arc;
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout};

/// The length that stands for no text.
const NOTHING: u64 = u64::MAX;
/// On top of what a call has paid for, a checker may use this much for its compiled schema and its allocator.
const OWN_MEMORY: usize = 96 << 20;
/// A checker that has been given more memory than this is not used again, as its allocator may have kept it.
const MAX_MEMORY_TO_REUSE: usize = 4 << 20;

pub(super) struct Checker {
    pub(super) schema: Arc<str>,
    pub(super) is_reusable: bool,
    has_schema: bool,
    requests: tokio::io::BufWriter<ChildStdin>,
    answers: BufReader<ChildStdout>,
    _process: Child,
}

impl Checker {
    /// `program` is toolcell's binary.
    pub(super) fn start(program: &Path, schema: Arc<str>) -> io::Result<Self> {
        let mut process = child_process::command(program, "check-schema").spawn()?;
        let pipes = process.stdin.take().zip(process.stdout.take());
        let (requests, answers) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self {
            schema,
            is_reusable: true,
            has_schema: false,
            requests: tokio::io::BufWriter::new(requests),
            answers: BufReader::new(answers),
            _process: process,
        })
    }

    /// Fails if the process has died, which it does when it runs out of stack or memory.
    pub(super) async fn run(&mut self, task: Task, json: &str, memory: usize) -> io::Result<Option<String>> {
        if !std::mem::replace(&mut self.has_schema, true) {
            self.requests.write_u64(self.schema.len() as u64).await?;
            self.requests.write_all(self.schema.as_bytes()).await?;
        }
        self.is_reusable &= memory <= MAX_MEMORY_TO_REUSE;
        for number in [task as usize, memory, json.len()] {
            self.requests.write_u64(number as u64).await?;
        }
        self.requests.write_all(json.as_bytes()).await?;
        self.requests.flush().await?;

        let length = self.answers.read_u64().await?;
        if length == NOTHING {
            return Ok(None);
        }
        let mut answer = String::new();
        let read = (&mut self.answers).take(length).read_to_string(&mut answer).await?;
        if read as u64 == length { Ok(Some(answer)) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }
}

/// The child's side. It ends when the host closes the pipe.
pub fn run_checker() -> Result<()> {
    child_process::attach()?;
    let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(answer_requests)?;
    thread.join().map_err(|_| anyhow!("the validator panicked"))?
}

fn answer_requests() -> Result<()> {
    let mut requests = io::stdin().lock();
    let mut answers = BufWriter::new(io::stdout().lock());
    let limit = MemoryLimit::from_now_on();
    limit.set(OWN_MEMORY)?;
    let validator = Validator::compile(&read_text(&mut requests)?).map_err(|why| anyhow!(why))?;
    while let Ok(task) = read_number(&mut requests) {
        let task = *Task::ALL.get(task).context("there is no such task")?;
        let memory = read_number(&mut requests)?;
        // The kernel counts what a growing list has reserved, which can be twice what it uses.
        limit.set(memory.saturating_mul(2).saturating_add(OWN_MEMORY))?;
        let answer = validator.run(task, &read_text(&mut requests)?, memory);
        answers.write_all(&answer.as_ref().map_or(NOTHING, |text| text.len() as u64).to_be_bytes())?;
        answers.write_all(answer.unwrap_or_default().as_bytes())?;
        answers.flush()?;
    }
    Ok(())
}

fn read_number(input: &mut impl Read) -> Result<usize> {
    let mut bytes = [0; 8];
    input.read_exact(&mut bytes)?;
    Ok(u64::from_be_bytes(bytes).try_into()?)
}

fn read_text(input: &mut impl Read) -> Result<String> {
    let mut bytes = vec![0; read_number(input)?];
    input.read_exact(&mut bytes)?;
    Ok(String::from_utf8(bytes)?)
}
