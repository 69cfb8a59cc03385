//! The `ciss` command.

// Planning a query is mostly small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // Linux's name for the running program holds even after an upgrade has replaced the file.
    let running = std::fs::exists("/proc/self/exe").is_ok_and(|exists| exists).then(|| "/proc/self/exe".into());
    let program = running.or_else(|| std::env::current_exe().ok()).unwrap_or_else(|| "ciss".into());
    ciss_cli::run(ciss_cli::WorkerCommand { program, arguments: Vec::new() }, std::env::args_os()).into()
}
