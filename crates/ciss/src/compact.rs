//! Compaction on request.

use ciss_block_store::{Clustering, Layout, Table};
use serde::Serialize;

use crate::columns::{columns_named, names_of};
use crate::history::{Change, Signature};
use crate::load::random_seed;
use crate::recluster::OrderTrial;
use crate::rewrite::{Rewrite, live_rows};
use crate::{Commit, Control, Database, Result, indexes};

/// What a compaction does besides merging.
#[derive(Debug, Clone, Default)]
pub struct CompactOptions {
    /// Sorts the layers anew. The sample stays the same.
    pub recluster: Option<Recluster>,
    /// Columns that are to have an index from now on.
    pub indexes: Vec<String>,
    /// Columns that are to have none.
    pub dropped_indexes: Vec<String>,
    /// Draws a new sample.
    pub reshuffle: bool,
    /// The new sample's seed; drawn at random if not given.
    pub seed: Option<u64>,
    /// Recorded in the history.
    pub message: Option<String>,
    /// Progress and cancellation.
    pub control: Control,
}

/// The new order within layers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Recluster {
    /// The one that best serves the queries asked so far.
    ForQueries,
    /// By these columns, from now on.
    By(Vec<String>),
}

/// What a compaction did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Compaction {
    /// The table.
    pub table: String,
    /// Its segment files before.
    pub segments_before: usize,
    /// Its segment files now.
    pub segments: usize,
    /// The columns that its layers are now sorted by.
    pub cluster_by: Vec<String>,
    /// Whether those take turns, so that a filter on any one of them skips blocks.
    pub interleaved: bool,
    /// The columns that now have an index.
    pub indexes: Vec<String>,
    /// If it was re-sorted: the columns that queries look up, and that an index would serve better than the order does.
    pub proposed_indexes: Vec<String>,
    /// How many times fewer blocks the queries asked so far are expected to read, if it was re-sorted and there are any.
    pub expected_gain: Option<f64>,
    /// The seed of its sample.
    pub seed: u64,
    /// The commit.
    pub commit: Commit,
}

/// What the queries asked so far say of a new order.
#[derive(Default)]
struct Advice {
    expected_gain: Option<f64>,
    proposed_indexes: Vec<usize>,
}

impl Database {
    /// Writes a table again as one head, and as few bodies as keep periods apart. Queries go on meanwhile, and see it before or after.
    pub fn compact(&self, table: &str, options: &CompactOptions) -> Result<Compaction> {
        Signature::check(options.message.as_deref())?;
        let transaction = self.begin(table, &options.control)?;
        let (mut manifest, mut notes) = self.state_in(&transaction, table)?;
        let stored = live_rows(&transaction, &manifest)?;
        let era = notes.present_era(&manifest);
        let mut actions = vec!["compact"];

        let dropped = columns_named(&manifest.layout, &options.dropped_indexes)?;
        let indexed = [names_of(&manifest.layout, &manifest.layout.indexes), options.indexes.clone()].concat();
        manifest.layout.indexes = columns_named(&manifest.layout, &indexed)?;
        manifest.layout.indexes.retain(|column| !dropped.contains(column));
        let mut advice = Advice::default();
        if let Some(recluster) = &options.recluster {
            advice = self.choose_order(table, recluster, &stored, &mut manifest.layout)?;
            notes.order_is_fixed = matches!(recluster, Recluster::By(_));
            actions.push("recluster");
        }
        if options.reshuffle {
            manifest.layout.seed = options.seed.unwrap_or_else(random_seed);
            actions.push("reshuffle");
        }
        let layout = &manifest.layout;
        let commit_number = notes.next_commit();
        let draw = |partition| options.reshuffle.then(|| layout.draw(commit_number, partition));
        let segments_before = manifest.segments.len();
        let rewrite = Rewrite { layout, others_stay: false, ..Rewrite::new(&transaction, &options.control, &stored) };
        manifest.segments = rewrite.merged(&manifest.segments, draw(0))?;
        if options.reshuffle {
            // Earlier versions are estimated from the retired rows too.
            let source = transaction.open(era.since(&manifest.name, 0))?;
            let rewrite = Rewrite { layout, ..Rewrite::new(&transaction, &options.control, &source) };
            for (batch, partition) in notes.retired.iter_mut().zip(1..) {
                batch.segments = rewrite.merged(&batch.segments, draw(partition))?;
            }
        }
        manifest.version += 1;

        let name = manifest.name.clone();
        let layout = manifest.layout.clone();
        let segments = manifest.segments.len();
        let change = Change { action: actions.join(", "), message: options.message.clone(), ..Change::default() };
        let commit = self.commit(&transaction, manifest, notes, change)?;
        Ok(Compaction {
            table: name,
            segments_before,
            segments,
            cluster_by: names_of(&layout, &layout.clustering.columns),
            interleaved: layout.clustering.interleaved,
            indexes: names_of(&layout, &layout.indexes),
            proposed_indexes: names_of(&layout, &advice.proposed_indexes),
            expected_gain: advice.expected_gain,
            seed: layout.seed,
            commit,
        })
    }

    /// Gives the layout the order that is asked for, and tries that on the stored rows.
    fn choose_order(&self, table: &str, recluster: &Recluster, stored: &Table, layout: &mut Layout) -> Result<Advice> {
        let mut patterns = self.0.usage.read(table)?;
        patterns.retain(|pattern| !indexes::is_served(layout, pattern));
        let given = match recluster {
            Recluster::By(names) => Some(columns_named(layout, names)?),
            Recluster::ForQueries => None,
        };
        let trial = OrderTrial::new(stored, &patterns, given.as_deref().unwrap_or_default())?;
        let present = &layout.clustering;
        let chosen = match (given, &trial) {
            (Some(columns), _) => Clustering { columns, interleaved: false },
            (None, Some(trial)) => trial.best(present),
            (None, None) => present.clone(),
        };
        let gain = trial.map(|trial| trial.cost(present) / trial.cost(&chosen));
        layout.clustering = chosen;
        Ok(Advice {
            expected_gain: gain.filter(|gain| gain.is_finite()),
            proposed_indexes: indexes::proposed(layout, &patterns),
        })
    }
}
