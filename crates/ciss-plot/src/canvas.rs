//! What all charts share: the drawing surface, colours and type.

use plotters::coord::Shift;
use plotters::prelude::*;

pub(crate) type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

// Blue and vermilion stay apart under the common kinds of colour blindness.
pub(crate) const BLUE: RGBColor = RGBColor(0, 114, 178);
pub(crate) const VERMILION: RGBColor = RGBColor(213, 94, 0);
pub(crate) const INK: RGBColor = RGBColor(40, 40, 40);
pub(crate) const GRID: RGBColor = RGBColor(228, 228, 228);

/// About the most that a letter takes, for making room.
pub(crate) const PIXELS_PER_LETTER: u32 = 8;

/// The plotting library could not lay out a chart.
#[derive(Debug, thiserror::Error)]
#[error("could not draw the plot: {0}")]
pub struct PlotError(#[from] DrawingAreaErrorKind<std::io::Error>);

/// Something that can be drawn.
pub trait Chart: Sized {
    /// Draws into one panel.
    #[doc(hidden)]
    fn draw(&self, area: &Area<'_>) -> Result<(), PlotError>;

    /// The chart alone, as an SVG document of 760 by 440 pixels.
    fn to_svg(&self) -> Result<String, PlotError> {
        grid(std::slice::from_ref(self), 1, (760, 440))
    }
}

/// One SVG document with the charts in rows of `columns`, each in a panel of `(width, height)` pixels.
pub fn grid(charts: &[impl Chart], columns: usize, (width, height): (u32, u32)) -> Result<String, PlotError> {
    let columns = columns.min(charts.len()).max(1);
    let rows = charts.len().div_ceil(columns).max(1);
    let mut svg = String::new();
    {
        let root =
            SVGBackend::with_string(&mut svg, (width * columns as u32, height * rows as u32)).into_drawing_area();
        root.fill(&WHITE)?;
        for (chart, area) in charts.iter().zip(root.split_evenly((rows, columns))) {
            chart.draw(&area)?;
        }
        root.present()?;
    }
    Ok(svg)
}

pub(crate) fn font(size: u32) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(&INK)
}

/// A chart's frame, with `title` on one line that fits it.
pub(crate) fn frame<'a, 'b>(area: &'a Area<'b>, title: &str, left: u32) -> ChartBuilder<'a, 'static, SVGBackend<'b>> {
    let title = one_line(title, (area.dim_in_pixel().0 / PIXELS_PER_LETTER) as usize);
    let mut builder = ChartBuilder::on(area);
    builder.caption(title, font(17)).margin(10).margin_right(24).x_label_area_size(40).y_label_area_size(left);
    builder
}

/// The backend escapes markup, but XML cannot hold control characters in any form.
pub(crate) fn one_line(text: &str, letters: usize) -> String {
    let is_gap =
        |letter: char| letter.is_whitespace() || letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}');
    let line = text.split(is_gap).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    if line.chars().count() <= letters {
        return line;
    }
    line.chars().take(letters.saturating_sub(1)).chain(['…']).collect()
}
