//! A dot chart: one labelled row for each method, and one dot for each of its results.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::canvas::{Area, BLUE, Chart, GRID, INK, PlotError, VERMILION, font, frame};
use crate::numbers::short_number;

/// The horizontal axis of a [`DotChart`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scale {
    /// Shares from 0 to 1, shown as percentages.
    Percent,
    /// Powers of ten, between these two.
    Decades(i32, i32),
}

/// Values by category.
#[derive(Debug, Clone)]
pub struct DotChart {
    /// Any text. It is cut to one line.
    pub title: String,
    /// What the values measure.
    pub x_label: &'static str,
    /// How they are laid out.
    pub scale: Scale,
    /// From the top: each row's name and its values, with whether to highlight the value as a failure.
    pub rows: Vec<(&'static str, Vec<(f64, bool)>)>,
    /// A value to mark with a line.
    pub mark: Option<f64>,
}

impl Chart for DotChart {
    fn draw(&self, area: &Area<'_>) -> Result<(), PlotError> {
        let (across, labels) = match self.scale {
            Scale::Percent => (-0.02..1.02, 6),
            Scale::Decades(least, most) => {
                (f64::from(least) - 0.1..f64::from(most) + 0.1, most.abs_diff(least) as usize + 1)
            }
        };
        let place = |value: f64| if self.scale == Scale::Percent { value } else { value.log10() };
        let label = |place: &f64| match self.scale {
            Scale::Percent => format!("{:.0}%", 100.0 * place.abs()),
            Scale::Decades(..) => short_number(10_f64.powf(*place)),
        };
        let bottom = -(self.rows.len().max(1) as f64) + 0.5;
        let mut chart = frame(area, &self.title, 108).build_cartesian_2d(across.clone(), bottom..0.5)?;
        chart
            .configure_mesh()
            .disable_y_mesh()
            .disable_y_axis()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .label_style(font(14))
            .x_labels(labels)
            .x_desc(self.x_label)
            .x_label_formatter(&label)
            .draw()?;
        chart.draw_series(self.mark.map(|mark| PathElement::new([(place(mark), bottom), (place(mark), 0.5)], INK)))?;
        for (row, (name, values)) in self.rows.iter().enumerate() {
            let y = -(row as f64);
            let name = Text::new(*name, (-6, 0), font(14).pos(Pos::new(HPos::Right, VPos::Center)));
            chart.draw_series([EmptyElement::at((across.start, y)) + name])?;
            chart.draw_series([PathElement::new([(across.start, y), (across.end, y)], GRID)])?;
            chart.draw_series(values.iter().enumerate().map(|(index, &(value, failed))| {
                // Spread out a little, so that equal values all show.
                let spread = 0.5 * ((index as f64 + 0.5) / values.len() as f64 - 0.5);
                let x = place(value).max(across.start).min(across.end);
                Circle::new((x, y - spread), 4, if failed { VERMILION } else { BLUE }.mix(0.7).filled())
            }))?;
        }
        Ok(())
    }
}
