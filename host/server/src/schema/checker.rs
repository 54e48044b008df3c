//! A child process that checks values against one schema, and the server's end of it.
//!
//! A single match of a pattern can take hours, and references can recurse without end. Neither can be interrupted
//! from inside a process. A checker is killed when its call is cancelled or runs out of time.
//!
//! It receives the schema, and then one [`Question`] after the other. Each answer is a text, or nothing.

use super::validator::{STACK_SIZE, Task, Validator};
use anyhow::{Result, anyhow};
use std::io;
use std::sync::Arc;
use toolcell_cell::child::{Child, Launcher, MemoryLimit, Parent, Role};

/// The task, the memory that it may use, and the value.
type Question<Text> = (Task, usize, Text);

/// On top of what a call has paid for, a checker may use this much for its compiled schema and its allocator.
const OWN_MEMORY: usize = 96 << 20;
/// A checker that has been given more memory than this is not used again, as its allocator may have kept it.
const MAX_MEMORY_TO_REUSE: usize = 4 << 20;

const MAX_EXPLANATION: usize = 16 * 1024;

pub(super) struct Checker {
    pub(super) schema: Arc<str>,
    pub(super) is_reusable: bool,
    child: Child,
}

impl Checker {
    pub(super) async fn start(launcher: &Launcher, schema: Arc<str>) -> io::Result<Self> {
        let mut child = launcher.start(Role::Checker, None).await?;
        child.sender.send(&schema).await?;
        Ok(Self { schema, is_reusable: true, child })
    }

    /// Fails if the process has died, which it does when it runs out of stack or memory.
    pub(super) async fn run(&mut self, task: Task, json: &str, memory: usize) -> io::Result<Option<String>> {
        self.is_reusable &= memory <= MAX_MEMORY_TO_REUSE;
        let question: Question<_> = (task, memory, json);
        self.child.sender.send(&question).await?;
        self.child.receiver.receive(memory.saturating_add(MAX_EXPLANATION)).await
    }
}

/// The child's side. It ends when the server closes the channel.
pub(crate) fn run_checker() -> Result<()> {
    let parent = Parent::attach(Role::Checker)?;
    let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(|| answer_questions(parent))?;
    thread.join().map_err(|_| anyhow!("the validator panicked"))?
}

fn answer_questions(parent: Parent) -> Result<()> {
    let Parent { runtime, mut sender, mut receiver, wall } = parent;
    let limit = MemoryLimit::from_now_on();
    limit.set(OWN_MEMORY)?;
    wall.restrict_system_calls()?;
    let schema: String = runtime.block_on(receiver.receive(usize::MAX))?;
    let validator = Validator::compile(&schema).map_err(|why| anyhow!(why))?;
    loop {
        // The next value has been paid for, and how much is known only once it is here.
        limit.set(usize::MAX)?;
        let Ok((task, memory, json)) = runtime.block_on(receiver.receive::<Question<String>>(usize::MAX)) else {
            return Ok(());
        };
        // The kernel counts what a growing list has reserved, which can be twice what it uses.
        limit.set(memory.saturating_add(json.len()).saturating_mul(2).saturating_add(OWN_MEMORY))?;
        runtime.block_on(sender.send(&validator.run(task, &json, memory)))?;
    }
}
