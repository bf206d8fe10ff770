#[global_allocator]
static ALLOCATOR: synvec::cli::Allocator = synvec::cli::Allocator;

fn main() -> std::process::ExitCode {
    synvec::cli::main()
}
