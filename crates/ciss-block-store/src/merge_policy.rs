//! When segments are merged without being asked.

use crate::SegmentRef;

/// A head is merged into the one before it once it reaches this fraction of its size.
const HEAD_RATIO: u64 = 8;
/// Bodies are merged when this many are about the same size.
const BODY_FAN_IN: usize = 8;
/// Larger bodies gain too little from merging to make an append wait for it.
const MAX_MERGED_BODY_ROWS: u64 = 1 << 24;

/// The segments that should become one next, or nothing.
///
/// Every sampled query visits every head, so heads are kept few: each is over eight times all later ones together.
/// Few queries reach the bodies, so these are merged only by the handful, and only if `bodies` allows.
pub fn segments_to_merge(segments: &[SegmentRef], bodies: bool) -> Vec<usize> {
    let mut heads: Vec<usize> = (0..segments.len()).filter(|&index| segments[index].head).collect();
    let mut later_rows: u64 = heads.iter().map(|&index| segments[index].rows).sum();
    for place in 0..heads.len() {
        let rows = segments[heads[place]].rows;
        later_rows -= rows;
        if later_rows > 0 && rows <= HEAD_RATIO * later_rows {
            return heads.split_off(place);
        }
    }
    if !bodies {
        return Vec::new();
    }
    let tier = |segment: &SegmentRef| segment.rows.max(1).ilog(BODY_FAN_IN as u64);
    // The bodies that a keeper serves were cut apart on purpose.
    let is_lone_body = |segment: &SegmentRef| !segment.head && segment.rows > 0 && segment.keeper.is_none();
    let in_tier = |wanted| {
        (0..segments.len()).filter(|&at| is_lone_body(&segments[at]) && tier(&segments[at]) == wanted).collect()
    };
    (0..MAX_MERGED_BODY_ROWS.ilog(BODY_FAN_IN as u64))
        .map(in_tier)
        .find(|alike: &Vec<usize>| alike.len() >= BODY_FAN_IN)
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thousand_appends_leave_few_heads_and_rewrite_little() {
        let head = |rows| SegmentRef { rows, head: true, ..SegmentRef::default() };
        let (mut segments, mut rewritten) = (Vec::new(), 0);
        for _ in 0..1000 {
            segments.push(head(1));
            if let Some(&first) = segments_to_merge(&segments, true).first() {
                let rows = segments.drain(first..).map(|segment| segment.rows).sum();
                segments.push(head(rows));
                rewritten += rows;
            }
            assert!(segments.len() <= 4);
        }
        assert!(rewritten < 20_000, "{rewritten}");
    }
}
