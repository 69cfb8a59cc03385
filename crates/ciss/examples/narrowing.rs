//! Loads a generated ledger, watches an interval narrow, and reads an answer into a struct.
//!
//! `cargo run --release --example narrowing`

use ciss::{Database, Estimate, LoadOptions, QueryOptions, Tolerance};
use ciss_synth::{Ledger, Shape};

#[derive(serde::Deserialize)]
struct Row {
    channel: String,
    claims: Estimate,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let database = Database::open(folder.path())?;
    let ledger = Ledger { rows: 3_000_000, seed: 1, shape: Shape::LogNormal };
    database.load("ledger", Ledger::schema(), ledger.batches().map(Ok), &LoadOptions::default())?;

    let sql = "SELECT SUM(amount) FROM ledger WHERE kind = 'premium' AND policy_id % 10 < 7";
    for answer in database.rounds(sql, &QueryOptions::within(Tolerance::relative(0.005)?))? {
        let answer = answer?;
        if let Some(Estimate { low, high, .. }) = answer.estimate(0, 0) {
            println!("after {:>7} rows: {low:.0} to {high:.0}", answer.rows_read);
        }
    }

    let sql = "SELECT channel, SUM(amount) AS claims FROM ledger WHERE kind = 'claim' AND reconciled
               GROUP BY channel ORDER BY channel ERROR WITHIN 5%";
    for Row { channel, claims } in database.query(sql, &QueryOptions::default())?.rows()? {
        println!("{channel}: {:.0}, between {:.0} and {:.0}", claims.value, claims.low, claims.high);
    }
    Ok(())
}
