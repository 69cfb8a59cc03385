//! What a statement takes and gives, as far as that is known without running it.

use arrow::datatypes::DataType;
use ciss_sql::{SqlError, Statement};

use crate::types::{portable, sql_type};

/// A parameter of a statement.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name, in lower case and without the `$`. That of `?` or `$1` is its number.
    pub name: String,
    /// The type that was declared for it, or else the one that its place needs. That is text where any would do.
    pub kind: DataType,
}

/// A column of a result, a table or a view.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ResultField {
    /// Its name.
    pub name: String,
    /// Its type, as in [`crate::Answer::to_arrow`]. The digits of a decimal can depend on a parameter's value.
    pub kind: DataType,
    /// Whether it is a sum, count or average, or is made of them.
    pub estimable: bool,
}

impl ResultField {
    pub(crate) fn all_of(statement: &Statement) -> Result<Vec<Self>, SqlError> {
        let typed = statement.columns.iter().zip(statement.column_types()?);
        let fields = typed.map(|(column, kind)| Self {
            name: column.name.clone(),
            kind: portable(&kind),
            estimable: column.estimable,
        });
        Ok(fields.collect())
    }

    /// Its type as CAST spells it, such as `DECIMAL(18,2)`.
    pub fn sql_type(&self) -> String {
        sql_type(&self.kind)
    }
}
