//! The `ciss` command: a thin front end on the `ciss` library.

#![forbid(unsafe_code)]

mod commands;
mod log;
mod terminal;

use std::ffi::OsString;
use std::io::{self, BufWriter, IsTerminal, Write};

pub use ciss_server::WorkerCommand;
use ciss_show as show;
use clap::{CommandFactory, Parser, Subcommand};

use self::commands::{bench, demo, generate, history, load, query, serve, shell, tables, views};
use self::show::Inert;

/// Whatever stopped a command, in words for the user.
type Failure = Box<dyn std::error::Error + Send + Sync>;
type Outcome<T = ()> = Result<T, Failure>;

/// Sums over large ledgers, to the tolerance you ask for, with an interval that holds.
#[derive(Parser)]
#[command(name = "ciss", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Generate a ledger, load it, and compare an estimate with the exact answer
    Demo(demo::Demo),
    /// Write a synthetic ledger as Parquet or CSV
    Generate(generate::Generate),
    /// Load files into a table, and print a receipt
    Load(Box<load::Load>),
    /// Answer SQL from a database or a data file, exactly or to a tolerance
    Query(Box<query::Query>),
    /// Answer SQL at a prompt
    Shell(shell::Shell),
    /// Answer SQL over HTTP, and on a web page
    Serve(serve::Serve),
    /// Answer the queries that a server hands on
    #[command(hide = true)]
    Worker(commands::Place),
    /// Say how a query is answered, stratum by stratum
    Explain(query::Explain),
    /// Describe the tables, or one table
    Info(tables::Info),
    /// Save, list or remove views
    View(views::View),
    /// List a table's versions
    History(history::History),
    /// Take back a change, as a new version
    Undo(history::Undo),
    /// Name a version, and keep it until the name is removed
    Tag(history::Tag),
    /// Erase what only older, untagged versions need
    Vacuum(history::Vacuum),
    /// Check every checksum and statistic
    Verify(tables::Verify),
    /// Merge a table's appends, re-sort it, or draw a new sample
    Compact(tables::Compact),
    /// Write a table as Parquet or CSV
    Export(tables::Export),
    /// Remove a table
    Drop(tables::Drop),
    /// Compare the methods
    #[command(subcommand)]
    Bench(bench::Bench),
    /// Print a script that completes ciss commands in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Runs a command line, and returns its exit status: 0 for an answer, 2 for wrong usage, 1 for any other error.
///
/// `itself` starts this program again, for the workers of `ciss serve`.
pub fn run(itself: WorkerCommand, arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let cli = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(usage) => {
            let _ = usage.print();
            return if usage.use_stderr() { 2 } else { 0 };
        }
    };
    let stdout = io::stdout();
    let mut out: BufWriter<Box<dyn Write>> =
        BufWriter::new(if stdout.is_terminal() { Box::new(Inert::new(stdout)) } else { Box::new(stdout) });
    let outcome = cli.command.run(itself, &mut out);
    match outcome.and(out.flush().map_err(Failure::from)) {
        Ok(()) => 0,
        // The reader, such as `head`, has all that it wants.
        Err(failure) if is_broken_pipe(&failure) => 0,
        Err(failure) => {
            terminal::complain("error", &failure);
            1
        }
    }
}

fn is_broken_pipe(failure: &Failure) -> bool {
    failure.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

impl Command {
    fn run(self, itself: WorkerCommand, out: &mut dyn Write) -> Outcome {
        match self {
            Self::Demo(command) => command.run(out),
            Self::Generate(command) => command.run(out),
            Self::Load(command) => command.run(out),
            Self::Query(command) => command.run(out),
            Self::Shell(command) => command.run(out),
            Self::Serve(command) => command.run(itself, out),
            Self::Worker(place) => Ok(ciss_server::work_on::<ciss_postgres::Task>(&place.open()?)?),
            Self::Explain(command) => command.run(out),
            Self::Info(command) => command.run(out),
            Self::View(command) => command.run(out),
            Self::History(command) => command.run(out),
            Self::Undo(command) => command.run(out),
            Self::Tag(command) => command.run(out),
            Self::Vacuum(command) => command.run(out),
            Self::Verify(command) => command.run(out),
            Self::Compact(command) => command.run(out),
            Self::Export(command) => command.run(out),
            Self::Drop(command) => command.run(out),
            Self::Bench(command) => command.run(out),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "ciss", &mut script);
                Ok(out.write_all(&script)?)
            }
        }
    }
}
