//! The texts that an index can find rows by, in a column whose values have no keys.

use arrow::array::AsArray;
use ciss_plan::{ColumnType, SoughtTexts};
use datafusion::logical_expr::expr::InList;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};

use super::Lowering;
use crate::dialect::members_of;

impl Lowering {
    pub(super) fn sought_texts(&self, condition: &Expr) -> Option<SoughtTexts> {
        let table = &self.sources.fact;
        if table.layout().indexes.is_empty() {
            return None;
        }
        let text_of = |item: &Expr| Some(item.as_literal()?.try_as_str()??.to_owned());
        let (tested, texts) = match condition {
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) => [(left, right), (right, left)]
                .into_iter()
                .find_map(|(tested, item)| Some((&**tested, vec![text_of(item)?])))?,
            Expr::InList(InList { expr, list, negated: false }) => {
                (&**expr, list.iter().map(text_of).collect::<Option<_>>()?)
            }
            Expr::ScalarFunction(call) => {
                let members = members_of(&call.func)?.as_string_view_opt()?;
                (&call.args[0], members.iter().flatten().map(str::to_owned).collect())
            }
            _ => return None,
        };
        let field = self.origins[self.schema.maybe_index_of_column(tested.try_as_col()?)?];
        let is_indexed = field.join.is_none() && table.layout().indexes.contains(&field.column);
        let is_plain = self.sources.column(field).kind == ColumnType::Text && !self.sources.summary(field).ok()?.keyed;
        (is_indexed && is_plain).then_some(SoughtTexts { column: field.column, texts })
    }
}
