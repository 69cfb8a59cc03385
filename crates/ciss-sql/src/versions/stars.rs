//! What a SELECT's stars stand for, and how `_version` is kept out of them.

use datafusion::sql::sqlparser::ast::{
    ExcludeSelectItem, Ident, ObjectName, SelectItem, SelectItemQualifiedWildcardKind, WildcardAdditionalOptions,
};

use crate::syntax::at::VERSION_COLUMN;
use crate::{Result, SqlError};

/// Turns `*` into a star for each table, since the binder cannot exclude a name that several of them have.
pub(super) fn write_out_stars(items: &mut Vec<SelectItem>, aliases: &[Ident], has_using: bool) -> Result<()> {
    while let Some(place) = items.iter().position(|item| matches!(item, SelectItem::Wildcard(_))) {
        let has_options = matches!(&items[place], SelectItem::Wildcard(options)
            if options.opt_exclude.is_some() || options.opt_replace.is_some());
        if has_using || has_options {
            let reason = "where several tables give their _version, write a star for each: a.*, b.*";
            return Err(SqlError::Invalid(reason.into()));
        }
        let star = |alias: &Ident| {
            let table = SelectItemQualifiedWildcardKind::ObjectName(ObjectName::from(alias.clone()));
            SelectItem::QualifiedWildcard(table, WildcardAdditionalOptions::default())
        };
        items.splice(place..=place, aliases.iter().map(star));
    }
    Ok(())
}

pub(super) fn leave_out_version(item: &mut SelectItem, showing: &[Ident]) {
    let shows = |table: &ObjectName| {
        showing
            .iter()
            .any(|alias| table.0.last().and_then(|name| name.as_ident()).is_some_and(|name| name.value == alias.value))
    };
    let options = match item {
        SelectItem::Wildcard(options) if !showing.is_empty() => options,
        SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), options) if shows(table) => {
            options
        }
        _ => return,
    };
    let mut names = match options.opt_exclude.take() {
        Some(ExcludeSelectItem::Single(name)) => vec![name],
        Some(ExcludeSelectItem::Multiple(names)) => names,
        None => Vec::new(),
    };
    let version = ObjectName::from(Ident::new(VERSION_COLUMN));
    names.retain(|name| *name != version);
    names.push(version);
    options.opt_exclude = Some(ExcludeSelectItem::Multiple(names));
}
