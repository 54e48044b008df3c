#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: toolcell::runtime::allocator::Allocator = toolcell::runtime::allocator::Allocator;

fn main() -> std::process::ExitCode {
    #[cfg(target_os = "linux")]
    toolcell::runtime::allocator::allow_huge_pages();
    toolcell::cli::main()
}
