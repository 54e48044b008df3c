#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: toolcell::allocator::Allocator = toolcell::allocator::Allocator;

fn main() -> std::process::ExitCode {
    #[cfg(target_os = "linux")]
    toolcell::allocator::allow_huge_pages();
    toolcell::cli::main()
}
