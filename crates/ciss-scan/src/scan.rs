//! A request, bound to its tables.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow::array::ArrayRef;
use ciss_block_store::{Moments, Table};
use ciss_estimator::hit_rate::{ControlSums, TermSums};
use ciss_plan::{ColumnType, Interval, KeyRange, Predicate, ScanRequest, Sum, Term};

use crate::block::Scratch;
use crate::groups::Groups;
use crate::lookup::Lookup;
use crate::uses::{FieldUse, uses_of};
use crate::{InstructionSet, Result, Sources, Tally};

/// Over three times the relative error of adding up a block's squares in single precision.
const SINGLE_PRECISION_ERROR: f64 = 2e-5;

/// A request that is ready to run.
#[derive(Debug)]
pub struct Scan {
    request: ScanRequest,
    pub(crate) sources: Sources,
    pub(crate) instructions: InstructionSet,
    pub(crate) groups: Arc<Groups>,
    /// The blocks that an index names, if one serves the filter.
    pub(crate) lookup: Option<Arc<Lookup>>,
    /// The keys of each field over the whole table.
    pub(crate) ranges: Vec<KeyRange>,
    /// The same by stratum, then field.
    stratum_ranges: Vec<KeyRange>,
    /// The control of each sum; without one it is 1.
    pub(crate) controls: Vec<Option<Control>>,
    /// By sum, then stratum: the constant c, if every term is exactly c times its control.
    factors: Vec<Option<i64>>,
    /// For each sum, the one that counts the same rows. No two have the same.
    pub(crate) counters: Vec<Option<usize>>,
    spare: Mutex<Vec<Scratch>>,
    /// For each field.
    pub(crate) uses: Vec<FieldUse>,
    /// The scanned table's columns that blocks may need.
    pub(crate) columns: Vec<usize>,
}

/// The measure that a sum's terms are compared with.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Control {
    pub field: usize,
    pub measure: usize,
    pub float: bool,
    /// Whether the term is the measure itself.
    pub is_term: bool,
}

impl Scan {
    /// Binds a request.
    pub fn new(request: ScanRequest, sources: Sources, instructions: InstructionSet) -> Result<Self> {
        let groups = Arc::new(Groups::new(&request));
        let lookup = Lookup::choose(&request, &sources)?.map(Arc::new);
        Self::bind(request, sources, instructions, groups, lookup)
    }

    /// A scan of those rows that also meet a condition, with the same numbers for its groups and these sums.
    pub(crate) fn narrowed(&self, condition: Predicate, sums: Vec<Sum>) -> Result<Arc<Self>> {
        let ScanRequest { fields, joins, filter, groups, .. } = &self.request;
        let request = ScanRequest {
            fields: fields.clone(),
            joins: joins.clone(),
            filter: filter.clone().and(condition).own_tests_first(fields),
            groups: groups.clone(),
            sums,
            ..ScanRequest::default()
        };
        Self::bind(request, self.sources.clone(), self.instructions, self.groups.clone(), self.lookup.clone())
            .map(Arc::new)
    }

    fn bind(
        request: ScanRequest,
        sources: Sources,
        instructions: InstructionSet,
        groups: Arc<Groups>,
        lookup: Option<Arc<Lookup>>,
    ) -> Result<Self> {
        let fields = &request.fields;
        let table = &sources.fact;
        let ranges =
            fields.iter().map(|&field| sources.range(field, fields, &request.joins)).collect::<Result<Vec<_>>>()?;
        let mut stratum_ranges = ranges.repeat(table.strata().len());
        let mut measures = vec![None; fields.len()];
        for (index, field) in fields.iter().enumerate().filter(|(_, field)| field.join.is_none()) {
            let summary = table.column(field.column)?;
            for (of_stratum, &range) in stratum_ranges.chunks_mut(fields.len()).zip(&summary.strata) {
                of_stratum[index] = range;
            }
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
        let counters = counters(&request.sums);
        let uses = uses_of(&request);
        let used = fields.iter().zip(&uses).filter(|(field, used)| field.join.is_none() && used.is_any());
        let columns = used.map(|(field, _)| field.column).collect();
        let mut scan = Self {
            request,
            sources,
            instructions,
            groups,
            lookup,
            ranges,
            stratum_ranges,
            controls,
            factors: Vec::new(),
            counters,
            spare: Mutex::default(),
            uses,
            columns,
        };
        let strata = scan.table().strata().len();
        scan.factors = (0..scan.controls.len() * strata).map(|at| scan.find_factor(at / strata, at % strata)).collect();
        Ok(scan)
    }

    fn find_factor(&self, sum: usize, stratum: usize) -> Option<i64> {
        let control = self.controls[sum]?;
        let Term::Number(number) = &self.request.sums[sum].term else { return None };
        if control.is_term || control.float || number.is_float() {
            return control.is_term.then_some(1);
        }
        let ratio = number.ratio_to(control.field, false, &self.ranges_in(stratum));
        (ratio.width() == 0.0 && ratio.low.fract() == 0.0 && ratio.low.abs() < 1e15).then_some(ratio.low as i64)
    }

    /// The constant c, if each of a sum's terms in a stratum is c times its control, so that stored sums serve it.
    #[inline]
    pub(crate) fn factor(&self, sum: usize, stratum: usize) -> Option<i64> {
        self.factors[sum * self.table().strata().len() + stratum]
    }

    /// The scratch that no thread is using.
    pub(crate) fn spare(&self) -> MutexGuard<'_, Vec<Scratch>> {
        self.spare.lock().unwrap_or_else(PoisonError::into_inner)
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

    /// Whether the rows of each layer are sorted by a field.
    pub(crate) fn is_clustered(&self, field: usize) -> bool {
        let field = self.request.fields[field];
        field.join.is_none() && self.table().layout().clustering.columns.contains(&field.column)
    }

    /// The keys of each field in a stratum.
    #[inline]
    pub(crate) fn ranges_in(&self, stratum: usize) -> impl Fn(usize) -> KeyRange {
        let ranges = &self.stratum_ranges[stratum * self.ranges.len()..][..self.ranges.len()];
        |field| ranges[field]
    }

    /// The values that a sum's term can take on those rows of a stratum that add to it.
    pub fn term_bounds(&self, sum: usize, stratum: usize) -> Interval {
        self.request.sums[sum].term.model().map_or(Interval::ALL, |number| number.bounds(&self.ranges_in(stratum)))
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
            _ => {
                // Converting 64 bits is much quicker than converting 128.
                let exact = i64::try_from(tally.exact).map_or_else(|_| tally.exact as f64, |small| small as f64);
                (exact + tally.float, tally.squares)
            }
        };
        let cross = self.controls[sum].map_or(total, |control| if control.is_term { squares } else { tally.cross });
        // Some kernels square in single precision, so Σt² is raised by more than that can take off Σy².
        let doubt = if self.request.sums[sum].term == Term::One { 0.0 } else { SINGLE_PRECISION_ERROR };
        TermSums { total, squares: squares * (1.0 + doubt), cross }
    }
}

fn counters(sums: &[Sum]) -> Vec<Option<usize>> {
    let mut counters = vec![None; sums.len()];
    for (counter, count) in sums.iter().enumerate().filter(|(_, sum)| sum.term == Term::One) {
        let counted =
            sums.iter().position(|sum| matches!(sum.term, Term::Number(_)) && sum.condition == count.condition);
        if let Some(counted) = counted {
            counters[counted] = Some(counter);
        }
    }
    counters
}
