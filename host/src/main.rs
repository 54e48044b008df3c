fn main() -> std::process::ExitCode {
    toolcell::cli::main()
}
