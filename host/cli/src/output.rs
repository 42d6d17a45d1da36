//! Standard output, whose reader may leave at any time.

use std::io::{self, Write};

use anstream::AutoStream;
use holdfast_manifest::{Node, yaml};

use crate::style;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// Documents separated by `---`.
    Yaml,
    /// One array.
    Json,
}

pub fn print(objects: impl Iterator<Item = Node>, format: Format) -> anyhow::Result<()> {
    is_read(write(objects, format, &mut io::BufWriter::with_capacity(64 << 10, io::stdout().lock()))).map(drop)
}

/// Prints text that is already safe, with its styles only on a terminal. Returns whether anyone still reads it.
pub fn text(text: &str) -> anyhow::Result<bool> {
    // Styles are taken out first, or each piece between two would be a write of its own.
    let mut bytes = AutoStream::new(Vec::new(), AutoStream::choice(&io::stdout()));
    bytes.write_all(text.as_bytes())?;
    is_read(io::stdout().lock().write_all(&bytes.into_inner()))
}

/// Prints text that anyone may have written, and ends the line.
pub fn say(words: impl AsRef<str>) -> anyhow::Result<()> {
    text(&format!("{}\n", style::safe_lines(words.as_ref()))).map(drop)
}

/// `holdfast render | head` is no failure.
fn is_read(written: io::Result<()>) -> anyhow::Result<bool> {
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        other => Ok(other.map(|()| true)?),
    }
}

/// One object at a time, so that a large render is never in memory as text.
fn write(objects: impl Iterator<Item = Node>, format: Format, out: &mut impl Write) -> io::Result<()> {
    match format {
        Format::Yaml => {
            let mut text = String::new();
            for object in objects {
                yaml::write(&object, &mut text);
                out.write_all(text.as_bytes())?;
                text.replace_range(.., "---\n");
            }
        }
        Format::Json => {
            serde::Serializer::collect_seq(&mut serde_json::Serializer::pretty(&mut *out), objects)?;
            out.write_all(b"\n")?;
        }
    }
    out.flush()
}
