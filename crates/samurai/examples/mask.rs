//! Masks commands. Each line of input is a JSON array of arguments.

use std::error::Error;
use std::io::{self, BufRead, Write};

use xtop_plugin_samurai::RawText;

fn main() -> Result<(), Box<dyn Error>> {
    let mut out = io::BufWriter::new(io::stdout());
    for line in io::stdin().lock().lines() {
        let arguments: Vec<String> = serde_json::from_str(&line?)?;
        writeln!(out, "{}", RawText::command(arguments).masked())?;
    }
    Ok(out.flush()?)
}
