//! A request, bound to its tables.

use arrow::array::ArrayRef;
use ciss_block_store::{Moments, Table};
use ciss_estimator::hit_rate::{ControlSums, TermSums};
use ciss_plan::{ColumnType, KeyRange, ScanRequest, Term};

use crate::groups::Groups;
use crate::{InstructionSet, Result, Sources, Tally};

/// A request that is ready to run.
#[derive(Debug)]
pub struct Scan {
    request: ScanRequest,
    pub(crate) sources: Sources,
    pub(crate) instructions: InstructionSet,
    pub(crate) groups: Groups,
    /// The keys of each field over the whole table.
    pub(crate) ranges: Vec<KeyRange>,
    /// The same by stratum, then field.
    stratum_ranges: Vec<KeyRange>,
    /// The control of each sum; without one it is 1.
    pub(crate) controls: Vec<Option<Control>>,
    /// The scanned table's columns that blocks may need.
    pub(crate) columns: Vec<usize>,
}

/// The measure that a sum's terms are compared with.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Control {
    pub field: usize,
    pub measure: usize,
    pub float: bool,
    /// Whether the term is the measure itself, so that stored sums can answer for it.
    pub is_term: bool,
}

impl Scan {
    /// Binds a request.
    pub fn new(request: ScanRequest, sources: Sources, instructions: InstructionSet) -> Result<Self> {
        let (fields, table) = (&request.fields, &sources.fact);
        let ranges =
            fields.iter().map(|&field| sources.range(field, fields, &request.joins)).collect::<Result<Vec<_>>>()?;
        let mut stratum_ranges = ranges.repeat(table.strata().len());
        let mut measures = vec![None; fields.len()];
        for (index, field) in fields.iter().enumerate().filter(|(_, field)| field.join.is_none()) {
            let summary = table.column(field.column)?;
            stratum_ranges.chunks_mut(fields.len()).zip(&summary.strata).for_each(|(all, &range)| all[index] = range);
            measures[index] = table.layout().measure_of(field.column).filter(|_| summary.keyed);
        }
        let control = |term: &Term| {
            let mut first = None;
            term.model()?.visit_fields(&mut |field| first = first.or(measures[field].map(|measure| (field, measure))));
            let (field, measure) = first?;
            let is_term = matches!(term, Term::Number(number) if number.as_field() == Some(field));
            Some(Control { field, measure, float: sources.column(fields[field]).kind == ColumnType::Float, is_term })
        };
        let controls = request.sums.iter().map(|sum| control(&sum.term)).collect();
        let columns = fields.iter().filter(|field| field.join.is_none()).map(|field| field.column).collect();
        let groups = Groups::new(&request);
        Ok(Self { request, sources, instructions, groups, ranges, stratum_ranges, controls, columns })
    }

    /// The request.
    #[inline]
    pub fn request(&self) -> &ScanRequest {
        &self.request
    }

    /// The scanned table.
    #[inline]
    pub fn table(&self) -> &Table {
        &self.sources.fact
    }

    /// The keys of a field over the whole table.
    pub fn range(&self, field: usize) -> KeyRange {
        self.ranges[field]
    }

    /// The keys of each field in a stratum.
    #[inline]
    pub(crate) fn ranges_in(&self, stratum: usize) -> impl Fn(usize) -> KeyRange {
        let ranges = &self.stratum_ranges[stratum * self.ranges.len()..][..self.ranges.len()];
        |field| ranges[field]
    }

    /// The values of each GROUP BY expression for these groups.
    pub fn group_values(&self, groups: &[u32]) -> Result<Vec<ArrayRef>> {
        self.groups.values(&self.request.groups, groups)
    }

    /// How many of the units of a sum's control make one unit of value.
    pub fn control_units(&self, sum: usize) -> f64 {
        self.controls[sum].map_or(1.0, |control| self.sources.column(self.request.fields[control.field]).kind.units())
    }

    /// A sum's control over `rows` rows with these sums of the measures.
    pub fn control_sums(&self, sum: usize, rows: u64, moments: &[Moments]) -> ControlSums {
        self.controls[sum].map_or(ControlSums::ones(rows as f64), |control| {
            let Moments { total, negative, squares } = moments[control.measure];
            ControlSums { rows: rows as f64, total: total.float, negative, squares }
        })
    }

    /// A sum's tally as the estimator wants it.
    #[inline]
    pub fn term_sums(&self, sum: usize, tally: &Tally) -> TermSums {
        let (total, squares) = match self.request.sums[sum].term {
            Term::Witness | Term::One => (tally.count as f64, tally.count as f64),
            _ => (
                i64::try_from(tally.exact).map_or_else(|_| tally.exact as f64, |small| small as f64) + tally.float,
                tally.squares,
            ),
        };
        let cross = self.controls[sum].map_or(total, |control| if control.is_term { squares } else { tally.cross });
        TermSums { total, squares, cross }
    }
}
