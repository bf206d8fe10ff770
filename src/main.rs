fn main() -> std::process::ExitCode {
    synvec::cli::main()
}
