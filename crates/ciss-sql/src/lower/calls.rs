//! Calls of aggregates that a leaf can answer.

use ciss_exec::{Aggregate, SummedKind};
use ciss_plan::{End, Predicate, Quantile, ScanRequest, Statistic, StatisticKind};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::expr::{AggregateFunction, AggregateFunctionParams};

use super::{Lowering, some};
use crate::fit::{Fit, unfit};
use crate::places::find_or_add;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CallKind {
    Summed(SummedKind),
    Spread {
        is_of_sample: bool,
        is_deviation: bool,
    },
    Extreme(End),
    /// `arg_max`, `arg_min`, or another first value in an order of one key.
    AtExtreme(End),
    Quantile {
        interpolates: bool,
    },
    DistinctCount,
}

impl CallKind {
    pub fn of(call: &AggregateFunction) -> Fit<Self> {
        let AggregateFunctionParams { args, distinct, order_by, null_treatment, .. } = &call.params;
        let spread = |is_of_sample, is_deviation| Self::Spread { is_of_sample, is_deviation };
        Ok(match (call.func.name(), args.len(), &order_by[..]) {
            ("min" | "bool_and", 1, _) => Self::Extreme(End::Least),
            ("max" | "bool_or", 1, _) => Self::Extreme(End::Greatest),
            ("count", 1, _) if *distinct => Self::DistinctCount,
            (name, ..) if *distinct => {
                return unfit(format!("{}(DISTINCT …) cannot be estimated", name.to_uppercase()));
            }
            ("count", 1, _) => Self::Summed(SummedKind::Count),
            ("sum", 1, _) => Self::Summed(SummedKind::Sum),
            ("avg", 1, _) => Self::Summed(SummedKind::Average),
            ("var", 1, _) => spread(true, false),
            ("var_pop", 1, _) => spread(false, false),
            ("stddev", 1, _) => spread(true, true),
            ("stddev_pop", 1, _) => spread(false, true),
            ("median", 1, _) | ("quantile_cont", 2, _) => Self::Quantile { interpolates: true },
            ("quantile_disc", 2, _) => Self::Quantile { interpolates: false },
            ("first_value", 1, [key]) if null_treatment.is_none() => {
                Self::AtExtreme(if key.asc { End::Least } else { End::Greatest })
            }
            (name, ..) => return unfit(format!("{} cannot be estimated", name.to_uppercase())),
        })
    }

    /// Whether its value over several groups follows from what a leaf keeps of each.
    pub fn has_subtotals(self) -> bool {
        matches!(self, Self::Summed(_) | Self::Spread { .. } | Self::Extreme(_))
    }
}

impl Lowering {
    /// Adds what a call needs to the request.
    pub(super) fn aggregate(&mut self, call: Expr, request: &mut ScanRequest) -> Fit<Aggregate> {
        let call = self.coerce(call)?;
        let data_type = self.type_of(&call)?;
        let Expr::AggregateFunction(function) = &call else {
            return unfit("it has an unusual aggregate");
        };
        let filter = self.filter(function.params.filter.iter().map(|filter| (**filter).clone()).collect())?;
        let operand = &function.params.args[0];
        let statistic = match CallKind::of(function)? {
            CallKind::Summed(kind) => {
                return self.summed(kind, operand, filter, data_type, &mut request.sums).map(Aggregate::Summed);
            }
            CallKind::Spread { is_of_sample, is_deviation } => {
                return self.spread(is_of_sample, is_deviation, operand, filter, &mut request.sums);
            }
            kind => self.statistic(kind, &function.params, filter)?,
        };
        let Some(statistic) = statistic else {
            return unfit(format!("its {} is of an unusual expression", function.func.name().to_uppercase()));
        };
        // Rows that tie must give all their values from one of them, which is seen to only among the same rows.
        let is_rival = |other: &Statistic| match (&other.kind, &statistic.kind) {
            (StatisticKind::AtExtreme(end, _), StatisticKind::AtExtreme(own, _)) => {
                end == own && other.operand == statistic.operand && other.condition != statistic.condition
            }
            _ => false,
        };
        if request.statistics.iter().any(is_rival) {
            return unfit("it takes values from the extreme rows of different sets");
        }
        let index = find_or_add(&mut request.statistics, statistic);
        Ok(Aggregate::Statistic { index, data_type })
    }

    fn statistic(
        &mut self,
        kind: CallKind,
        call: &AggregateFunctionParams,
        filter: Predicate,
    ) -> crate::Result<Option<Statistic>> {
        let (operand, present) = some!(match kind {
            CallKind::DistinctCount => self.identity(&call.args[0])?,
            CallKind::AtExtreme(_) => self.operand(&call.order_by[0].expr)?,
            _ => self.operand(&call.args[0])?,
        });
        let condition = filter.clone().and(present);
        let kind = match kind {
            CallKind::Extreme(end) => StatisticKind::Extreme(end),
            CallKind::AtExtreme(end) => {
                // A first value may be NULL or go by one, which an extreme passes over.
                let is_implied = |(_, present): &(_, Predicate)| condition.clone().and(present.clone()) == filter;
                let (value, _) = some!(self.operand(&call.args[0])?.filter(is_implied));
                StatisticKind::AtExtreme(end, value)
            }
            CallKind::Quantile { interpolates } if !interpolates || operand.ranked.is_none() => {
                match call.args.get(1).map_or(Some(0.5.into()), |share| self.compiler.constant(share)) {
                    Some(ScalarValue::Float64(Some(share))) if share.abs() <= 1.0 => {
                        StatisticKind::Quantile(Quantile { share, interpolates })
                    }
                    _ => return Ok(None),
                }
            }
            CallKind::DistinctCount => StatisticKind::DistinctCount,
            _ => return Ok(None),
        };
        Ok(Some(Statistic { condition, operand, kind }))
    }
}
