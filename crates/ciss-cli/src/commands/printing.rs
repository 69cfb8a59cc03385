//! How answers are printed.

use std::io::{self, IsTerminal, Write};

use ciss::Answer;
use clap::{Args, ValueEnum};

use crate::{Outcome, show, terminal};

/// What a table shows on a terminal, unless told otherwise.
const ROWS_ON_A_TERMINAL: usize = 100;
const LETTERS_ON_A_TERMINAL: usize = 200;

/// How an answer is printed.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// For people
    Table,
    /// One line of JSON for each statement
    Json,
    /// Plain numbers, with NAME_low and NAME_high if estimates are allowed
    Csv,
}

#[derive(Args, Clone, Copy)]
pub struct Printing {
    /// How answers are printed
    #[arg(long, default_value = "table")]
    pub format: Format,
    /// The rows that a table shows, or "all" [default: 100 on a terminal, and else all]
    #[arg(long, value_name = "N", value_parser = row_count)]
    pub show: Option<usize>,
}

pub fn row_count(text: &str) -> ciss::Result<usize> {
    match text {
        "all" => Ok(usize::MAX),
        _ => Ok(ciss::parse_count(text)?.try_into().unwrap_or(usize::MAX)),
    }
}

impl Printing {
    /// Prints an answer. `for_all` is what the user can say to see what a table leaves out.
    pub fn print(self, out: &mut dyn Write, answer: &Answer, for_all: &str) -> Outcome {
        match self.format {
            Format::Table => self.print_table(out, answer, for_all)?,
            Format::Json => show::json_line(out, answer)?,
            Format::Csv => {
                let batch = answer.to_arrow()?;
                ciss::write_csv(&mut *out, &batch.schema(), [batch].into_iter())?;
                terminal::warn(&answer.warnings());
            }
        }
        Ok(out.flush()?)
    }

    fn print_table(self, out: &mut dyn Write, answer: &Answer, for_all: &str) -> io::Result<()> {
        let on_terminal = io::stdout().is_terminal();
        let rows = self.show.unwrap_or(if on_terminal { ROWS_ON_A_TERMINAL } else { usize::MAX });
        let letters = if on_terminal && rows < usize::MAX { LETTERS_ON_A_TERMINAL } else { usize::MAX };
        // Exact numbers in a pipe stay as other programs read them.
        let separators = answer.estimates_allowed || on_terminal;
        let show::Excerpt { table, left_out } = show::excerpt(answer, separators, rows, letters);
        write!(out, "{table}")?;
        if let Some(left_out) = left_out {
            writeln!(out, "{left_out}; {for_all} shows everything")?;
        }
        write!(out, "{}", show::footer(answer))
    }
}
