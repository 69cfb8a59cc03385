//! The rows of an answer with their error bars: as bars by name, or as lines along an axis.

use std::ops::Range;

use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::canvas::{Area, BLUE, Chart, GRID, INK, PIXELS_PER_LETTER, PlotError, VERMILION, font, frame, one_line};
use crate::numbers::tick;

const COLOURS: [RGBColor; 12] = [
    BLUE,
    VERMILION,
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    INK,
    RGBColor(136, 34, 85),
    RGBColor(153, 153, 51),
    RGBColor(51, 34, 136),
    RGBColor(140, 86, 75),
    RGBColor(150, 150, 150),
];
const LONGEST_NAME: usize = 28;

type Plane<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

/// A value and its bounds, any of which may be missing (NaN) or infinite.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Reading {
    /// The value or best guess.
    pub value: f64,
    /// The lower bound.
    pub low: f64,
    /// The upper bound.
    pub high: f64,
}

impl Reading {
    /// The ends of its error bar within an axis, unless it is exact or missing.
    fn bar_in(self, axis: &Range<f64>) -> Option<[f64; 2]> {
        (self.low < self.high).then(|| [self.low, self.high].map(|end| end.clamp(axis.start, axis.end)))
    }
}

/// A bar for each name, from the top.
#[derive(Debug, Clone)]
pub struct Bars {
    /// Any text. It is cut to one line.
    pub title: String,
    /// The names and their readings.
    pub rows: Vec<(String, Reading)>,
}

/// Lines along an axis of times or numbers.
#[derive(Debug, Clone)]
pub struct Lines {
    /// Any text. It is cut to one line.
    pub title: String,
    /// The places on the axis that have a reading, in order, with their labels.
    pub places: Vec<(f64, String)>,
    /// Each line's name, and its readings in the order of their places.
    pub lines: Vec<(String, Vec<(f64, Reading)>)>,
}

impl Lines {
    /// As many as have colours of their own.
    pub const MOST: usize = COLOURS.len();
}

/// An axis with room for all the finite numbers.
fn axis_for(numbers: impl Iterator<Item = f64>) -> Range<f64> {
    // Past this, the length of the axis would overflow.
    const LARGEST: f64 = 1e300;
    let finite = numbers.filter(|number| number.is_finite()).map(|number| number.clamp(-LARGEST, LARGEST));
    let (least, most) = finite.fold((LARGEST, -LARGEST), |(least, most), next| (next.min(least), next.max(most)));
    if least > most {
        return 0.0..1.0;
    }
    let room = (0.04 * (most - least)).max(1e-9 * most.abs());
    let room = if room > 1e-290 { room } else { 1.0 };
    least - room..most + room
}

fn labels_for(axis: &Range<f64>) -> impl Fn(&f64) -> String + use<> {
    let largest = axis.start.abs().max(axis.end.abs());
    let step = (axis.end - axis.start) / 100.0;
    move |value| tick(*value, largest, step)
}

fn room_for<'a>(names: impl Iterator<Item = &'a String>) -> u32 {
    PIXELS_PER_LETTER * names.map(|name| name.chars().count().min(LONGEST_NAME)).max().unwrap_or(0) as u32
}

/// A line between two points, with a stroke of `cap` pixels across each end that is a true bound.
fn error_bar(
    plane: &mut Plane<'_, '_>,
    ends: [(f64, f64); 2],
    reading: Reading,
    cap: (i32, i32),
    colour: RGBColor,
) -> Result<(), PlotError> {
    plane.draw_series([PathElement::new(ends, colour)])?;
    let closed = ends.into_iter().zip([reading.low, reading.high]).filter(|(_, bound)| bound.is_finite());
    plane.draw_series(
        closed.map(|(end, _)| EmptyElement::at(end) + PathElement::new([(-cap.0, -cap.1), cap], colour)),
    )?;
    Ok(())
}

impl Chart for Bars {
    fn draw(&self, area: &Area<'_>) -> Result<(), PlotError> {
        let across = axis_for(self.rows.iter().flat_map(|(_, at)| [at.value, at.low, at.high]).chain([0.0]));
        let down = -(self.rows.len().max(1) as f64) + 0.5..0.5;
        let left = 12 + room_for(self.rows.iter().map(|(name, _)| name));
        let mut plane = frame(area, &self.title, left).build_cartesian_2d(across.clone(), down)?;
        plane
            .configure_mesh()
            .disable_y_mesh()
            .disable_y_axis()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .label_style(font(14))
            .x_labels(8)
            .x_label_formatter(&labels_for(&across))
            .draw()?;
        for (row, (name, reading)) in self.rows.iter().enumerate() {
            let y = -(row as f64);
            let name =
                Text::new(one_line(name, LONGEST_NAME), (-6, 0), font(14).pos(Pos::new(HPos::Right, VPos::Center)));
            plane.draw_series([EmptyElement::at((across.start, y)) + name])?;
            if reading.value.is_finite() {
                let corners = [(0.0, y + 0.35), (reading.value, y - 0.35)];
                plane.draw_series([Rectangle::new(corners, BLUE.mix(0.55).filled())])?;
            }
            if let Some(ends) = reading.bar_in(&across) {
                error_bar(&mut plane, ends.map(|end| (end, y)), *reading, (0, 4), INK)?;
            }
        }
        Ok(())
    }
}

impl Chart for Lines {
    fn draw(&self, area: &Area<'_>) -> Result<(), PlotError> {
        let readings = self.lines.iter().flat_map(|(_, line)| line);
        let up = axis_for(readings.flat_map(|(_, at)| [at.value, at.low, at.high]));
        let along = axis_for(self.places.iter().map(|(place, _)| *place));
        let mut frame = frame(area, &self.title, 64);
        frame.margin_right(48 + room_for(self.lines.iter().map(|(name, _)| name)));
        let mut plane = frame.build_cartesian_2d(along.clone(), up.clone())?;
        plane
            .configure_mesh()
            .x_labels(0)
            .max_light_lines(0)
            .bold_line_style(GRID)
            .label_style(font(14))
            .y_labels(8)
            .y_label_formatter(&labels_for(&up))
            .draw()?;
        self.label_places(&mut plane, up.start)?;
        for (index, ((name, line), colour)) in self.lines.iter().zip(COLOURS).enumerate() {
            let points = line.iter().map(|(place, at)| (*place, at.value)).filter(|(_, value)| value.is_finite());
            plane.draw_series(LineSeries::new(points.clone(), colour.stroke_width(2)))?;
            plane.draw_series(points.map(|point| Circle::new(point, 2, colour.filled())))?;
            for &(place, reading) in line {
                if let Some(ends) = reading.bar_in(&up) {
                    error_bar(&mut plane, ends.map(|end| (place, end)), reading, (3, 0), colour)?;
                }
            }
            let name = Text::new(one_line(name, LONGEST_NAME), (12, 20 * index as i32), font(14).color(&colour));
            plane.draw_series([EmptyElement::at((along.end, up.end)) + name])?;
        }
        Ok(())
    }
}

impl Lines {
    /// Labels as many places as there is room for.
    fn label_places(&self, plane: &mut Plane<'_, '_>, floor: f64) -> Result<(), PlotError> {
        let room = 16 + room_for(self.places.iter().map(|(_, label)| label)) as i32;
        let mut free_from = i32::MIN;
        for (place, label) in &self.places {
            let (pixel, _) = plane.backend_coord(&(*place, floor));
            if pixel >= free_from {
                free_from = pixel + room;
                let label =
                    Text::new(one_line(label, LONGEST_NAME), (0, 9), font(14).pos(Pos::new(HPos::Center, VPos::Top)));
                plane.draw_series([EmptyElement::at((*place, floor))
                    + PathElement::new([(0, 0), (0, 5)], INK)
                    + label])?;
            }
        }
        Ok(())
    }
}
