//! Tables that belong to one handle, and are never written to the database.

use std::path::Path;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema, SchemaRef};
use arrow::error::ArrowError;
use ciss_block_store::{MemoryStorage, Store};
use ciss_ingest::{Input, ReadOptions, Report};
use ciss_sql::{FedBatches, Feed, Found};

use crate::columns::column_of;
use crate::load::table_name;
use crate::{Database, Error, LoadMode, LoadOptions, Receipt, Result};

impl Database {
    /// Copies Arrow batches into a table in memory, which the queries of this handle and its clones can name.
    ///
    /// It has a sample as a loaded table does, but no history. It hides any table or view of its name, and takes the
    /// place of one that was registered so. The mode of `options` is not used.
    ///
    /// ```
    /// # use ciss_synth::{Ledger, Shape};
    /// # let ledger = Ledger { rows: 1000, seed: 1, shape: Shape::LogNormal };
    /// let database = ciss::Database::open(":memory:")?;
    /// database.register("ledger", Ledger::schema(), ledger.batches().map(Ok), &Default::default())?;
    /// assert_eq!(database.query("SELECT SUM(amount) FROM ledger", &Default::default())?.rows_total, 1000);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn register(
        &self,
        name: &str,
        schema: SchemaRef,
        batches: impl IntoIterator<Item = Result<RecordBatch, ArrowError>>,
        options: &LoadOptions,
    ) -> Result<Receipt> {
        let memory = Self::in_storage(Arc::new(MemoryStorage::default()), self.settings().clone());
        let receipt = memory.load(name, schema, batches, &LoadOptions { mode: LoadMode::Create, ..options.clone() })?;
        if !options.dry_run {
            self.0.registered.insert(name, Found::Table(memory.snapshot(name)?));
        }
        Ok(receipt)
    }

    /// Lets queries name some files as a table, without loading them. The name and the columns are those that
    /// [`Self::load_files`] would give.
    ///
    /// Each query reads the columns that it uses from the files, and is exact. It fails if a file has changed.
    pub fn register_files(
        &self,
        name: Option<&str>,
        paths: &[impl AsRef<Path>],
        options: &ReadOptions,
    ) -> Result<Report> {
        let paths: Vec<_> = paths.iter().map(|path| path.as_ref().to_owned()).collect();
        let name = table_name(name, &paths)?;
        Store::check_name(&name, "table")?;
        let options = ReadOptions { skips_fingerprints: true, ..options.clone() };
        let input = Input::open_on(self.0.store.pool(), &paths, &options)?;
        let report = input.report().clone();
        let field = |format| column_of(format).map(|own| Field::new(&own.name, own.kind.arrow(), true));
        let schema = Arc::new(Schema::new(report.columns.iter().map(field).collect::<Result<Vec<_>>>()?));
        self.0.registered.insert(&name, Found::Feed(Arc::new(Files { input, schema })));
        Ok(report)
    }

    /// Forgets a table that was registered. Its memory is freed once no query uses it.
    pub fn unregister(&self, name: &str) -> Result<()> {
        self.0.registered.remove(name).map(drop).ok_or_else(|| Error::NoTable(name.to_owned()))
    }
}

struct Files {
    input: Input,
    schema: SchemaRef,
}

impl std::fmt::Debug for Files {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.input.report().files.iter().map(|file| &file.path)).finish()
    }
}

impl Feed for Files {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> u64 {
        self.input.report().rows
    }

    fn read(&self, columns: &[usize]) -> FedBatches {
        let mut rows = 0;
        Box::new(self.input.batches_of(columns).map(move |batch| {
            let batch = batch.map_err(|error| error.to_string())?;
            let place = |row: usize| format!("data row {}", rows + row + 1);
            ciss_ingest::refuse_infinite_dates(&batch, place).map_err(|error| error.to_string())?;
            rows += batch.num_rows();
            Ok(batch)
        }))
    }
}
