//! What a request does with each of its fields.

use ciss_plan::{GroupKey, Predicate, ScanRequest, Term};

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct FieldUse {
    /// Whether the filter needs its ranges.
    pub is_filtered: bool,
    /// Whether anything but the filter's own test of it needs its keys.
    pub is_read: bool,
}

impl FieldUse {
    pub fn is_any(self) -> bool {
        self.is_filtered || self.is_read
    }
}

pub(crate) fn uses_of(request: &ScanRequest) -> Vec<FieldUse> {
    let mut uses = vec![FieldUse::default(); request.fields.len()];
    request.filter.visit_fields(&mut |field| uses[field].is_filtered = true);
    let read = &mut |field: usize| uses[field].is_read = true;
    let conditions = request.filter.conjuncts().iter().filter(|part| !matches!(part, Predicate::Test(..)));
    for condition in conditions.chain(request.sums.iter().map(|sum| &sum.condition)) {
        condition.visit_fields(read);
    }
    for join in &request.joins {
        read(join.field);
    }
    for sum in &request.sums {
        if let Term::Opaque { expression, .. } = &sum.term {
            expression.fields().iter().for_each(|&field| read(field));
        }
        if let Some(number) = sum.term.model() {
            number.visit_fields(read);
        }
    }
    for key in &request.groups {
        match key {
            GroupKey::Coded { field, .. } => read(*field),
            GroupKey::Cases { cases, .. } => cases.iter().for_each(|(condition, _)| condition.visit_fields(read)),
            GroupKey::Opaque { expression, .. } => expression.fields().iter().for_each(|&field| read(field)),
        }
    }
    uses
}
