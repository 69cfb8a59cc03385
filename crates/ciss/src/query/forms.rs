//! The answers of DESCRIBE and EXPLAIN.

use std::sync::Arc;
use std::time::Instant;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Schema};
use ciss_sql::{Form, Query};

use super::Rounds;
use crate::information::texts;
use crate::{Database, QueryOptions, Result, ResultField};

const DESCRIBE: [&str; 6] = ["column_name", "column_type", "null", "key", "default", "extra"];
const EXPLAIN: [&str; 1] = ["plan"];

/// The columns of a form's answer, unless they are the query's own.
pub(super) fn fields_of(form: Form) -> Option<Vec<ResultField>> {
    let names: &[&str] = match form {
        Form::Rows => return None,
        Form::Describe => &DESCRIBE,
        Form::Explain | Form::ExplainAnalyze => &EXPLAIN,
    };
    Some(names.iter().map(|&name| ResultField { name: name.into(), kind: DataType::Utf8, estimable: false }).collect())
}

impl Rounds {
    /// Starts on what is wanted of a query.
    pub(super) fn in_form(
        database: &Database,
        form: Form,
        query: Query,
        options: QueryOptions,
        started: Instant,
    ) -> Result<Self> {
        let rows = match form {
            Form::Rows => return Self::start(database, query, options, started),
            Form::Describe => description(&ResultField::all_of(&query.statement)?)?,
            Form::Explain | Form::ExplainAnalyze => {
                let rounds = Self::start(database, query, options.clone(), started)?;
                let mut lines = rounds.plan_lines();
                if form == Form::ExplainAnalyze {
                    lines.extend(rounds.outcome_lines()?);
                }
                RecordBatch::try_from_iter([(EXPLAIN[0], texts(&lines, |line| Some(line.clone())))])?
            }
        };
        Self::of_rows(database, rows, &options, started)
    }

    /// The answer of a statement that gives no rows or columns.
    pub(super) fn of_nothing(database: &Database, options: &QueryOptions, started: Instant) -> Result<Self> {
        Self::of_rows(database, RecordBatch::new_empty(Arc::new(Schema::empty())), options, started)
    }

    fn of_rows(database: &Database, rows: RecordBatch, options: &QueryOptions, started: Instant) -> Result<Self> {
        let exact = QueryOptions { cancel: options.cancel.clone(), ..QueryOptions::default() };
        Self::start(database, Query::answered(rows), exact, started)
    }

    fn plan_lines(&self) -> Vec<String> {
        let run = &self.run;
        let options = self.options();
        let mut lines = vec![match (run.may_sample(), options.tolerance) {
            (true, Some(tolerance)) => format!("Estimate within {tolerance}, at {} confidence", options.confidence),
            (true, None) => format!("Estimate by the time limit, at {} confidence", options.confidence),
            (false, _) => format!("Exact, since {}", self.reason_for_exact()),
        }];
        for scan in &run.scans {
            let table = scan.table();
            let groups = match scan.request().groups.len() {
                0 => String::new(),
                1 => ", grouped by 1 key".into(),
                keys => format!(", grouped by {keys} keys"),
            };
            let manifest = table.manifest();
            lines.push(format!(
                "  Scan {} (version {}, {} rows){groups}",
                manifest.name,
                manifest.version,
                table.rows()
            ));
        }
        if run.remainder.is_err() {
            let input = if run.scans.is_empty() { "the tables' rows" } else { "the scans' exact groups" };
            lines.push(format!("  General engine, on {input}"));
        }
        lines
    }

    fn outcome_lines(self) -> Result<[String; 3]> {
        let explanation = self.finish_explained()?;
        let answer = &explanation.answer;
        let way = match explanation.sampled {
            true => format!("estimated in {} rounds", explanation.rounds),
            false => format!("exact, since {}", explanation.reason),
        };
        Ok([
            format!("Result: {} rows, {way}", answer.row_count()),
            format!(
                "Read: {} of {} rows, in {} of {} blocks",
                answer.rows_read, answer.rows_total, answer.blocks_read, answer.blocks_total
            ),
            format!("Time: {:.3} ms", answer.elapsed.as_secs_f64() * 1e3),
        ])
    }
}

/// DuckDB's columns, of which the last three are always NULL here.
fn description(fields: &[ResultField]) -> Result<RecordBatch> {
    let unknown = texts(fields, |_| None::<&str>);
    let known = [
        texts(fields, |field| Some(field.name.clone())),
        texts(fields, |field| Some(field.sql_type())),
        texts(fields, |_| Some("YES")),
    ];
    Ok(RecordBatch::try_from_iter(DESCRIBE.into_iter().zip(known.into_iter().chain(std::iter::repeat(unknown))))?)
}
