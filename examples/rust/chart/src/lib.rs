//! A tool with a page, for clients that have MCP Apps. Any other client gets the counts alone.

use toolcell_sdk::{Result, data, export, tool};

#[data]
struct Histogram {
    /// Where the first bin starts.
    from: f64,
    /// How wide each bin is.
    width: f64,
    counts: Vec<u32>,
}

/// Draws a histogram of some numbers.
#[tool(read_only, open_world = false, page = include_str!("page.html"))]
fn histogram(
    numbers: Vec<f64>,
    /// How many bars to draw, from 1 to 50 (default 10).
    bins: Option<u8>,
) -> Result<Histogram> {
    let bins = usize::from(bins.unwrap_or(10).clamp(1, 50));
    let from = numbers.iter().copied().reduce(f64::min).ok_or("give at least one number")?;
    let to = numbers.iter().copied().fold(from, f64::max);
    let width = if to > from { (to - from) / bins as f64 } else { 1.0 };
    let mut counts = vec![0; bins];
    for number in numbers {
        counts[(((number - from) / width) as usize).min(bins - 1)] += 1;
    }
    Ok(Histogram { from, width, counts })
}

export!(histogram);
