//! What all requests share.

use std::sync::Arc;

use axum::extract::State;
use ciss::Database;
use tokio::sync::Semaphore;

use crate::Config;
use crate::lanes::Lanes;
use crate::metrics::Metrics;
use crate::workers::Workers;

pub(crate) const MAX_UPLOADS: usize = 8;

pub(crate) struct Service {
    pub database: Database,
    pub config: Config,
    pub metrics: Metrics,
    pub lanes: Lanes,
    pub workers: Option<Workers>,
    pub uploads: Arc<Semaphore>,
}

pub(crate) type Shared = State<Arc<Service>>;

impl Service {
    pub fn new(database: Database, config: Config) -> Self {
        Self {
            lanes: Lanes::new(database.settings().threads, config.limits.queries),
            uploads: Arc::new(Semaphore::new(MAX_UPLOADS)),
            metrics: Metrics::new(),
            workers: config.worker.clone().map(|command| Workers::new(command, database.settings())),
            database,
            config,
        }
    }
}
