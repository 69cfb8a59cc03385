//! The native part of the `ciss` Python package, whose public classes are in `python/ciss`.
//!
//! Every call that can take long releases the GIL and is stopped by Ctrl-C. Rows cross as Arrow C streams, and
//! reports as JSON.

#![forbid(unsafe_code)]

mod answer;
mod database;
mod distributed;
mod errors;
mod options;
mod parameters;
mod prepared;
mod signals;
mod streams;

use pyo3::prelude::*;

// Planning a query is mostly small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _ciss {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use super::answer::{Answer, Rounds, convergence_svg};
    #[pymodule_export]
    use super::database::Database;
    #[pymodule_export]
    use super::distributed::{abandon_load, commit_parts, plan_load, read_split, split_table, write_part};
    #[pymodule_export]
    use super::prepared::Prepared;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs a command line, and returns its exit status.
    #[pyfunction]
    fn run(py: Python<'_>, interpreter: std::path::PathBuf, arguments: Vec<OsString>) -> u8 {
        // With -P, a folder named ciss in the working directory is not taken for the package.
        let itself =
            ciss_cli::WorkerCommand { program: interpreter, arguments: ["-P", "-m", "ciss"].map(Into::into).into() };
        py.detach(|| ciss_cli::run(itself, arguments))
    }
}
