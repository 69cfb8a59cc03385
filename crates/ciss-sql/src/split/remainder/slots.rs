//! The columns of a node.
//!
//! A node keeps all that it has worked out, in *slots*. The columns of the plan that it stands for are some of those.

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Schema};
use ciss_exec::{Node, SortKey};
use datafusion::common::DFSchema;
use datafusion::logical_expr::Expr;

use crate::Result;
use crate::dialect::{Compiler, columns_of};
use crate::places::slot_name;

#[derive(Debug, Clone)]
pub(super) struct Slot {
    pub kind: DataType,
    pub may_be_estimate: bool,
}

impl Slot {
    pub fn exact(kind: &DataType) -> Self {
        Self { kind: kind.clone(), may_be_estimate: false }
    }
}

/// A node that stands for a plan.
pub(super) struct SlottedNode {
    pub node: Node,
    pub slots: Vec<Slot>,
    /// The slot of each of the plan's columns.
    pub columns: Vec<usize>,
    /// What the rows were last sorted by. A later step that goes by their order must be sure of it too.
    pub order: Vec<SortKey>,
}

impl SlottedNode {
    pub fn new(node: Node, slots: Vec<Slot>, columns: Vec<usize>) -> Self {
        Self { node, slots, columns, order: Vec::new() }
    }

    pub fn constant(batch: RecordBatch) -> Self {
        let slots: Vec<Slot> = batch.columns().iter().map(|column| Slot::exact(column.data_type())).collect();
        let columns = (0..slots.len()).collect();
        Self::new(Node::Values(batch), slots, columns)
    }

    /// Puts a step on top.
    pub fn wrap(&mut self, step: impl FnOnce(Box<Node>) -> Node) {
        let input = std::mem::replace(&mut self.node, Node::Union(Vec::new()));
        self.node = step(Box::new(input));
    }

    pub fn kind_of(&self, column: usize) -> &DataType {
        &self.slots[self.columns[column]].kind
    }

    pub fn then(mut self, step: impl FnOnce(Box<Node>) -> Node) -> Self {
        self.wrap(step);
        self
    }
}

pub(super) fn schema_of(slots: &[Slot]) -> Result<DFSchema> {
    let fields = slots.iter().enumerate().map(|(place, slot)| Field::new(slot_name(place), slot.kind.clone(), true));
    Ok(DFSchema::try_from(Schema::new(fields.collect::<Vec<_>>()))?)
}

/// The slots that an expression uses, in order of first use.
pub(super) fn places_in(expr: &Expr) -> Vec<usize> {
    columns_of(expr).into_iter().filter_map(|column| column.name.parse().ok()).collect()
}

/// The slots that expressions are compiled against.
pub(super) struct Scope<'a> {
    pub compiler: &'a Compiler,
    pub allows_estimates: bool,
    pub slots: &'a [Slot],
    pub schema: DFSchema,
}

impl Scope<'_> {
    pub fn may_be_estimate(&self, expr: &Expr) -> bool {
        places_in(expr).into_iter().any(|place| self.slots[place].may_be_estimate)
    }
}
