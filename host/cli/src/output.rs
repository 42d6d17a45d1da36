use std::io::{self, Write};

use holdfast_manifest::{Node, yaml};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// Documents separated by `---`.
    Yaml,
    /// One array.
    Json,
}

pub fn print(objects: impl Iterator<Item = Node>, format: Format) -> anyhow::Result<()> {
    match write(objects, format, &mut io::BufWriter::with_capacity(64 << 10, io::stdout().lock())) {
        // `holdfast render | head` is no failure.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => Ok(other?),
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
