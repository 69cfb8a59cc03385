//! Statements that the catalogue answers.

use ciss::Database;
use ciss_server::{Allowance, Outcome};

use super::{Description, Miss, Summary, Task, changed_result, finished};
use crate::catalog::{Catalog, Plan};
use crate::failure::{Result, State};
use crate::settings::Settings;
use crate::values::{Field, Type};

impl Task {
    pub(super) fn on_catalog(&self, database: &Database, allowance: &Allowance) -> Result<Outcome, Miss> {
        if allowance.bounded_only {
            return Err(Miss::NeedsWorker(None));
        }
        let Some(binding) = &self.binding else {
            let plan = Plan::new(&self.query.sql, &self.query.declared)?;
            return Ok(finished(Vec::new(), Description::exact(plan.parameters.clone(), plan.fields())));
        };
        let kinds: Vec<Type> = binding.arguments.iter().map(|argument| argument.kind).collect();
        let plan = Plan::new(&self.query.sql, &kinds)?;
        let zone = self.settings.zone();
        let values = binding.arguments.iter().map(|argument| argument.value(zone)).collect::<Result<Vec<_>>>()?;
        let session = database.resume(self.views.clone());
        let catalog = Catalog::new(session, Settings::clone(&self.settings), allowance.cancel.clone());
        let rows = plan.run(&catalog, &values)?;
        if rows.len() > allowance.max_rows {
            let reason = format!("the answer has more than {} rows; add a LIMIT", allowance.max_rows);
            return Err(State::TooLarge.because(reason).into());
        }
        let fields = plan.fields();
        if binding.fields.as_ref().is_some_and(|told| !have_same_types(told, &fields)) {
            return Err(changed_result().into());
        }
        let rows = self.writer(&fields, binding, allowance).write(rows)?;
        let summary = Summary { fields: Some(fields), assignments: catalog.into_assignments(), ..Summary::default() };
        Ok(finished(rows, summary))
    }
}

fn have_same_types(left: &[Field], right: &[Field]) -> bool {
    left.iter().map(|field| field.kind).eq(right.iter().map(|field| field.kind))
}
