//! Measurements over time, drawn as inline SVG.

use crate::text::escape_controls;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};

const LEFT: f64 = 56.0;
const TOP: f64 = 10.0;
const WIDTH: f64 = 440.0;
const HEIGHT: f64 = 160.0;
const TICKS: u32 = 4;

/// Lines over one time axis.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chart {
    /// What is plotted, and in which unit.
    pub title: String,
    /// The lines.
    pub series: Vec<Series>,
}

/// One line of a chart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Series {
    /// For the legend.
    pub name: String,
    /// Seconds since the start, and the value then.
    pub points: Vec<(f64, f64)>,
}

pub(super) fn render(chart: &Chart) -> Markup {
    let points = || chart.series.iter().flat_map(|series| &series.points);
    let seconds_max = round_up(points().map(|point| point.0).fold(0.0, f64::max));
    let value_max = round_up(points().map(|point| point.1).fold(0.0, f64::max));
    let x = |seconds: f64| format!("{:.1}", LEFT + WIDTH * seconds / seconds_max);
    let y = |value: f64| format!("{:.1}", TOP + HEIGHT * (1.0 - value / value_max));
    let tick = |max: f64, n: u32| (max * f64::from(n) / f64::from(TICKS) * 1e6).round() / 1e6;
    html! {
        figure {
            figcaption {
                (escape_controls(&chart.title))
                @for (index, series) in chart.series.iter().enumerate() {
                    span class={ "legend s" (index % 4) } { (escape_controls(&series.name)) }
                }
            }
            svg viewBox="0 0 520 196" role="img" aria-label=(escape_controls(&chart.title)) {
                @for n in 0..=TICKS {
                    @let (seconds, value) = (tick(seconds_max, n), tick(value_max, n));
                    line x1=(LEFT) x2=(LEFT + WIDTH) y1=(y(value)) y2=(y(value)) {}
                    text x=(LEFT - 6.0) y=(y(value)) dy="4" text-anchor="end" { (value) }
                    text x=(x(seconds)) y=(TOP + HEIGHT + 18.0) text-anchor="middle" { (seconds) " s" }
                }
                @for (index, series) in chart.series.iter().enumerate() {
                    polyline class={ "s" (index % 4) } points={
                        // The first point comes twice, so that a line of one point shows as a dot.
                        @for (seconds, value) in series.points.iter().take(1).chain(&series.points) {
                            (x(*seconds)) "," (y(*value)) " "
                        }
                    } {}
                }
            }
        }
    }
}

/// The top of an axis whose quarters are round numbers.
fn round_up(largest: f64) -> f64 {
    if largest <= 0.0 {
        return 1.0;
    }
    let magnitude = 10f64.powf(largest.log10().floor());
    let tops = [1.0, 1.2, 2.0, 4.0, 6.0, 8.0, 10.0].map(|factor| factor * magnitude);
    tops.into_iter().find(|top| *top >= largest).unwrap_or(largest)
}
