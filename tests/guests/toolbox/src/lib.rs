//! An ordinary guest for the benchmarks: twenty tools, which bring in the standard library's usual imports.

use std::collections::{BTreeMap, HashMap};
use std::time::{Instant, SystemTime};
use toolcell_sdk::{Result, data, export, serde_json, tool};

/// Gives the text back.
#[tool]
fn echo(text: String) -> String {
    text
}

/// Writes a text in capitals.
#[tool]
fn upper(text: &str) -> String {
    text.to_uppercase()
}

/// Writes a text in small letters.
#[tool]
fn lower(text: &str) -> String {
    text.to_lowercase()
}

/// Reverses a text.
#[tool]
fn reverse(text: &str) -> String {
    text.chars().rev().collect()
}

/// Replaces each occurrence of one text with another.
#[tool]
fn replace(text: &str, from: &str, to: &str) -> String {
    text.replace(from, to)
}

/// Splits a text.
#[tool]
fn split(text: &str, separator: &str) -> Vec<String> {
    text.split(separator).map(String::from).collect()
}

/// Sorts the lines of a text.
#[tool]
fn sort_lines(text: &str) -> String {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines.join("\n")
}

/// Counts each word.
#[tool]
fn count_words(text: &str) -> HashMap<String, u32> {
    let mut counts = HashMap::new();
    for word in text.split_whitespace() {
        *counts.entry(word.to_owned()).or_default() += 1;
    }
    counts
}

#[data]
struct Summary {
    count: usize,
    mean: f64,
    largest: Option<f64>,
}

/// Sums up some numbers.
#[tool]
fn summarise(numbers: Vec<f64>) -> Summary {
    let mean = numbers.iter().sum::<f64>() / numbers.len().max(1) as f64;
    Summary { count: numbers.len(), mean, largest: numbers.into_iter().reduce(f64::max) }
}

/// Writes a number in hexadecimal.
#[tool]
fn hexadecimal(number: u64) -> String {
    format!("{number:x}")
}

/// Reads a number in any base up to 36.
#[tool]
fn parse_number(text: &str, base: u32) -> Result<i64> {
    Ok(i64::from_str_radix(text, base.clamp(2, 36))?)
}

/// Indents JSON.
#[tool]
fn pretty(json: &str) -> Result<String> {
    Ok(serde_json::to_string_pretty(&serde_json::from_str::<serde_json::Value>(json)?)?)
}

/// Gives the Unix time.
#[tool]
fn now() -> Result<u64> {
    Ok(SystemTime::UNIX_EPOCH.elapsed()?.as_secs())
}

/// Waits, and says for how many microseconds.
#[tool]
fn wait(milliseconds: u64) -> u64 {
    let start = Instant::now();
    std::thread::sleep(std::time::Duration::from_millis(milliseconds));
    start.elapsed().as_micros() as u64
}

/// Gives the environment.
#[tool]
fn variables() -> BTreeMap<String, String> {
    std::env::vars().collect()
}

/// Prints a line.
#[tool]
fn note(text: &str) {
    println!("{text}");
}

/// Reads a file.
#[tool]
fn read_file(path: &str) -> std::io::Result<String> {
    std::fs::read_to_string(path)
}

/// Writes a file.
#[tool]
fn write_file(path: &str, text: &str) -> std::io::Result<()> {
    std::fs::write(path, text)
}

/// Removes a file.
#[tool]
fn remove_file(path: &str) -> std::io::Result<()> {
    std::fs::remove_file(path)
}

/// Lists a folder.
#[tool]
fn list_folder(path: &str) -> std::io::Result<Vec<String>> {
    std::fs::read_dir(path)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}

export!(
    echo,
    upper,
    lower,
    reverse,
    replace,
    split,
    sort_lines,
    count_words,
    summarise,
    hexadecimal,
    parse_number,
    pretty,
    now,
    wait,
    variables,
    note,
    read_file,
    write_file,
    remove_file,
    list_folder
);
