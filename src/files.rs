//! Reading and writing users' files: standard streams, compression and safe replacement.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use crate::Diagnostic;

const WRITE_BUFFER: usize = 1 << 18;

/// The whole content of a file, decompressed.
#[derive(Clone, Debug)]
pub struct Input {
    /// What messages call it.
    pub name: String,
    pub bytes: Vec<u8>,
}

/// Whether `path` is `-`, which stands for standard input or output.
pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

/// The extension that names the format, in lower case: `aut` for `big.aut.gz`.
pub fn format_extension(path: &Path) -> Option<String> {
    match last_extension(path)?.as_str() {
        "gz" | "zst" => last_extension(Path::new(path.file_stem()?)),
        extension => Some(extension.to_owned()),
    }
}

fn last_extension(path: &Path) -> Option<String> {
    Some(path.extension()?.to_str()?.to_ascii_lowercase())
}

/// The folder from which the files that `path` names are found.
pub fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

/// What messages call the input `path`.
pub fn name(path: &Path) -> String {
    if is_standard_stream(path) { "<stdin>".to_owned() } else { path.display().to_string() }
}

/// Opens `path`, or standard input for `-`. Files that end in `.gz` or `.zst` are decompressed.
pub fn open(path: &Path) -> Result<Box<dyn Read>, Diagnostic> {
    let file = || File::open(path).map_err(|error| unreadable(path, &error));
    Ok(match last_extension(path).as_deref() {
        _ if is_standard_stream(path) => Box::new(io::stdin().lock()),
        Some("gz") => Box::new(flate2::read::MultiGzDecoder::new(file()?)),
        Some("zst") => Box::new(zstd::Decoder::new(file()?).map_err(|error| unreadable(path, &error))?),
        _ => Box::new(file()?),
    })
}

/// Reads the whole of what [`open`] gives.
pub fn read(path: &Path) -> Result<Input, Diagnostic> {
    let mut bytes = Vec::new();
    open(path)?.read_to_end(&mut bytes).map_err(|error| unreadable(path, &error))?;
    Ok(Input { name: name(path), bytes })
}

fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot read {}: {error}", name(path)))
}

/// Writes what `content` gives to `path`, or to standard output for `-`, compressed if the name
/// ends in `.gz` or `.zst`. An existing file is replaced only when the new one is whole.
pub fn write(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Diagnostic> {
    let result = if is_standard_stream(path) {
        encode(path, &mut io::stdout(), content)
    } else if fs::metadata(path).is_ok_and(|target| !target.is_file()) {
        // A device or a pipe is written in place, and a folder gives its own error.
        File::create(path).and_then(|mut file| encode(path, &mut file, content))
    } else {
        replace(path, content)
    };
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::new(format!("cannot write {}: {error}", path.display())))
        }
        _ => Ok(()),
    }
}

fn replace(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    // A symbolic link stays, and the file behind it is replaced.
    let target = fs::canonicalize(path).unwrap_or_else(|_| PathBuf::from(path));
    let mut draft = tempfile::Builder::new().prefix(".synvec").make_in(folder(&target), |at| File::create_new(at))?;
    if let Ok(old) = fs::metadata(&target) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    encode(path, draft.as_file_mut(), content)?;
    draft.persist(target)?;
    Ok(())
}

fn encode(path: &Path, out: &mut dyn Write, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let fill = |out: &mut dyn Write| {
        let mut buffered = BufWriter::with_capacity(WRITE_BUFFER, out);
        content(&mut buffered)?;
        buffered.flush()
    };
    match last_extension(path).as_deref() {
        Some("gz") => {
            let mut encoder = flate2::write::GzEncoder::new(out, flate2::Compression::new(3));
            fill(&mut encoder)?;
            encoder.try_finish()
        }
        Some("zst") => {
            let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
            fill(&mut encoder)?;
            encoder.do_finish()
        }
        _ => fill(out),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compressed_files_round_trip() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["a.aut", "a.AUT.gz", "a.aut.zst"] {
            let path = folder.path().join(name);
            write(&path, |out| out.write_all(&[b'x'; 1000])).unwrap();
            assert_eq!(read(&path).unwrap().bytes, [b'x'; 1000]);
            assert_eq!(fs::metadata(&path).unwrap().len() == 1000, name == "a.aut");
            assert_eq!(format_extension(&path).as_deref(), Some("aut"));
        }
    }

    #[test]
    fn a_failed_write_leaves_the_old_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.aut");
        fs::write(&path, "old").unwrap();
        assert!(write(&path, |out| out.write_all(b"new").and(Err(io::Error::other("full")))).is_err());
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
