//! Where a request's columns come from.

/// A column of the scanned table or of a dimension.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Field {
    /// The join that supplies it, if any.
    pub join: Option<usize>,
    /// Its place in its table.
    pub column: usize,
}

/// A left join to a dimension on its unique key. Rows without a partner see NULL in all its columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Join {
    /// The field that holds the foreign key.
    pub field: usize,
    /// The dimension's key column.
    pub key_column: usize,
}
