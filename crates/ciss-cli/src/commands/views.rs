//! `ciss view`.

use std::io::Write;

use ciss_show::printable;
use clap::Args;

use super::{Place, ReportFormat};
use crate::Outcome;

#[derive(Args)]
pub struct View {
    #[command(flatten)]
    place: Place,
    /// The view; without it, all are listed
    name: Option<String>,
    /// The query to save, in the place of any that the view had; without it, the view's is shown
    #[arg(allow_hyphen_values = true)]
    sql: Option<String>,
    /// Remove the view
    #[arg(long, alias = "delete", requires = "name", conflicts_with = "sql")]
    drop: bool,
    /// How views are printed
    #[arg(long, default_value = "table")]
    format: ReportFormat,
}

impl View {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let database = self.place.open()?;
        let Some(name) = &self.name else {
            return self.format.print(out, &database.views()?, |views| match &views[..] {
                [] => "There are no views.\n".to_owned(),
                views => {
                    views.iter().map(|view| format!("{}: {}\n", printable(&view.name), printable(&view.sql))).collect()
                }
            });
        };
        if let Some(sql) = &self.sql {
            database.save_view(name, sql)?;
        }
        let view = database.view(name)?;
        if self.drop {
            database.drop_view(name)?;
        }
        self.format.print(out, &view, |view| match (self.drop, &self.sql) {
            (true, _) => format!("Dropped view {}\n", printable(name)),
            (_, Some(_)) => format!("Saved view {}\n", printable(name)),
            _ => format!("{}\n", view.sql),
        })
    }
}
