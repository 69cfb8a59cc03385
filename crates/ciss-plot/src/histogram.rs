//! A histogram of draws from a prior or a posterior.

use std::ops::Range;

use plotters::prelude::*;

use crate::canvas::{Area, BLUE, Chart, GRID, PlotError, VERMILION, font, frame};
use crate::numbers::short_number;

/// The share of `values` in each of `bins` equal parts of `range`.
#[derive(Debug, Clone)]
pub struct Histogram {
    /// Any text. It is cut to one line.
    pub title: String,
    /// The draws. Those outside `range` count towards the whole but are not drawn.
    pub values: Vec<f64>,
    /// The values to show.
    pub range: Range<f64>,
    /// How many bars.
    pub bins: usize,
    /// A value to mark with a line, such as the truth.
    pub mark: Option<f64>,
}

impl Histogram {
    fn bin_width(&self) -> f64 {
        (self.range.end - self.range.start) / self.bins.max(1) as f64
    }

    fn shares(&self) -> Vec<f64> {
        let mut shares = vec![0.0; self.bins.max(1)];
        let last = shares.len() - 1;
        for value in self.values.iter().filter(|value| self.range.contains(value)) {
            let bin = ((value - self.range.start) / self.bin_width()) as usize;
            shares[bin.min(last)] += 1.0 / self.values.len() as f64;
        }
        shares
    }
}

impl Chart for Histogram {
    fn draw(&self, area: &Area<'_>) -> Result<(), PlotError> {
        let shares = self.shares();
        let top = 1.08 * shares.iter().copied().fold(0.01, f64::max);
        let mut chart =
            frame(area, &self.title, 44).x_label_area_size(24).build_cartesian_2d(self.range.clone(), 0.0..top)?;
        chart
            .configure_mesh()
            .disable_x_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .label_style(font(14))
            .x_labels(7)
            .y_labels(5)
            .x_label_formatter(&|value| short_number(*value))
            .y_label_formatter(&|share| format!("{}%", short_number(100.0 * share)))
            .draw()?;
        let edge = |bin: usize| self.range.start + bin as f64 * self.bin_width();
        let bar = |(bin, &share)| Rectangle::new([(edge(bin), 0.0), (edge(bin + 1), share)], BLUE.mix(0.6).filled());
        chart.draw_series(shares.iter().enumerate().map(bar))?;
        if let Some(mark) = self.mark {
            chart.draw_series([PathElement::new([(mark, 0.0), (mark, top)], VERMILION.stroke_width(2))])?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_out_of_range_count_but_have_no_bar() {
        let values = vec![0.0, 1.9, 2.0, 6.0];
        let histogram = Histogram { title: String::new(), values, range: 0.0..6.0, bins: 3, mark: None };
        assert_eq!(histogram.shares(), [0.5, 0.25, 0.0]);
    }
}
