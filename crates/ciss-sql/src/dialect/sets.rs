//! Membership of a long list of constants, as one function that holds them in an array.

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

use arrow::array::{Array, ArrayRef, RecordBatch, StringViewArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::{DFSchema, Result, ScalarValue, plan_datafusion_err};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ExprSchemable, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility, lit,
};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::{Column, InListExpr};

use super::casts;
use super::coercion::{common_timestamp, type_of};
use super::compatibility::{Meeting, check_meeting};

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
        (*self.kind.get_or_insert(NUMBERS) == NUMBERS).then_some(())?;
        write!(self.items, "{}:{sign}{digits}", sign.len() + digits.len()).ok()
    }

    /// `None` if the list has numbers.
    pub fn push_text(&mut self, text: &str) -> Option<()> {
        (*self.kind.get_or_insert(TEXTS) == TEXTS).then_some(())?;
        write!(self.items, "{}:{text}", text.len()).ok()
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
    let common = if kind == NUMBERS {
        check_meeting(Meeting::Equated, [(&value, &own), (&lit(1.0), &DataType::Float64)])?;
        type_for_numbers(&own, &items)
    } else if own.is_string() || own.is_null() {
        DataType::Utf8View
    } else {
        common_timestamp(std::slice::from_ref(&own)).unwrap_or(own)
    };
    let members = if common.is_temporal() {
        let read =
            |item: Option<&str>| item.map_or(ScalarValue::try_from(&common), |text| casts::moment(text, &common));
        ScalarValue::iter_to_array(items.iter().map(read).collect::<Result<Vec<_>>>()?)?
    } else {
        cast_with_options(&items, &common, &CastOptions { safe: false, ..CastOptions::default() })
            .map_err(|error| plan_datafusion_err!("an item of an IN list does not fit: {error}"))?
    };
    let mut content = DefaultHasher::new();
    list.hash(&mut content);
    let set = Membership {
        name: format!("in_list_{:x}", content.finish()),
        signature: Signature::exact(vec![common.clone()], Volatility::Immutable),
        members,
        test: OnceLock::new(),
    };
    Ok(ScalarUDF::new_from_impl(set).call(vec![value.cast_to(&common, schema)?]))
}

/// The type that holds both a value of type `own` and these numbers.
fn type_for_numbers(own: &DataType, numbers: &StringViewArray) -> DataType {
    let numbers = || numbers.iter().flatten();
    if own.is_floating() || numbers().any(|number| number.contains(['e', 'E'])) {
        return DataType::Float64;
    }
    let places = numbers().filter_map(|number| Some(number.split_once('.')?.1.len().min(38) as i8)).max();
    match (own, places) {
        (&DataType::Decimal128(_, scale), _) => DataType::Decimal128(38, scale.max(places.unwrap_or(0))),
        (_, None) if numbers().all(|number| number.parse::<i64>().is_ok()) => DataType::Int64,
        _ => DataType::Decimal128(38, places.unwrap_or(0)),
    }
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
