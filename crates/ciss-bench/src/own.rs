//! A user's own table and query.

use std::fs;
use std::path::Path;

use ciss::arrow::array::{Array, AsArray};
use ciss::arrow::datatypes::Float64Type;
use ciss::datafusion::sql::sqlparser::ast::{
    Expr, FunctionArguments, Ident, SelectItem, SetExpr, Statement, TableFactor,
};
use ciss::datafusion::sql::sqlparser::dialect::DuckDbDialect;
use ciss::datafusion::sql::sqlparser::parser::Parser;
use ciss::{CompactOptions, Method, QueryOptions};

use crate::population::Population;
use crate::trials::{self, Question, Trial};
use crate::{BenchError, Cost, Job, MAX_ROWS, Result, at};

const OWN: &str = "own";

/// The term that each row adds, and the table, if the statement is one SUM or COUNT with at most a WHERE.
fn term_and_table(sql: &str) -> Option<(String, String)> {
    let statements = Parser::parse_sql(&DuckDbDialect, sql).ok()?;
    let [Statement::Query(query)] = &statements[..] else { return None };
    let SetExpr::Select(select) = &*query.body else { return None };
    let ([item], [from]) = (&select.projection[..], &select.from[..]) else { return None };
    let (SelectItem::UnnamedExpr(Expr::Function(call)) | SelectItem::ExprWithAlias { expr: Expr::Function(call), .. }) =
        item
    else {
        return None;
    };
    let (FunctionArguments::List(list), TableFactor::Table { .. }) = (&call.args, &from.relation) else { return None };
    let name = call.name.to_string();
    let argument = list.args.first()?.to_string();
    let filter = select.selection.as_ref().map(ToString::to_string);
    // Whatever else the statement has makes it longer than these parts.
    let clause = filter.as_ref().map_or_else(String::new, |filter| format!(" WHERE {filter}"));
    if call.to_string() != format!("{name}({argument})")
        || query.to_string() != format!("SELECT {item} FROM {}{clause}", from.relation)
    {
        return None;
    }
    let value = match (name.to_lowercase().as_str(), argument.as_str()) {
        ("sum", _) => argument,
        ("count", "*") => "1".to_owned(),
        ("count", _) => format!("CASE WHEN ({argument}) IS NOT NULL THEN 1 END"),
        _ => return None,
    };
    Some((format!("CASE WHEN {} THEN {value} END", filter.as_deref().unwrap_or("TRUE")), from.relation.to_string()))
}

/// Copies the files of one table.
fn copy_table(database: &Path, table: &str, to: &Path) -> Result<()> {
    let entries =
        |folder: &Path| fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>).map_err(at(folder));
    let is_table = |entry: &fs::DirEntry| {
        percent_encoding::percent_decode(entry.file_name().as_encoded_bytes()).eq(table.to_lowercase().bytes())
    };
    for folder in entries(database)?.into_iter().filter(is_table) {
        let copy = to.join(folder.file_name());
        fs::create_dir(&copy).map_err(at(&copy))?;
        for file in entries(&folder.path())?.into_iter().filter(|file| file.path().is_file()) {
            fs::copy(file.path(), copy.join(file.file_name())).map_err(at(&file.path()))?;
        }
    }
    Ok(())
}

pub(crate) fn measure(job: &Job<'_>, path: &Path, sql: &str) -> Result<(Vec<Trial>, Vec<Cost>)> {
    let invalid = |reason: &str| BenchError::Invalid(reason.to_owned());
    let database = trials::open(path)?;
    let options = QueryOptions { cancel: job.cancel.clone(), max_rows: usize::MAX, ..QueryOptions::default() };
    job.begin("reading the table")?;
    // Planned first, so that a mistake in the SQL gets the engine's own words, and a deep one is never parsed here.
    let exact = database.rounds(sql, &options)?;
    let shape = "the benchmark takes SELECT SUM(…) or COUNT(…) FROM one table, with at most a WHERE; \
                 give tolerances with --within";
    let (term, from) = term_and_table(sql).ok_or_else(|| invalid(shape))?;
    let exact = exact.finish()?;
    let [table] = &exact.tables[..] else { return Err(invalid(shape)) };
    if exact.rows_total > MAX_ROWS {
        return Err(invalid(&format!("the benchmark takes tables of up to {MAX_ROWS} rows")));
    }
    let truth = exact.estimate(0, 0).map(|found| found.value).filter(|truth| truth.is_normal());
    let truth =
        truth.ok_or_else(|| invalid("the answer is NULL, zero or not finite, so there is nothing to estimate"))?;

    let info = database.table_info(&table.name)?;
    let measure =
        info.measures.first().map_or("0".into(), |measure| Ident::with_quote('"', &measure.column).to_string());
    let rows_sql = format!("SELECT CAST({term} AS DOUBLE) AS term, CAST({measure} AS DOUBLE) AS size FROM {from}");
    let mut terms = Vec::with_capacity(info.rows as usize);
    let mut population = Population::new();
    {
        let rows = database.query(&rows_sql, &options)?;
        let [values, sizes] = [0, 1].map(|column| rows.columns[column].values.as_primitive::<Float64Type>());
        for row in 0..values.len() {
            let [term, size] = [values, sizes].map(|column| if column.is_valid(row) { column.value(row) } else { 0.0 });
            terms.push(term);
            population.add(size, term);
        }
    }

    let question = Question { ledger: OWN, correlation: OWN, sql: sql.to_owned(), terms, truth };
    let trials = trials::run(job, &[question], |folder, seed| {
        copy_table(path, &table.name, folder)?;
        let copy = trials::open(folder)?;
        if copy.table_info(&table.name)?.version != table.version {
            return Err(invalid("the table changed while the benchmark ran; run it again"));
        }
        let reshuffle =
            CompactOptions { reshuffle: true, seed: Some(seed), control: job.control(), ..CompactOptions::default() };
        copy.compact(&table.name, &reshuffle)?;
        Ok(copy)
    })?;
    let cost = |&tolerance: &ciss::Tolerance| {
        let runs = trials.iter().filter(|trial| trial.method == Method::Certified.name());
        let read = runs.filter(|trial| trial.tolerance == tolerance.to_string()).map(|trial| trial.rows_read as f64);
        Cost::new(job, (OWN, OWN), &population, tolerance, crate::summary::median(read) as u64)
    };
    let costs = job.benchmark.tolerances.iter().map(cost).collect();
    Ok((trials, costs))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_plain_total_is_taken_apart() {
        let found = term_and_table("select sum(a * b) as v from books t where t.kind = 'it''s';").unwrap();
        assert_eq!(found, ("CASE WHEN t.kind = 'it''s' THEN a * b END".into(), "books t".into()));
        assert_eq!(term_and_table("SELECT count(*) FROM t").unwrap().0, "CASE WHEN TRUE THEN 1 END");
        for sql in [
            "SELECT AVG(a) FROM t",
            "SELECT SUM(DISTINCT a) FROM t",
            "SELECT SUM(a) FILTER (WHERE b) FROM t",
            "SELECT SUM(a) FROM t GROUP BY b",
            "SELECT SUM(a) FROM t JOIN u USING (b)",
            "SELECT SUM(a) FROM t LIMIT 0",
            "SELECT SUM(a) FROM t ERROR WITHIN 1%",
        ] {
            assert_eq!(term_and_table(sql), None, "{sql}");
        }
    }
}
