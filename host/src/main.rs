#[cfg(target_os = "linux")]
mod allocator;

fn main() -> std::process::ExitCode {
    #[cfg(target_os = "linux")]
    allocator::allow_huge_pages();
    toolcell::cli::main()
}
