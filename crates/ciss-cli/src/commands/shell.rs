//! `ciss shell`.

use std::io::Write;

use ciss::{Parameters, Session};
use clap::{Args, ValueEnum};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Context, Editor, Helper, Highlighter, Hinter};

use super::accuracy::AccuracyFlags;
use super::printing::{self, Format, Printing};
use super::query;
use super::source::Source;
use crate::{Outcome, show, terminal};

const HELP: &str = "\
End a statement with a semicolon. Tab completes names, and Ctrl-C keeps the interval reached.
  .within 1%|50M|off    .width AMOUNT|off    .floor AMOUNT|off    the standing tolerance
  .confidence 99%       .time-limit 2s|off   .format table|json|csv    .method NAME
  .show 500|all         the rows that a table shows
  .tables               .info TABLE          .explain SQL         .help    .quit
CREATE TEMP VIEW NAME AS SELECT …; names a query until the shell ends.";
const COMMANDS: &str =
    ".within .width .floor .confidence .time-limit .method .format .show .tables .info .explain .help .quit";
const KEYWORDS: &str =
    "SELECT FROM WHERE GROUP ORDER BY HAVING LIMIT JOIN SUM COUNT AVG BETWEEN FILTER ERROR WITHIN CONFIDENCE";

#[derive(Args)]
pub struct Shell {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    printing: Printing,
    #[command(flatten)]
    accuracy: AccuracyFlags,
}

impl Shell {
    pub fn run(mut self, out: &mut dyn Write) -> Outcome {
        let session = self.source.open()?;
        let tables = relation_names(&session)?;
        let config = Config::builder()
            .completion_type(CompletionType::List)
            .auto_add_history(true)
            .max_history_size(1000)?
            .build();
        let mut editor: Editor<Prompt, DefaultHistory> = Editor::with_config(config)?;
        editor.set_helper(Some(Prompt(session.clone())));
        let on_terminal = std::io::IsTerminal::is_terminal(&std::io::stdin());
        let history = if on_terminal { std::env::home_dir().map(|home| home.join(".ciss_history")) } else { None };
        if let Some(path) = &history {
            // The shell works as well without a history.
            let _ = editor.load_history(path);
        }
        if on_terminal {
            writeln!(out, "Tables: {}. Type .help for help.", show::printable(&tables.join(", ")))?;
        }
        let mut failed = false;
        loop {
            out.flush()?;
            let entry = match editor.readline("ciss> ") {
                Ok(entry) if matches!(entry.trim(), ".quit" | ".exit") => break,
                Ok(entry) => entry,
                Err(ReadlineError::Interrupted) => continue,
                Err(ReadlineError::Eof) => break,
                Err(error) => return Err(error.into()),
            };
            if let Some(path) = &history {
                let _ = editor.append_history(path);
            }
            if let Err(error) = self.obey(&session, entry.trim(), out) {
                terminal::complain("error", &error);
                failed = true;
            }
        }
        if failed && !on_terminal { Err("not every statement was answered".into()) } else { Ok(()) }
    }

    fn obey(&mut self, session: &Session, entry: &str, out: &mut dyn Write) -> Outcome {
        if !entry.starts_with('.') {
            for sql in ciss::split_statements(entry) {
                let answer = query::answer(session.rounds(sql, &Parameters::NONE, &self.accuracy.options())?, None)?;
                if !answer.columns.is_empty() {
                    self.printing.print(out, &answer, ".show all")?;
                }
            }
            return Ok(());
        }
        let (command, value) = entry.split_once(char::is_whitespace).unwrap_or((entry, ""));
        let value = value.trim().trim_end_matches(';');
        let setting = Some(value).filter(|value| !value.eq_ignore_ascii_case("off"));
        match command {
            ".within" | ".width" | ".floor" | ".confidence" | ".method" | ".time-limit" => {
                self.accuracy.0.set(&command[1..].replace('-', "_"), setting)?
            }
            ".format" => {
                self.printing.format =
                    Format::from_str(value, true).map_err(|_| "the formats are table, json and csv")?
            }
            ".show" => self.printing.show = Some(printing::row_count(value)?),
            ".tables" => writeln!(out, "{}", relation_names(session)?.join("\n"))?,
            ".info" => write!(out, "{}", show::table(&session.database().table_info(value)?, false, terminal::FLAGS))?,
            ".explain" => {
                let rounds = session.rounds(value, &Parameters::NONE, &self.accuracy.options())?;
                write!(out, "{}", show::explanation(&rounds.finish_explained()?))?
            }
            ".help" => writeln!(out, "{HELP}")?,
            _ => return Err(format!("there is no command {command}; .help lists them").into()),
        }
        Ok(())
    }
}

fn relation_names(session: &Session) -> ciss::Result<Vec<String>> {
    Ok(session.relations()?.into_iter().map(|relation| relation.name).collect())
}

#[derive(Helper, Highlighter, Hinter)]
struct Prompt(Session);

impl Validator for Prompt {
    fn validate(&self, context: &mut ValidationContext<'_>) -> rustyline::Result<ValidationResult> {
        let entry = context.input().trim();
        let whole = entry.starts_with('.') || ciss::is_complete(entry) || ciss::split_statements(entry).is_empty();
        Ok(if whole { ValidationResult::Valid(None) } else { ValidationResult::Incomplete })
    }
}

impl Completer for Prompt {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        let relations = self.0.relations().unwrap_or_default();
        let columns = relations.iter().flat_map(|relation| self.0.columns_of(relation)).map(|column| column.name);
        let names: Vec<String> = columns.chain(relations.iter().map(|relation| relation.name.clone())).collect();
        Ok(completions(&line[..cursor], &names))
    }
}

/// Where the word at the end of `typed` begins, and what it could be.
fn completions(typed: &str, names: &[String]) -> (usize, Vec<String>) {
    let is_plain = |c: char| c.is_alphanumeric() || c == '_';
    let is_in_quotes = typed.matches('"').count() % 2 == 1;
    let open_quote = if is_in_quotes { typed.rfind('"') } else { None };
    let is_command = typed.starts_with('.') && !typed.contains(' ');
    let start = open_quote.unwrap_or(if is_command { 0 } else { typed.trim_end_matches(is_plain).len() });
    let prefix = typed[start..].trim_start_matches('"').to_lowercase();
    let spelled = |name: &String| {
        let is_bare = !is_in_quotes && name.chars().all(is_plain) && !name.starts_with(char::is_numeric);
        if is_bare { name.clone() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
    };
    let fits = |word: &str| word.to_lowercase().starts_with(&prefix) && !word.contains(char::is_control);
    let mut found: Vec<String> = names.iter().filter(|name| fits(name)).map(spelled).collect();
    if !prefix.is_empty() {
        let words = if is_command { COMMANDS } else { KEYWORDS };
        found.extend(words.split(' ').filter(|word| fits(word)).map(String::from));
    }
    found.sort();
    found.dedup();
    (start, found)
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_complete_in_any_case_and_are_quoted_where_they_must_be() {
        let names = ["ledger", "Amount", "Line Value"].map(String::from);
        let complete = |typed| super::completions(typed, &names);
        assert_eq!(complete("SELECT SUM(l.am"), (13, vec!["Amount".to_owned()]));
        assert_eq!(complete("SELECT \"line v"), (7, vec!["\"Line Value\"".to_owned()]));
        assert_eq!(complete(".wit"), (0, vec![".within".to_owned()]));
    }
}
