//! `ciss query` and `ciss explain`.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ciss::{Answer, OutputFile, Rounds};
use clap::Args;

use super::ReportFormat;
use super::accuracy::AccuracyFlags;
use super::printing::{Format, Printing};
use super::source::{ParameterFlags, Source};
use crate::{Outcome, show, terminal};

/// A query that ends sooner than this shows no live interval.
const LIVE_AFTER: Duration = Duration::from_millis(50);
/// Unless it has read more rows than this.
const LIVE_AFTER_ROWS: u64 = 1 << 21;

#[derive(Args)]
pub struct Query {
    #[command(flatten)]
    source: Source,
    /// A query
    #[arg(required_unless_present = "file", allow_hyphen_values = true)]
    sql: Option<String>,
    /// Answer each statement of a file; - for standard input
    #[arg(long, value_name = "FILE", conflicts_with = "sql")]
    file: Option<PathBuf>,
    #[command(flatten)]
    printing: Printing,
    /// Write the answer to a .parquet, .csv or .xlsx file, in place of printing it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["format", "show"])]
    out: Option<PathBuf>,
    /// Overwrite the file of --out, or a file of --trace that is no earlier trace
    #[arg(long)]
    force: bool,
    /// Write each round's answer to a file, as a line of JSON
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Plot the estimates and their bounds against blocks read
    #[arg(long, value_name = "FILE.svg", value_parser = svg_path)]
    plot: Option<PathBuf>,
    #[command(flatten)]
    accuracy: AccuracyFlags,
    #[command(flatten)]
    parameters: ParameterFlags,
}

impl Query {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let script = self.file.as_deref().map(read_script).transpose()?;
        let statements = match &script {
            Some(script) => ciss::split_statements(script),
            None => self.sql.as_deref().into_iter().collect(),
        };
        if statements.is_empty() {
            return Err("there is no statement to answer".into());
        }
        if (self.plot.is_some() || self.out.is_some()) && statements.len() > 1 {
            return Err("--plot and --out take one statement, and the file has several".into());
        }
        let file = self.out.as_ref().map(|path| OutputFile::new(path, self.force)).transpose()?;
        let parameters = self.parameters.for_statements(&statements)?;
        let session = self.source.open()?;
        let mut trace = self.trace.as_ref().map(|path| create_trace(path, self.force)).transpose()?;
        let options = self.accuracy.options();
        let is_watched = trace.is_some() || self.plot.is_some();
        let mut has_printed = false;
        for (index, sql) in statements.iter().enumerate() {
            let mut rounds = Vec::new();
            let mut record = |round: &Answer| -> Outcome {
                if self.plot.is_some() {
                    rounds.push(round.clone());
                }
                if let Some(file) = &mut trace {
                    show::json_line(file, round)?;
                }
                Ok(())
            };
            let started = session.rounds(sql, &parameters[index], &options).map_err(Into::into);
            let answer = started.and_then(|rounds| answer(rounds, is_watched.then_some(&mut record)));
            let answer = answer.map_err(|error| {
                if statements.len() > 1 { format!("statement {}: {error}", index + 1).into() } else { error }
            })?;
            // It has only changed a temporary view.
            if answer.columns.is_empty() {
                continue;
            }
            if has_printed && self.printing.format != Format::Json {
                writeln!(out)?;
            }
            has_printed = true;
            match &file {
                Some(file) => write_file(file, &answer, out)?,
                None => self.printing.print(out, &answer, "--show all")?,
            }
            if let Some(path) = &self.plot {
                std::fs::write(path, ciss::convergence_svg(&rounds, None)?)
                    .map_err(|error| cannot_write(path, &error))?;
            }
            if options.cancel.is_cancelled() && index + 1 < statements.len() {
                return Err(format!("cancelled before statement {}", index + 2).into());
            }
        }
        Ok(())
    }
}

/// Writes an answer's rows to a file, and prints what they cannot say.
fn write_file(file: &OutputFile, answer: &Answer, out: &mut dyn Write) -> Outcome {
    let rows = answer.to_arrow()?;
    let warnings = file.write(&rows.schema(), [Ok(rows)].into_iter())?;
    terminal::warn(&warnings);
    let path = file.path().display().to_string();
    writeln!(out, "Wrote {} to {}", show::counted(answer.row_count(), "row"), show::printable(&path))?;
    Ok(write!(out, "{}", show::footer(answer))?)
}

/// Any name will do for a trace, so a slip could name a file of data.
fn create_trace(path: &Path, force: bool) -> Result<File, String> {
    const TRACE_START: &[u8] = br#"{"columns":["#;
    let failed = |error| cannot_write(path, &error);
    if path.is_file() && !force {
        let mut start = Vec::new();
        File::open(path)
            .and_then(|file| file.take(TRACE_START.len() as u64).read_to_end(&mut start))
            .map_err(failed)?;
        if !TRACE_START.starts_with(&start) {
            return Err(format!("{} exists and is not a trace; pass --force to overwrite it", path.display()));
        }
    }
    File::create(path).map_err(failed)
}

fn svg_path(text: &str) -> Result<PathBuf, &'static str> {
    let path = PathBuf::from(text);
    let is_svg = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("svg"));
    if is_svg { Ok(path) } else { Err("plots are SVG, so the name must end in .svg") }
}

fn cannot_write(path: &Path, error: &io::Error) -> String {
    format!("cannot write {}: {error}", path.display())
}

fn read_script(path: &Path) -> Outcome<String> {
    let text = if path == Path::new("-") { io::read_to_string(io::stdin()) } else { std::fs::read_to_string(path) };
    let text = text.map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Is shown the answer of each round.
pub type Watcher<'a> = &'a mut dyn FnMut(&Answer) -> Outcome;

/// Answers a statement. On a terminal, a slow one shows its interval narrowing.
pub fn answer(rounds: Rounds, mut watcher: Option<Watcher<'_>>) -> Outcome<Answer> {
    if watcher.is_none() && !io::stderr().is_terminal() {
        return Ok(rounds.finish()?);
    }
    let mut line = None;
    for round in rounds {
        let round = round?;
        if let Some(watch) = &mut watcher {
            watch(&round)?;
        }
        if round.stop.is_some() {
            return Ok(round);
        }
        if round.elapsed >= LIVE_AFTER || round.rows_read > LIVE_AFTER_ROWS {
            line.get_or_insert_with(terminal::status_line).set_message(show::live(&round));
        }
    }
    Err("the query ended without an answer".into())
}

#[derive(Args)]
pub struct Explain {
    #[command(flatten)]
    source: Source,
    /// A query
    #[arg(allow_hyphen_values = true)]
    sql: String,
    /// How the explanation is printed
    #[arg(long, default_value = "table")]
    format: ReportFormat,
    #[command(flatten)]
    accuracy: AccuracyFlags,
    #[command(flatten)]
    parameters: ParameterFlags,
}

impl Explain {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let parameters = self.parameters.for_statements(&[&self.sql])?.remove(0);
        let rounds = self.source.open()?.rounds(&self.sql, &parameters, &self.accuracy.options())?;
        self.format.print(out, &rounds.finish_explained()?, show::explanation)
    }
}
