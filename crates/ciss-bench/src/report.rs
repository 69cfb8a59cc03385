//! The report: one HTML page that needs no other file.

use ciss_plot::short_number;

use crate::cost::QUERIES;
use crate::figures::{Figure, Figures};
use crate::summary::{Cell, distinct, geometric_mean, percent};
use crate::synthetic::{FILTERS, Filter};
use crate::{Cost, Results, Subject};

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Rows of markup, of which the first has the headings.
fn table(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let row = |(place, cells): (usize, Vec<String>)| {
        let tag = if place == 0 { "th" } else { "td" };
        format!("<tr>{}</tr>\n", cells.iter().map(|cell| format!("<{tag}>{cell}</{tag}>")).collect::<String>())
    };
    format!("<table>\n{}</table>\n", rows.into_iter().enumerate().map(row).collect::<String>())
}

fn figure(figure: &Figure) -> String {
    format!("<figure>{}<figcaption>{}</figcaption></figure>\n", figure.svg, figure.caption)
}

pub(crate) fn html(results: &Results, figures: &Figures) -> String {
    let benchmark = &results.benchmark;
    // The run with the strongest correlation on the first ledger is the one that shows the methods apart.
    let shown = results.correlations().len() - 1;
    let run = |(place, figure): (usize, &Figure)| {
        let open = if place == shown { " open" } else { "" };
        format!("<details{open}><summary>{}</summary>{}</details>\n", figure.caption, figure.svg)
    };
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n<title>CISS convergence report</title>\n\
         <style>{style}</style>\n<h1>Which intervals can be trusted</h1>\n{subject}\
         <p>Every method promises {confidence} confidence. A <em>cell</em> is one method on one query at one tolerance, \
         run on {seeds} samples of the table. It <em>fails</em> if a true {confidence} would cover so seldom less than \
         once in a hundred.</p>\n{verdict}{overview}\
         <p><small>Coverage here counts only runs that stopped on an estimate. Cells also count those that ended exact. \
         The share read is a geometric mean over cells.</small></p>\n\
         <h2>Coverage</h2>\n{coverage}<h2>Rows read</h2>\n{rows_read}\
         <h2>Convergence</h2>\n<p>The first seed's run of each method. All panels of a query share their axes, on which each line outward from the true value is ten times the error.</p>\n{runs}\
         {cost}<h2>Every cell</h2>\n<p>Coverage, and the median rows read. Failing cells are marked.</p>\n{cells}</html>\n",
        style = include_str!("report.css"),
        subject = subject(&benchmark.subject),
        confidence = benchmark.confidence,
        seeds = benchmark.seeds,
        verdict = verdict(results),
        overview = table(results.overview_table()),
        coverage = figure(&figures.coverage),
        rows_read = figure(&figures.rows_read),
        runs = figures.runs.iter().enumerate().map(run).collect::<String>(),
        cost = cost(&results.costs),
        cells = cells(&results.cells()),
    )
}

fn subject(subject: &Subject) -> String {
    match subject {
        Subject::Own { sql, .. } => format!(
            "<pre>{}</pre>\n<p>The baselines sample rows, or runs of 1,024 rows in the order stored, and stop on a \
             normal interval. They gain nothing from stored totals or skipped blocks, as the other methods may.</p>\n",
            escaped(sql)
        ),
        Subject::Synthetic { rows, .. } => format!(
            "<p>Each query sums 30% of a generated ledger of {} rows. The filters differ only in how alike two rows of a \
             block are ({}). The baselines sample rows, or runs of 1,024 rows in date order, and stop on a normal \
             interval.</p>\n",
            short_number(*rows as f64),
            FILTERS.map(|Filter { name, correlation, .. }| format!("{name}: {correlation}")).join(", "),
        ),
    }
}

fn verdict(results: &Results) -> String {
    let (sound, failing): (Vec<_>, Vec<_>) =
        results.overview().into_iter().partition(|method| method.failing_cells == 0);
    let line = |(label, methods): (&str, Vec<crate::Overview>)| {
        let names: Vec<_> = methods.iter().map(|method| method.method).collect();
        if names.is_empty() { String::new() } else { format!("<li><b>{label}:</b> {}</li>", names.join(", ")) }
    };
    let caution = results.caution();
    let passing = if caution.is_some() { "Undecided" } else { "No cell fails" };
    let caution = caution.map_or(String::new(), |caution| format!("<p><strong>{caution}</strong></p>\n"));
    format!("{caution}<ul>{}</ul>\n", [(passing, sound), ("Some cells fail", failing)].map(line).concat())
}

fn cells(cells: &[Cell<'_>]) -> String {
    let methods = distinct(cells.iter().map(|cell| cell.first.method));
    let headings = ["ledger", "correlation", "within"].iter().chain(&methods).map(ToString::to_string).collect();
    let entry = |cell: &Cell<'_>| {
        let coverage = if cell.exact == 1.0 && cell.coverage == 1.0 { "exact".into() } else { percent(cell.coverage) };
        let coverage = if cell.fails { format!("<strong>{coverage}</strong>") } else { coverage };
        format!("{coverage} <small>{}</small>", short_number(cell.rows_read))
    };
    let row = |cells: &[Cell<'_>]| {
        let names = [cells[0].first.ledger, cells[0].first.correlation, &cells[0].first.tolerance];
        names.map(String::from).into_iter().chain(cells.iter().map(entry)).collect()
    };
    table([headings].into_iter().chain(cells.chunks(methods.len()).map(row)))
}

fn cost(costs: &[Cost]) -> String {
    let Some(first) = costs.first() else { return String::new() };
    let times = |ratio: f64| format!("{}×", short_number(ratio));
    let saving = |ratio: f64| if ratio < 1.0 { format!("<strong>{}</strong>", times(ratio)) } else { times(ratio) };
    let headings =
        ["ledger", "within", "query", "certified", "uniform", "oracle", "uniform ÷ certified", "certified ÷ oracle"];
    let mut rows = vec![headings.map(String::from).to_vec()];
    let mut means = vec![[0, 1, 6, 7].map(|column| headings[column].to_owned()).to_vec()];
    for group in costs.chunk_by(|a, b| (a.ledger, &a.tolerance) == (b.ledger, &b.tolerance)) {
        let names = vec![group[0].ledger.to_owned(), group[0].tolerance.clone()];
        let is_count = |cost: &&Cost| QUERIES.iter().any(|query| query.is_count && query.name == cost.query);
        let mean = |ratio: fn(&Cost) -> f64| geometric_mean(group.iter().filter(|cost| !is_count(cost)).map(ratio));
        means.push([names.clone(), vec![saving(mean(Cost::saving)), times(mean(Cost::overhead))]].concat());
        rows.extend(group.iter().map(|cost| {
            let counts =
                [cost.certified_rows, cost.uniform_rows, cost.oracle_rows].map(|rows| short_number(rows as f64));
            let ratios = vec![saving(cost.saving()), times(cost.overhead())];
            [names.clone(), vec![cost.query.to_owned()], counts.to_vec(), ratios].concat()
        }));
    }
    let asked = QUERIES.iter().filter(|query| costs.iter().any(|cost| cost.query == query.name));
    let sql: String = asked.map(|query| format!("{:<19}{}\n", query.name, escaped(&query.sql()))).collect();
    let means = match sql.is_empty() {
        true => String::new(),
        false => format!("<p>Geometric means over the sums:</p>\n{}<pre>{sql}</pre>\n", table(means)),
    };
    format!(
        "<h2>What the certified method costs</h2>\n<p>The rows it reads of {} in all, beside two ideal samplers that know \
         the true variances and trust a normal interval. <em>Uniform</em> draws rows evenly. The <em>oracle</em> draws \
         the best number from each signed power of two. Where uniform sampling wins, the ratio is marked.</p>\n{means}{}",
        short_number(first.rows_total as f64),
        table(rows),
    )
}
