//! Which columns of a result are made of sums, and so may be estimates.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan};

use crate::lower::CallKind;

/// Which aggregates a column is made from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lineage {
    None,
    /// Sums, or others that can be estimated.
    Sums,
    /// One that keeps its whole aggregation exact.
    Others,
}

impl Lineage {
    /// As seen from beside its own aggregation, where an exact value is as good as a constant.
    fn apart(self) -> Self {
        if self == Self::Sums { self } else { Self::None }
    }
}

/// For each column of a plan, whether it is made of aggregates that can be estimated.
pub(crate) fn estimable_columns(plan: &LogicalPlan) -> impl Iterator<Item = bool> {
    let columns = lineages(plan).into_iter().zip(plan.schema().fields());
    columns.map(|(lineage, field)| lineage == Lineage::Sums && field.data_type().is_numeric())
}

fn lineages(plan: &LogicalPlan) -> Vec<Lineage> {
    let width = plan.schema().fields().len();
    let inputs: Vec<Vec<Lineage>> = plan.inputs().into_iter().map(lineages).collect();
    let of = |expr: &Expr| of_expression(expr, plan.inputs()[0], &inputs[0]);
    let mut columns: Vec<Lineage> = match plan {
        LogicalPlan::Projection(projection) => projection.expr.iter().map(of).collect(),
        LogicalPlan::Aggregate(aggregate) => {
            let keys = std::iter::repeat_n(Lineage::None, width - aggregate.aggr_expr.len());
            keys.chain(aggregate.aggr_expr.iter().map(of)).collect()
        }
        LogicalPlan::Window(window) => inputs[0].iter().copied().chain(window.window_expr.iter().map(of)).collect(),
        LogicalPlan::Join(_) => inputs.concat().into_iter().map(Lineage::apart).collect(),
        LogicalPlan::Union(_) => {
            let in_any = |column: usize| inputs.iter().filter_map(|branch| Some(branch.get(column)?.apart())).max();
            (0..width).filter_map(in_any).collect()
        }
        _ => inputs.into_iter().next().unwrap_or_default(),
    };
    columns.resize(width, Lineage::None);
    columns
}

fn of_expression(expr: &Expr, input: &LogicalPlan, columns: &[Lineage]) -> Lineage {
    let of_operands = |operands: &[Expr]| operands.iter().map(|operand| of_expression(operand, input, columns)).max();
    let mut all = Lineage::None;
    let _ = expr.apply(|step| {
        let own = match step {
            Expr::Column(column) => input.schema().maybe_index_of_column(column).map(|place| columns[place]),
            Expr::ScalarSubquery(inner) => lineages(&inner.subquery).first().map(|lineage| lineage.apart()),
            Expr::AggregateFunction(call) => Some(match call.func.name() {
                "sum" | "count" | "avg" => Lineage::Sums,
                "grouping" => Lineage::None,
                "min" | "max" if of_operands(&call.params.args) == Some(Lineage::Sums) => Lineage::Sums,
                _ => match CallKind::of(call) {
                    Ok(CallKind::Spread { .. } | CallKind::Quantile { .. }) => Lineage::Sums,
                    Ok(_) => Lineage::None,
                    Err(_) => Lineage::Others,
                },
            }),
            Expr::WindowFunction(call) => of_operands(&call.params.args).map(Lineage::apart),
            _ => return Ok(TreeNodeRecursion::Continue),
        };
        all = all.max(own.unwrap_or(Lineage::None));
        Ok(TreeNodeRecursion::Jump)
    });
    all
}
