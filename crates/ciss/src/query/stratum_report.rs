//! One stratum's line in an explanation.

use serde::Serialize;

use crate::StratumInfo;

/// One stratum's part in an answer. The posterior is that of the first estimated sum, over all groups.
#[derive(Debug, Clone, Copy, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct StratumReport {
    /// The stratum.
    #[serde(flatten)]
    pub stratum: StratumInfo,
    /// Whether stored statistics answered for it.
    pub settled: bool,
    /// The share of its rows that the layers read stand for.
    pub rate: f64,
    /// The posterior share of its measure that passes the filter, unless nothing of it is estimated.
    pub hit_rate: Option<f64>,
    /// The standard deviation of a model's belief in the hit rate. The certified method has none.
    pub hit_rate_deviation: Option<f64>,
    /// The predicted variance of its estimate.
    pub variance: Option<f64>,
    /// The blocks whose column data was touched.
    pub blocks_read: u64,
    /// The blocks that their statistics answered for.
    pub blocks_skipped: u64,
}

impl StratumReport {
    /// The report of a stratum that nothing has been read of.
    pub(super) fn blank(stratum: StratumInfo) -> Self {
        Self {
            stratum,
            settled: false,
            rate: 0.0,
            hit_rate: None,
            hit_rate_deviation: None,
            variance: None,
            blocks_read: 0,
            blocks_skipped: 0,
        }
    }
}
