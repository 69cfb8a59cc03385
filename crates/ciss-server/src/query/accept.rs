//! Which form of an answer a client wants.

use hyper::{HeaderMap, header};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Media {
    Json,
    Events,
    Csv,
    Arrow,
}

impl Media {
    pub fn name(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Events => "text/event-stream",
            Self::Csv => "text/csv",
            Self::Arrow => "application/vnd.apache.arrow.stream",
        }
    }

    /// The one that `Accept` rates highest, or else JSON. Among equals, events win, and then the first.
    pub fn accepted_in(headers: &HeaderMap) -> Self {
        let ranges = headers.get_all(header::ACCEPT).iter().filter_map(|value| value.to_str().ok());
        let rated = ranges.flat_map(|list| list.split(',')).filter_map(Self::rated).filter(|&(_, rating)| rating > 0.0);
        let rank = |(media, rating): (Self, f32)| (rating, media == Self::Events);
        let best = rated.reduce(|best, next| if rank(next) > rank(best) { next } else { best });
        best.map_or(Self::Json, |(media, _)| media)
    }

    fn rated(range: &str) -> Option<(Self, f32)> {
        let mut parts = range.split(';').map(str::trim);
        let name = parts.next()?;
        let all = [Self::Json, Self::Events, Self::Csv, Self::Arrow];
        let media = all.into_iter().find(|media| media.name().eq_ignore_ascii_case(name))?;
        Some((media, parts.find_map(|part| part.strip_prefix("q=")?.parse().ok()).unwrap_or(1.0)))
    }
}
