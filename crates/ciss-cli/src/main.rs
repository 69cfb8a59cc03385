//! The `ciss` command.

// Planning a query is mostly small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    ciss_cli::run(std::env::args_os()).into()
}
