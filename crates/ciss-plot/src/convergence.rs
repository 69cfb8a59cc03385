//! The convergence plot: an estimate and its bounds against how much has been read.

use std::ops::{Range, RangeInclusive};

use plotters::prelude::*;

use crate::canvas::{Area, BLUE, Chart, GRID, PlotError, VERMILION, font, frame};
use crate::error_axis::ErrorAxis;
use crate::numbers::short_number;

/// A run of a million steps is drawn with about this many.
const MAX_POINTS: f64 = 240.0;
/// Up to this many steps are marked one by one.
const FEW_STEPS: usize = 16;
/// The height of the strip under the plot that names its lines.
const LEGEND_PIXELS: u32 = 22;
/// Values past this are left out, with infinities and NaN, since an axis around them would overflow.
const LARGEST: f64 = 1e300;

/// The answer at one moment of a run. Bounds may be infinite.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Step {
    /// The blocks (or rows) read so far.
    pub read: u64,
    /// The estimate.
    pub estimate: f64,
    /// Its lower bound.
    pub low: f64,
    /// Its upper bound.
    pub high: f64,
}

/// A convergence plot.
#[derive(Debug, Clone)]
pub struct Convergence {
    /// Any text. It is cut to one line.
    pub title: String,
    /// The run, in order.
    pub steps: Vec<Step>,
    /// The true value, where it is known.
    pub truth: Option<f64>,
    /// What [`Step::read`] counts.
    pub x_label: &'static str,
    /// The sizes of error to show, so that several plots can share a scale. By default they are those of the run.
    pub errors: Option<RangeInclusive<f64>>,
    /// The amounts read to show, on a logarithmic axis. By default the axis is linear, from 0 to the last step.
    pub span: Option<Range<u64>>,
    /// Whether to name the lines.
    pub legend: bool,
}

impl Convergence {
    /// A plot against blocks read, without a true value.
    pub fn new(title: impl Into<String>, steps: Vec<Step>) -> Self {
        Self { title: title.into(), steps, truth: None, x_label: "blocks read", errors: None, span: None, legend: true }
    }

    /// The steps that can be told apart on a logarithmic axis, the first and the last among them.
    fn visible_steps(&self) -> Vec<Step> {
        let mut steps: Vec<_> = self.steps.iter().filter(|step| step.estimate.abs() < LARGEST).copied().collect();
        let Some(last) = steps.pop() else { return steps };
        let ratio = position(&last).powf(1.0 / MAX_POINTS);
        steps.dedup_by(|step, kept| position(step) < position(kept) * ratio);
        steps.push(last);
        steps
    }

    /// The vertical axis, around the true value or else the last estimate.
    fn error_axis(&self, steps: &[Step]) -> ErrorAxis {
        let last = steps.last().map_or(0.0, |step| step.estimate);
        let centre = self.truth.filter(|truth| truth.abs() < LARGEST).unwrap_or(last);
        let is_usable = |size: &f64| (1.0 / LARGEST..LARGEST).contains(size);
        let errors = self.errors.clone().filter(|errors| is_usable(errors.start())).unwrap_or_else(|| {
            let mut margins = steps.iter().map(|step| (step.high - step.low) / 2.0).filter(is_usable);
            let finest = margins.next_back().unwrap_or(centre.abs().max(1.0) / 100.0);
            let ends = steps.iter().flat_map(|step| [step.low, step.high]).map(|end| (end - centre).abs());
            finest.max((last - centre).abs() / 1e3)..=ends.filter(is_usable).fold(finest, f64::max)
        });
        ErrorAxis::new(centre, errors)
    }

    /// Where an amount read lies on the horizontal axis.
    fn place(&self, read: u64) -> f64 {
        self.span.as_ref().map_or(read as f64, |span| (read.max(span.start).max(1) as f64).log10())
    }

    /// That axis, and how many labels it takes for all to be whole numbers.
    fn across(&self, steps: &[Step]) -> (Range<f64>, usize) {
        let (start, end) = match &self.span {
            Some(span) => (self.place(span.start).floor(), self.place(span.end)),
            None => (0.0, steps.last().map_or(0.0, |last| last.read as f64)),
        };
        let length = (end - start).max(1.0);
        (start..start + 1.04 * length, (length as usize + 1).min(8))
    }
}

fn position(step: &Step) -> f64 {
    step.read.max(1) as f64
}

/// A line pressed into the view, with a corner wherever it crosses an edge so that its slope stays true.
fn clipped(points: &[(f64, f64)], view: &Range<f64>) -> Vec<(f64, f64)> {
    let inside = |(x, y): (f64, f64)| (x, y.max(view.start).min(view.end));
    let mut line: Vec<_> = points.first().copied().map(inside).into_iter().collect();
    for (&(x0, y0), &(x1, y1)) in points.iter().zip(points.iter().skip(1)) {
        let edges = if y0 < y1 { [view.start, view.end] } else { [view.end, view.start] };
        let crossed = edges.into_iter().filter(|&edge| y0.min(y1) < edge && edge < y0.max(y1));
        line.extend(crossed.map(|edge| (x0 + (x1 - x0) * ((edge - y0) / (y1 - y0)), edge)));
        line.push(inside((x1, y1)));
    }
    line
}

fn shade() -> ShapeStyle {
    BLUE.mix(0.22).filled()
}

fn draw_legend(strip: &Area<'_>, left: i32, has_truth: bool) -> Result<(), PlotError> {
    let keys = [("interval", shade(), 5), ("estimate", BLUE.filled(), 1), ("true value", VERMILION.filled(), 1)];
    for (x, (name, style, half_height)) in (left..).step_by(92).zip(&keys[..2 + usize::from(has_truth)]) {
        strip.draw(&Rectangle::new([(x, 8 - half_height), (x + 18, 8 + half_height)], *style))?;
        strip.draw(&Text::new(*name, (x + 23, 3), font(14)))?;
    }
    Ok(())
}

impl Chart for Convergence {
    fn draw(&self, area: &Area<'_>) -> Result<(), PlotError> {
        let steps = self.visible_steps();
        let (across, labels) = self.across(&steps);
        let axis = self.error_axis(&steps);
        let view = axis.view();
        let (area, strip) = area.split_vertically(area.dim_in_pixel().1.saturating_sub(LEGEND_PIXELS));
        let left = 16 + 7 * axis.label(0.0).len().max(6) as u32;
        let mut chart = frame(&area, &self.title, left).build_cartesian_2d(across.clone(), view.clone())?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .label_style(font(14))
            .x_labels(labels)
            .y_labels(axis.label_count())
            .x_desc(self.x_label)
            .x_label_formatter(&|&x| short_number(if self.span.is_some() { 10_f64.powf(x) } else { x }))
            .y_label_formatter(&|&y| axis.label(y))
            .draw()?;

        let height = |value: f64| axis.place(value).clamp(2.0 * view.start, 2.0 * view.end);
        let line = |value: fn(&Step) -> f64| {
            clipped(&steps.iter().map(|step| (self.place(step.read), height(value(step)))).collect::<Vec<_>>(), &view)
        };
        // `min` and `max` also turn a NaN bound into no bound.
        let highs = line(|step| step.high.min(LARGEST));
        let band = highs.into_iter().chain(line(|step| step.low.max(-LARGEST)).into_iter().rev());
        chart.draw_series([Polygon::new(band.collect::<Vec<_>>(), shade())])?;
        if self.truth.is_some() {
            let ends = [(across.start, 0.0), (across.end, 0.0)];
            chart.draw_series(DashedLineSeries::new(ends, 7, 5, VERMILION.stroke_width(2)))?;
        }
        let estimates = line(|step| step.estimate);
        // Where the estimate is out of view, the line breaks instead of running along the edge.
        let is_outside = |y: f64| y <= view.start || y >= view.end;
        let pieces = estimates.chunk_by(|a, b| !(a.1 == b.1 && is_outside(a.1))).filter(|piece| piece.len() > 1);
        chart.draw_series(pieces.map(|piece| PathElement::new(piece, BLUE.stroke_width(2))))?;
        // With few rounds, the lines between them are only a guide, so each is marked.
        let marked = if steps.len() <= FEW_STEPS { &steps[..] } else { &steps[steps.len() - 1..] };
        for step in marked.iter().filter(|step| view.contains(&height(step.estimate))) {
            let x = self.place(step.read);
            let bar = [(x, height(step.low).max(view.start)), (x, height(step.high).min(view.end))];
            chart.draw_series([PathElement::new(bar, BLUE)])?;
            chart.draw_series([Circle::new((x, height(step.estimate)), 4, BLUE.filled())])?;
        }
        if self.legend { draw_legend(&strip, 50, self.truth.is_some()) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn narrowing(steps: u64) -> Vec<Step> {
        let step = |read| {
            let reach = 1e8 / (read as f64).sqrt();
            Step { read, estimate: 1e9, low: 1e9 - reach, high: 1e9 + reach }
        };
        (1..=steps).map(step).collect()
    }

    #[test]
    fn the_first_interval_and_the_last_are_both_in_view_and_so_is_a_miss() {
        let mut plot = Convergence::new("", narrowing(10_000));
        let axis = plot.error_axis(&plot.steps);
        assert!(axis.view().contains(&axis.place(plot.steps[0].high)));
        assert!((axis.place(plot.steps[9_999].high) - 1.0).abs() < 1e-9);
        plot.truth = Some(5e9);
        let axis = plot.error_axis(&plot.steps);
        assert!(axis.view().contains(&axis.place(1e9)));
        assert!(plot.to_svg().unwrap().contains("true value"));
    }

    #[test]
    fn a_long_run_makes_a_small_file_that_keeps_its_end() {
        let plot = Convergence::new("", narrowing(1_000_000));
        assert_eq!(plot.visible_steps().last(), plot.steps.last());
        assert!(plot.to_svg().unwrap().len() < 30_000);
    }

    #[test]
    fn a_line_is_cut_where_it_leaves_the_view() {
        let found = clipped(&[(0.0, 30.0), (4.0, -10.0), (6.0, 0.0)], &(0.0..10.0));
        assert_eq!(found, [(0.0, 10.0), (2.0, 10.0), (3.0, 0.0), (4.0, 0.0), (6.0, 0.0)]);
    }

    #[test]
    fn a_title_stays_text() {
        let svg = Convergence::new("a < 1\n\u{1}</text><script>&", narrowing(3)).to_svg().unwrap();
        assert!(svg.contains("a &lt; 1 &lt;/text&gt;&lt;script&gt;&amp;"), "{svg}");
    }

    #[test]
    fn degenerate_runs_are_drawn() {
        let step = |read, estimate, low, high| Step { read, estimate, low, high };
        for steps in [
            vec![],
            vec![step(0, 0.0, 0.0, 0.0)],
            vec![step(9, 3e30, 3e30, 3e30)],
            vec![step(1, 5.0, f64::NEG_INFINITY, f64::INFINITY), step(2, 6.0, f64::NAN, f64::NAN)],
            vec![step(1, f64::NAN, f64::NAN, f64::NAN)],
            vec![step(1, 1e308, -1.7e308, 1.7e308), step(2, 1.7e308, 1e308, 1.7e308)],
        ] {
            let svg = Convergence::new("t", steps).to_svg().unwrap();
            assert!(svg.contains("blocks read") && !svg.contains("NaN"));
        }
    }
}
