//! Walking a syntax tree.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    self, Expr, GroupByExpr, Ident, ObjectName, OrderBy, OrderByExpr, Query, Select, SelectItem, Statement,
    TableFactor, ValueWithSpan, VisitorMut,
};

type AnyVisitor<'a> = &'a mut dyn VisitorMut<Break = ()>;

/// Stands in for sqlparser's trait of this name, which compiles the whole walk again for each visitor.
pub trait VisitMut {
    /// Walks the node with a visitor of any type.
    fn walk(&mut self, visitor: AnyVisitor<'_>) -> ControlFlow<()>;

    /// Walks the node, until the visitor breaks off.
    fn visit<V: VisitorMut>(&mut self, visitor: &mut V) -> ControlFlow<V::Break> {
        let mut keeping = Keeping { visitor, reason: None };
        let _ = self.walk(&mut keeping);
        keeping.reason.map_or(ControlFlow::Continue(()), ControlFlow::Break)
    }
}

macro_rules! nodes {
    ($($node:ty),*) => {
        $(impl VisitMut for $node {
            #[inline(never)]
            fn walk(&mut self, visitor: AnyVisitor<'_>) -> ControlFlow<()> {
                ast::VisitMut::visit(self, &mut Erased(visitor))
            }
        })*
    };
}

nodes!(Statement, Query, Select, SelectItem, GroupByExpr, OrderBy, OrderByExpr, Expr);

impl<T: VisitMut> VisitMut for Vec<T> {
    fn walk(&mut self, visitor: AnyVisitor<'_>) -> ControlFlow<()> {
        self.iter_mut().try_for_each(|node| node.walk(visitor))
    }
}

impl<T: VisitMut> VisitMut for Option<T> {
    fn walk(&mut self, visitor: AnyVisitor<'_>) -> ControlFlow<()> {
        self.iter_mut().try_for_each(|node| node.walk(visitor))
    }
}

impl<T: VisitMut> VisitMut for Box<T> {
    fn walk(&mut self, visitor: AnyVisitor<'_>) -> ControlFlow<()> {
        (**self).walk(visitor)
    }
}

struct Erased<'a>(AnyVisitor<'a>);

/// Keeps a visitor's reason for breaking off.
struct Keeping<'a, V: VisitorMut> {
    visitor: &'a mut V,
    reason: Option<V::Break>,
}

macro_rules! hooks {
    ($($node:ty: $($hook:ident),+;)*) => {
        impl VisitorMut for Erased<'_> {
            type Break = ();
            $($(fn $hook(&mut self, node: &mut $node) -> ControlFlow<()> {
                self.0.$hook(node)
            })+)*
        }

        impl<V: VisitorMut> VisitorMut for Keeping<'_, V> {
            type Break = ();
            $($(fn $hook(&mut self, node: &mut $node) -> ControlFlow<()> {
                self.visitor.$hook(node).map_break(|reason| self.reason = Some(reason))
            })+)*
        }
    };
}

hooks! {
    Query: pre_visit_query, post_visit_query;
    Select: pre_visit_select, post_visit_select;
    ObjectName: pre_visit_relation, post_visit_relation;
    TableFactor: pre_visit_table_factor, post_visit_table_factor;
    OrderBy: pre_visit_order_by, post_visit_order_by;
    Expr: pre_visit_expr, post_visit_expr;
    ValueWithSpan: pre_visit_value, post_visit_value;
    Ident: pre_visit_ident, post_visit_ident;
}
