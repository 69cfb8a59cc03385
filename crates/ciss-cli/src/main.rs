//! The `ciss` command.

use std::path::{Path, PathBuf};

// Planning a query is mostly small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    let itself = ciss_cli::WorkerCommand { program: this_program(), arguments: Vec::new() };
    ciss_cli::run(itself, std::env::args_os()).into()
}

fn this_program() -> PathBuf {
    // Linux's name for the running program holds even after an upgrade has replaced the file.
    let running = Path::new("/proc/self/exe");
    if running.exists() {
        return running.into();
    }
    std::env::current_exe().unwrap_or_else(|_| "ciss".into())
}
