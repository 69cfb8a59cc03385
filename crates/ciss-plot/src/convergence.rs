//! The convergence plot: an estimate and its bounds against how much has been read.

use std::ops::Range;

use plotters::prelude::*;

use crate::canvas::{Area, BLUE, Chart, GRID, PlotError, VERMILION, font, frame};
use crate::numbers::{short_number, tick};

/// A run of a million steps is drawn with about this many.
const MAX_POINTS: f64 = 240.0;
/// Up to this many steps are marked one by one.
const FEW_STEPS: usize = 16;
/// Early intervals can be a thousand times the last, so the view reaches only this many final widths to each side.
const ZOOM: f64 = 6.0;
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
    /// The values to show, so that several plots can share a scale. By default the view follows the last interval.
    pub view: Option<Range<f64>>,
    /// The amounts read to show, on a logarithmic axis. By default the axis is linear, from 0 to the last step.
    pub span: Option<Range<u64>>,
    /// Whether to name the lines.
    pub legend: bool,
}

impl Convergence {
    /// A plot against blocks read, without a true value.
    pub fn new(title: impl Into<String>, steps: Vec<Step>) -> Self {
        Self { title: title.into(), steps, truth: None, x_label: "blocks read", view: None, span: None, legend: true }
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

    fn values(&self, steps: &[Step]) -> Range<f64> {
        if let Some(view) =
            self.view.clone().filter(|view| view.start < view.end && (view.end - view.start).is_finite())
        {
            return view;
        }
        let centre = steps.last().map_or(0.0, |step| step.estimate);
        let widths: Vec<_> = steps
            .iter()
            .map(|step| step.high - step.low)
            .filter(|&width| width > 1.0 / LARGEST && width < LARGEST)
            .collect();
        // A run that ends exact has no last width to follow, and its last few are tiny.
        let ends_exact = steps.last().is_some_and(|step| step.low == step.high);
        let width = if ends_exact { widths.get(widths.len() * 3 / 4) } else { widths.last() };
        let widest = widths.iter().copied().fold(0.0, f64::max);
        let reach = width.map_or(centre.abs().max(1.0) / 10.0, |width| (ZOOM * width).min(widest));
        let miss = self.truth.filter(|truth| truth.abs() < LARGEST).map_or(0.0, |truth| (truth - centre).abs());
        let reach = reach.max(1.3 * miss).max(centre.abs() * 1e-9);
        centre - reach..centre + reach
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

impl Chart for Convergence {
    fn draw(&self, area: &Area<'_>) -> Result<(), PlotError> {
        let steps = self.visible_steps();
        let ((across, labels), view) = (self.across(&steps), self.values(&steps));
        let (largest, step) = (view.start.abs().max(view.end.abs()), (view.end - view.start) / 10.0);
        let label = |value: &f64| tick(*value, largest, step);
        let left = 30 + 7 * label(&(view.start + step / 3.0)).len().max(4) as u32;
        let mut chart = frame(area, &self.title, left).build_cartesian_2d(across.clone(), view.clone())?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .label_style(font(14))
            .x_labels(labels)
            .y_labels(7)
            .x_desc(self.x_label)
            .x_label_formatter(&|&x| short_number(if self.span.is_some() { 10_f64.powf(x) } else { x }))
            .y_label_formatter(&label)
            .draw()?;

        let line = |value: fn(&Step) -> f64| {
            clipped(&steps.iter().map(|step| (self.place(step.read), value(step))).collect::<Vec<_>>(), &view)
        };
        // `min` and `max` also turn a NaN bound into no bound.
        let highs = line(|step| step.high.min(LARGEST));
        let band = highs.into_iter().chain(line(|step| step.low.max(-LARGEST)).into_iter().rev());
        let shade = BLUE.mix(0.22).filled();
        chart
            .draw_series([Polygon::new(band.collect::<Vec<_>>(), shade)])?
            .label("interval")
            .legend(move |(x, y)| Rectangle::new([(x, y - 5), (x + 18, y + 5)], shade));
        let key = |style: ShapeStyle| move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style);
        if let Some(truth) = self.truth.filter(|truth| view.contains(truth)) {
            let style = VERMILION.stroke_width(2);
            let line = DashedLineSeries::new([(across.start, truth), (across.end, truth)], 7, 5, style);
            chart.draw_series(line)?.label("true value").legend(key(style));
        }
        let style = BLUE.stroke_width(2);
        let estimates = line(|step| step.estimate);
        // Where the estimate is out of view, the line breaks instead of running along the edge.
        let is_outside = |y: f64| y <= view.start || y >= view.end;
        let pieces = estimates.chunk_by(|a, b| !(a.1 == b.1 && is_outside(a.1))).filter(|piece| piece.len() > 1);
        chart.draw_series(pieces.map(|piece| PathElement::new(piece, style)))?.label("estimate").legend(key(style));
        // With few rounds, the lines between them are only a guide, so each is marked.
        let marked = if steps.len() <= FEW_STEPS { &steps[..] } else { &steps[steps.len() - 1..] };
        for step in marked.iter().filter(|step| view.contains(&step.estimate)) {
            let x = self.place(step.read);
            let bar = [(x, step.low.max(view.start)), (x, step.high.min(view.end))];
            chart.draw_series([PathElement::new(bar, BLUE)])?;
            chart.draw_series([Circle::new((x, step.estimate), 4, BLUE.filled())])?;
        }
        if self.legend {
            let mut legend = chart.configure_series_labels();
            legend.position(SeriesLabelPosition::UpperRight).background_style(WHITE.mix(0.85)).label_font(font(14));
            legend.draw()?;
        }
        Ok(())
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
    fn the_view_follows_the_last_interval_and_holds_the_true_value() {
        let mut plot = Convergence::new("", narrowing(10_000));
        assert_eq!(plot.values(&plot.steps), 0.988e9..1.012e9);
        plot.truth = Some(1.1e9);
        assert!(plot.values(&plot.steps).contains(&1.1e9));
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
