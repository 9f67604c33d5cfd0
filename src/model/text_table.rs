//! Rows as aligned text.

use unicode_width::UnicodeWidthStr;

use super::Evidence;

/// A cell wider than this does not widen its column, so one long value costs no padding in every other row.
const WIDEST: usize = 80;

impl Evidence {
    /// The header, a rule and the rows, one string a line, with control characters made harmless.
    pub fn lines(&self) -> Vec<String> {
        let escape = |character: char| match character.is_control() {
            true => character.escape_default().to_string(),
            false => character.to_string(),
        };
        let harmless = |cell: &String| match cell.contains(char::is_control) {
            true => cell.chars().map(escape).collect(),
            false => cell.clone(),
        };
        let rows = std::iter::once(&self.columns).chain(&self.rows);
        let mut rows: Vec<Vec<String>> = rows.map(|row| row.iter().map(harmless).collect()).collect();
        let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max();
        let widths: Vec<usize> = (0..self.columns.len()).map(|column| width(column).unwrap_or(0).min(WIDEST)).collect();
        rows.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
        let line = |row: &Vec<String>| {
            let padded =
                |(cell, width): (&String, &usize)| cell.clone() + &" ".repeat(width.saturating_sub(cell.width()));
            row.iter().zip(&widths).map(padded).collect::<Vec<_>>().join("  ").trim_end().to_owned()
        };
        rows.iter().map(line).collect()
    }
}
