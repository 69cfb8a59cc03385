//! Membership of a long list of constants, as one function that holds them in an array.

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

use arrow::array::{Array, ArrayRef, RecordBatch, StringViewArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::{DFSchema, Result, plan_datafusion_err};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ExprSchemable, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility, col,
};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::{Column, InListExpr};

use super::coercion::coerce;
use super::compatibility::{Meeting, check_meeting};
use super::compile::Compiler;
use super::types::type_of;

const NUMBERS: &str = "#numbers ";
const TEXTS: &str = "#texts ";

/// A list on its way through the parser: its kind, then each item behind its length, with no length for NULL.
#[derive(Debug, Default)]
pub(crate) struct ListText {
    kind: Option<&'static str>,
    items: String,
}

impl ListText {
    /// `None` if the list has texts.
    pub fn push_number(&mut self, sign: &str, digits: &str) -> Option<()> {
        self.claim(NUMBERS)?;
        let digits = digits.replace('_', "");
        write!(self.items, "{}:{sign}{digits}", sign.len() + digits.len()).ok()
    }

    /// `None` if the list has numbers.
    pub fn push_text(&mut self, text: &str) -> Option<()> {
        self.claim(TEXTS)?;
        write!(self.items, "{}:{text}", text.len()).ok()
    }

    /// Makes it a list of this kind, unless it is one of the other.
    fn claim(&mut self, kind: &'static str) -> Option<()> {
        let own = *self.kind.get_or_insert(kind);
        (own == kind).then_some(())
    }

    pub fn push_null(&mut self) {
        self.items.push(':');
    }

    pub fn into_text(self) -> String {
        format!("{}{}", self.kind.unwrap_or(TEXTS), self.items)
    }

    pub fn is_list(text: &str) -> bool {
        text.starts_with(NUMBERS) || text.starts_with(TEXTS)
    }
}

fn items_of(mut rest: &str) -> impl Iterator<Item = Option<&str>> {
    std::iter::from_fn(move || {
        let (length, after) = rest.split_once(':')?;
        let length: Option<usize> = length.parse().ok();
        let (item, after) = after.split_at_checked(length.unwrap_or(0))?;
        rest = after;
        Some(length.map(|_| item))
    })
}

/// `value IN (list)`, for the text of a [`ListText`].
pub(super) fn membership(value: Expr, list: &str, schema: &DFSchema) -> Result<Expr> {
    let (kind, items) = list.split_at(list.find(' ').map_or(0, |space| space + 1));
    let items: StringViewArray = items_of(items).collect();
    let own = type_of(&value, schema);
    let written = if kind == NUMBERS { type_of_numbers(&items) } else { DataType::Utf8View };
    check_meeting(Meeting::Ordered, [(&value, &own), (&Expr::default(), &written)])?;
    let unfit = |error: &dyn std::fmt::Display| plan_datafusion_err!("an item of an IN list does not fit: {error}");
    let strictly = CastOptions { safe: false, ..CastOptions::default() };
    let items = cast_with_options(&items, &written, &strictly).map_err(|error| unfit(&crate::SqlError::from(error)))?;
    let mut content = DefaultHasher::new();
    list.hash(&mut content);
    test_of(value, coerced(items, &own).map_err(|error| unfit(&error))?, content.finish(), schema)
}

/// `value IN (subquery)`, given the subquery's values.
pub(crate) fn among(value: Expr, items: ArrayRef, schema: &DFSchema) -> crate::Result<Expr> {
    let own = type_of(&value, schema);
    // A constant would be read as whatever it is compared with, but a column is not.
    if own.is_string() != items.data_type().is_string() {
        return Err(plan_datafusion_err!("text is compared with another type").into());
    }
    check_meeting(Meeting::Equated, [(&value, &own), (&Expr::default(), items.data_type())])?;
    let count = items.len() as u64;
    Ok(test_of(value, coerced(items, &own)?, count, schema)?)
}

fn test_of(value: Expr, members: ArrayRef, content: u64, schema: &DFSchema) -> Result<Expr> {
    let common = members.data_type().clone();
    let set = Membership {
        name: format!("in_list_{content:x}"),
        signature: Signature::exact(vec![common.clone()], Volatility::Immutable),
        members,
        test: OnceLock::new(),
    };
    Ok(ScalarUDF::new_from_impl(set).call(vec![value.cast_to(&common, schema)?]))
}

/// The type that holds all these numbers.
fn type_of_numbers(numbers: &StringViewArray) -> DataType {
    let numbers = || numbers.iter().flatten();
    if numbers().all(|number| number.parse::<i64>().is_ok()) {
        return DataType::Int64;
    }
    let parts = || numbers().map(|number| number.split_once('.').unwrap_or((number, "")));
    let digits = parts().map(|(whole, _)| whole.trim_start_matches('-').len()).max().unwrap_or(0);
    let places = parts().map(|(_, fraction)| fraction.len()).max().unwrap_or(0);
    if digits + places > 38 || numbers().any(|number| number.contains(['e', 'E'])) {
        return DataType::Float64;
    }
    DataType::Decimal128((digits + places) as u8, places as i8)
}

/// Items, cast as they would be in a short list beside a value of type `own`.
fn coerced(items: ArrayRef, own: &DataType) -> crate::Result<ArrayRef> {
    let fields = vec![Field::new("value", own.clone(), true), Field::new("item", items.data_type().clone(), true)];
    let schema = DFSchema::try_from(Schema::new(fields))?;
    let Expr::InList(test) = coerce(col("value").in_list(vec![col("item")], false), &schema)? else { return Ok(items) };
    let rows = items.len();
    Compiler::new(Arc::default()).compile(&test.list[0], &schema, Vec::new())?.run(vec![items], rows)
}

/// The members, if a function is a test of membership.
pub(crate) fn members_of(function: &ScalarUDF) -> Option<&ArrayRef> {
    function.inner().downcast_ref::<Membership>().map(|set| &set.members)
}

#[derive(Debug)]
struct Membership {
    name: String,
    signature: Signature,
    members: ArrayRef,
    /// Built on first use, since a scan tests keys and needs none.
    test: OnceLock<InListExpr>,
}

impl PartialEq for Membership {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && *self.members == *other.members
    }
}

impl Eq for Membership {}

impl Hash for Membership {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl ScalarUDFImpl for Membership {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Boolean)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let schema = Arc::new(Schema::new(vec![Field::new("value", self.members.data_type().clone(), true)]));
        let test = match self.test.get() {
            Some(test) => test,
            None => {
                let test = InListExpr::try_new_from_array(
                    Arc::new(Column::new("value", 0)),
                    self.members.clone(),
                    false,
                    &schema,
                )?;
                self.test.get_or_init(|| test)
            }
        };
        test.evaluate(&RecordBatch::try_new(schema, vec![call.args[0].to_array(call.number_rows)?])?)
    }
}
