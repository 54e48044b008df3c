//! What a child process is for, as its command line says.

/// The second argument of every child. It has the version, since the frames change between versions.
const MARK: &str = concat!("--toolcell-child=", env!("CARGO_PKG_VERSION"));

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Compiles one file, and lets it describe itself.
    Compiler,
    /// Runs the cells of one version of one component.
    Worker,
    /// Checks values against one schema.
    Checker,
    /// Has files compiled into the cache, after the program that needed them has ended. It is not confined, as it
    /// leaves each file to a compiler.
    Optimiser,
}

impl Role {
    /// The role that this process was started in, if it is a child.
    pub fn of_this_process() -> Option<Self> {
        let mut arguments = std::env::args_os().skip(1);
        let (name, _) = arguments.next().zip(arguments.next()).filter(|(_, mark)| mark == MARK)?;
        [Self::Compiler, Self::Worker, Self::Checker, Self::Optimiser].into_iter().find(|role| name == role.argument())
    }

    /// The arguments that start a process in this role.
    pub fn arguments(self) -> [&'static str; 2] {
        [self.argument(), MARK]
    }

    /// The first argument, by which an operator tells the children apart in `ps`.
    fn argument(self) -> &'static str {
        match self {
            Self::Compiler => "compile",
            Self::Worker => "work",
            Self::Checker => "check-schema",
            Self::Optimiser => "optimise",
        }
    }
}
