//! Statements that the engine answers.

use std::time::Duration;

use ciss::arrow::datatypes::DataType;
use ciss::{Answer, Database, Parameters, PrepareOptions, QueryOptions, Stop, Tolerance};
use ciss_server::{Allowance, Outcome};

use super::arguments::engine_type;
use super::{Binding, Description, Miss, ResultColumn, Summary, Task, changed_result, pack};
use crate::failure::Result;
use crate::values::{Base, ColumnReader, Field, Type, field_for, type_for};

impl Task {
    pub(super) fn describe(&self, database: &Database, allowance: &Allowance) -> Result<Description, Miss> {
        let declared = &self.query.declared;
        let session = self.session.clone().unwrap_or_else(|| database.resume(self.views.clone()));
        let types = declared.iter().copied().map(engine_type).collect();
        let prepared =
            session.prepare_with(&self.query.sql, &PrepareOptions { types, bounded_only: allowance.bounded_only })?;
        let needed = prepared.parameters();
        let parameter = |place: usize| match (declared.get(place), needed.get(place)) {
            (Some(&kind), _) if kind != Type::UNKNOWN => kind,
            (_, needed) => needed.map_or(Base::Text.into(), |needed| type_for(&needed.kind)),
        };
        let parameters = (0..declared.len().max(needed.len())).map(parameter).collect();
        let column = |column: &ciss::ResultField| {
            let field = field_for(&column.name, &column.kind);
            // The digits of a decimal can depend on a parameter's value.
            let digits = if needed.is_empty() { field.digits } else { None };
            ResultColumn { field: Field { digits, ..field }, is_estimable: column.estimable }
        };
        let columns = prepared.columns().iter().map(column).collect();
        let _ = self.query.prepared.set(prepared);
        Ok(Description { parameters, columns })
    }

    /// `time_limit` is set to the one in force, which the SQL may give.
    pub(super) fn answer(
        &self,
        database: &Database,
        binding: &Binding,
        allowance: &Allowance,
        time_limit: &mut Option<Duration>,
    ) -> Result<Outcome, Miss> {
        let options = allowance.apply_to(self.settings.accuracy.options());
        let zone = self.settings.zone();
        let values = binding.arguments.iter().map(|argument| argument.for_engine(zone)).collect::<Result<Vec<_>>>()?;
        // By name, since a client may declare more parameters than it uses.
        let values = if values.is_empty() { Parameters::NONE } else { Parameters::List(values).by_name() };
        let mut views = None;
        let rounds = match self.query.prepared.get() {
            Some(prepared) => prepared.rounds_with(&values, &options)?,
            None => {
                // On a copy, since an attempt may be given up and made again.
                let session = database.resume(self.views.clone());
                let rounds = session.rounds(&self.query.sql, &values, &options)?;
                views = Some(session.state()).filter(|state| *state != self.views);
                rounds
            }
        };
        let QueryOptions { tolerance, time_limit: own_limit, .. } = *rounds.options();
        *time_limit = own_limit;
        let mut answer = rounds.finish()?;
        let was_cancelled = answer.stop == Some(Stop::Cancelled);
        if was_cancelled {
            // A client gets this only if its time runs out before a later attempt does better.
            answer.stop = Some(Stop::TimeLimit);
        }
        let (fields, rows) = self.rows_of(&mut answer, binding, allowance)?;
        let mut warnings = answer.warnings();
        warnings.extend(self.zone_warning(database, &answer));
        let summary = Summary {
            fields: binding.fields.is_none().then_some(fields),
            notice: notice_of(&answer, tolerance),
            warnings,
            assignments: Vec::new(),
            views,
            versions: answer.tables.into_iter().map(|table| (table.name, table.version)).collect(),
        };
        Ok(Outcome::Answer { bytes: pack(rows, &Ok(summary)), rows_read: answer.rows_read, was_cancelled })
    }

    /// Postgres would read times by the session's clocks, where the engine reads them by their column's.
    fn zone_warning(&self, database: &Database, answer: &Answer) -> Option<String> {
        let chosen = self.settings.zone_unless_utc()?;
        let schemas = answer.tables.iter().filter_map(|table| database.table_schema(&table.name).ok());
        let fields: Vec<_> = schemas.flat_map(|schema| schema.fields().to_vec()).collect();
        fields.iter().find_map(|field| match field.data_type() {
            DataType::Timestamp(_, Some(zone)) if **zone != *chosen => Some(format!(
                "TimeZone only sets how times are written: dates and times beside column {:?} are those of {zone}; \
                 for others, write AT TIME ZONE '{chosen}'",
                field.name()
            )),
            _ => None,
        })
    }

    fn rows_of(&self, answer: &mut Answer, binding: &Binding, allowance: &Allowance) -> Result<(Vec<Field>, Vec<u8>)> {
        // The columns must not depend on the tolerance, since clients keep what they were told of them.
        answer.estimates_allowed = self.settings.shows_bounds();
        let batch = answer.to_arrow()?;
        let own = batch.schema_ref().fields();
        let fields = match &binding.fields {
            None => own.iter().map(|field| field_for(field.name(), field.data_type())).collect(),
            Some(told)
                if told.len() == own.len()
                    && told.iter().zip(own).all(|(told, own)| fits(own.data_type(), told.kind)) =>
            {
                told.clone()
            }
            Some(_) => return Err(changed_result()),
        };
        let readers = batch.columns().iter().zip(&fields).map(|(array, field)| ColumnReader::new(array, field.kind));
        let readers = readers.collect::<Result<Vec<_>>>()?;
        let rows = (0..batch.num_rows()).map(|row| readers.iter().map(move |reader| reader.value(row)));
        let rows = self.writer(&fields, binding, allowance).write(rows)?;
        Ok((fields, rows))
    }
}

/// Whether a column can be sent as the type that it was described with. A parameter's value may have made it narrower.
fn fits(own: &DataType, told: Type) -> bool {
    let (Type::Plain(base), Type::Plain(told)) = (type_for(own), told) else {
        return own.is_null() || type_for(own) == told;
    };
    let is_widened = base.is_number() && told.is_number() && base < told || base.is_integer() && told.is_integer();
    own.is_null() || base == told || is_widened || (base, told) == (Base::Date, Base::Timestamp)
}

fn notice_of(answer: &Answer, tolerance: Option<Tolerance>) -> Option<String> {
    let within = match (&answer.stop, tolerance) {
        (Some(Stop::Exact), _) => return None,
        (Some(Stop::Tolerance), Some(tolerance)) => format!(" within {tolerance}"),
        _ => String::new(),
    };
    let Answer { confidence, rows_read, rows_total, .. } = answer;
    Some(format!("estimated{within} at {confidence} confidence, from {rows_read} of {rows_total} rows"))
}
