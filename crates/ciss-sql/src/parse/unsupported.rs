//! Clauses that the parser accepts and the binder would pass over in silence.
//!
//! Each node is taken apart in full, so that a clause which a later parser adds does not compile until it is judged.

use datafusion::sql::sqlparser::ast::{
    Cte, Function, FunctionArgumentClause, FunctionArguments, GroupByExpr, Join, OrderByExpr, Query, Select,
    SelectItem, TableAlias, TableFactor, WildcardAdditionalOptions,
};
use datafusion::sql::sqlparser::tokenizer::TokenWithSpan;

use crate::syntax::grammar::is_word;
use crate::{Result, SqlError};

/// Refuses the first of some clauses that is present.
fn refuse_any<const N: usize>(clauses: [(bool, &str); N]) -> Result<()> {
    match clauses.into_iter().find(|(is_present, _)| *is_present) {
        Some((_, name)) => Err(SqlError::unsupported(name)),
        None => Ok(()),
    }
}

const SAMPLE: &str = "TABLESAMPLE and SAMPLE; for a quick estimate, end the statement with ERROR WITHIN 1%";

/// The parser reads only some of the ways to write a sample, and takes POSITIONAL for an alias.
pub(super) fn check_tokens(tokens: &[TokenWithSpan]) -> Result<()> {
    let begins_sample = |at: usize| {
        is_word(tokens, at, "tablesample") || (is_word(tokens, at, "using") && is_word(tokens, at + 1, "sample"))
    };
    let begins_positional = |at: usize| is_word(tokens, at, "positional") && is_word(tokens, at + 1, "join");
    refuse_any([
        ((0..tokens.len()).any(begins_sample), SAMPLE),
        ((0..tokens.len()).any(begins_positional), "POSITIONAL JOIN"),
    ])
}

pub(super) fn check_query(query: &Query) -> Result<()> {
    let Query {
        with,
        body: _,
        order_by: _,
        limit_clause: _,
        fetch: _,
        locks,
        for_clause,
        settings,
        format_clause,
        pipe_operators,
    } = query;
    for Cte { alias, query: _, from, materialized: _, closing_paren_token: _ } in
        with.iter().flat_map(|with| &with.cte_tables)
    {
        refuse_any([(from.is_some(), "FROM after a WITH clause's brackets")])?;
        check_alias(Some(alias))?;
    }
    refuse_any([
        (!locks.is_empty(), "FOR UPDATE and FOR SHARE"),
        (for_clause.is_some(), "FOR XML, FOR JSON and FOR BROWSE"),
        (settings.is_some(), "SETTINGS"),
        (format_clause.is_some(), "FORMAT"),
        (!pipe_operators.is_empty(), "the pipe operator |>"),
    ])
}

pub(super) fn check_select(select: &Select) -> Result<()> {
    let Select {
        select_token: _,
        optimizer_hints: _,
        distinct: _,
        select_modifiers,
        top,
        top_before_distinct: _,
        projection,
        exclude,
        into: _,
        from,
        lateral_views,
        prewhere,
        selection: _,
        connect_by,
        group_by: GroupByExpr::All(modifiers) | GroupByExpr::Expressions(_, modifiers),
        cluster_by,
        distribute_by,
        sort_by,
        having: _,
        named_window: _,
        qualify: _,
        window_before_qualify: _,
        value_table_mode,
        flavor: _,
    } = select;
    for item in projection {
        if let SelectItem::Wildcard(options) | SelectItem::QualifiedWildcard(_, options) = item {
            check_wildcard(options)?;
        }
    }
    let is_global = |Join { relation: _, global, join_operator: _ }: &Join| *global;
    refuse_any([
        (select_modifiers.is_some(), "MySQL's modifiers of SELECT"),
        (top.is_some(), "TOP; write LIMIT"),
        (exclude.is_some(), "EXCLUDE other than straight after *"),
        (from.iter().flat_map(|table| &table.joins).any(is_global), "GLOBAL JOIN"),
        (!lateral_views.is_empty(), "LATERAL VIEW"),
        (prewhere.is_some(), "PREWHERE; write WHERE"),
        (!connect_by.is_empty(), "CONNECT BY and START WITH; write WITH RECURSIVE"),
        (!modifiers.is_empty(), "WITH ROLLUP, WITH CUBE and WITH TOTALS; write GROUP BY ROLLUP (…)"),
        (!(cluster_by.is_empty() && distribute_by.is_empty()), "CLUSTER BY and DISTRIBUTE BY"),
        (!sort_by.is_empty(), "SORT BY; write ORDER BY"),
        (value_table_mode.is_some(), "SELECT AS STRUCT and SELECT AS VALUE"),
    ])
}

fn check_wildcard(options: &WildcardAdditionalOptions) -> Result<()> {
    let WildcardAdditionalOptions {
        wildcard_token: _,
        opt_ilike,
        opt_exclude: _,
        opt_except: _,
        opt_replace: _,
        opt_rename,
        opt_alias,
    } = options;
    refuse_any([(opt_ilike.is_some() || opt_rename.is_some() || opt_alias.is_some(), "ILIKE, RENAME and AS after *")])
}

pub(super) fn check_table(table: &TableFactor) -> Result<()> {
    match table {
        TableFactor::Table {
            name: _,
            alias,
            args: _,
            with_hints,
            version,
            with_ordinality,
            partitions,
            json_path,
            sample,
            index_hints,
        } => {
            check_alias(alias.as_ref())?;
            refuse_any([
                (sample.is_some(), SAMPLE),
                (!(with_hints.is_empty() && index_hints.is_empty()), "hints on a table"),
                (version.is_some(), "earlier versions of a table"),
                (*with_ordinality, "WITH ORDINALITY"),
                (!partitions.is_empty(), "PARTITION after a table; write WHERE"),
                (json_path.is_some(), "a path into a table"),
            ])
        }
        TableFactor::Derived { lateral: _, subquery: _, alias, sample } => {
            check_alias(alias.as_ref())?;
            refuse_any([(sample.is_some(), SAMPLE)])
        }
        TableFactor::NestedJoin { table_with_joins, alias } => {
            check_alias(alias.as_ref())?;
            refuse_any([(table_with_joins.joins.iter().any(|join| join.global), "GLOBAL JOIN")])
        }
        TableFactor::Pivot { .. } | TableFactor::Unpivot { .. } => {
            refuse_any([(true, "UNPIVOT, and this form of PIVOT")])
        }
        _ => refuse_any([(true, "table functions; SQL reads loaded tables only")]),
    }
}

fn check_alias(alias: Option<&TableAlias>) -> Result<()> {
    let Some(TableAlias { explicit: _, name: _, columns, at }) = alias else { return Ok(()) };
    refuse_any([
        (columns.iter().any(|column| column.data_type.is_some()), "types in a table's alias; write CAST"),
        (at.is_some(), "AT after a table's alias"),
    ])
}

pub(super) fn check_sort(sort: &OrderByExpr) -> Result<()> {
    let OrderByExpr { expr: _, options: _, with_fill } = sort;
    refuse_any([(with_fill.is_some(), "WITH FILL")])
}

/// The clauses that only some functions take are checked once their names are known.
pub(super) fn check_function(function: &Function) -> Result<()> {
    let Function { name: _, uses_odbc_syntax: _, parameters, args, within_group, filter: _, null_treatment: _, over } =
        function;
    let clauses = if let FunctionArguments::List(list) = args { &list.clauses[..] } else { &[] };
    let is_sorted = clauses.iter().any(|clause| matches!(clause, FunctionArgumentClause::OrderBy(_)));
    within_group.iter().try_for_each(check_sort)?;
    refuse_any([
        (!matches!(parameters, FunctionArguments::None), "a second list of arguments"),
        (is_sorted && over.is_some(), "ORDER BY among the arguments of a window function; put it in OVER (…)"),
    ])
}
