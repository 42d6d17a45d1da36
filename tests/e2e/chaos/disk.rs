//! The controller's cache folder, on a disk that can fill up and rot.

use std::{
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use fastrand::Rng;

/// Compiled plugins are left out: other tests share them, and compiling takes longer than a controller lives here.
const FOLDERS: [&str; 2] = ["renders", "sources"];

pub struct Disk {
    pub cache: PathBuf,
    /// Keeps a small tmpfs mounted in a namespace of its own, until its input closes.
    mounter: Option<Child>,
}

impl Disk {
    pub fn new(dir: &Path, compiled: &Path) -> Self {
        fs::create_dir(dir).unwrap();
        let mounter = mount(dir);
        let root = mounter.as_ref().map(|it| format!("/proc/{}/root", it.id())).unwrap_or_default();
        let cache = PathBuf::from(format!("{root}{}", dir.display()));
        std::os::unix::fs::symlink(compiled, cache.join("compiled")).unwrap();
        Self { cache, mounter }
    }

    pub fn how_it_fills(&self) -> &'static str {
        match self.mounter {
            Some(_) => "the cache is on a tmpfs, which fills",
            None => "no tmpfs can be mounted here, so files take the place of the cache's folders",
        }
    }

    pub fn folders(&self) -> [PathBuf; 2] {
        FOLDERS.map(|name| self.cache.join(name))
    }

    pub fn fill(&self) {
        if self.mounter.is_some() {
            let mut filler = fs::File::create(self.cache.join("filler")).unwrap();
            let error = io::copy(&mut io::repeat(1).take(64 << 20), &mut filler).unwrap_err();
            return assert_eq!(error.kind(), io::ErrorKind::StorageFull);
        }
        for folder in self.folders() {
            // The controller may be writing there.
            holdfast_test_support::until("the folder to give way", || {
                let _ = fs::remove_dir_all(&folder);
                fs::write(&folder, "").ok()
            });
        }
    }

    pub fn free(&self) {
        for path in self.folders().into_iter().chain([self.cache.join("filler")]).filter(|path| path.is_file()) {
            fs::remove_file(path).unwrap();
        }
    }

    /// Truncates, flips a bit of, swaps or removes each file. Returns how many there were.
    pub fn damage(&self, mut rng: Rng) -> usize {
        let (mut files, mut earlier) = (Vec::new(), Vec::new());
        self.folders().iter().for_each(|folder| list(folder, &mut files));
        for path in &files {
            let Some(mut bytes) = fs::read(path).ok().filter(|bytes| !bytes.is_empty()) else { continue };
            let at = rng.usize(..bytes.len());
            match rng.u8(..4) {
                0 => bytes.truncate(at),
                1 => bytes[at] ^= 1 << rng.u8(..8),
                2 => std::mem::swap(&mut bytes, &mut earlier),
                _ => {
                    let _ = fs::remove_file(path);
                    continue;
                }
            }
            // The disk may be full, or the file's folder gone.
            let _ = fs::write(path, bytes);
        }
        files.len()
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        let _ = self.mounter.as_mut().map(Child::wait);
    }
}

fn mount(dir: &Path) -> Option<Child> {
    let mut unshare = Command::new("unshare");
    let script = r#"mount -t tmpfs -o size=16m cache "$0" && echo && read -r _"#;
    unshare.args(["--map-root-user", "--mount", "sh", "-c", script]).arg(dir);
    let mut mounter = unshare.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    if mounter.stdout.take()?.read_exact(&mut [0]).is_ok() {
        return Some(mounter);
    }
    let _ = mounter.wait();
    None
}

fn list(folder: &Path, files: &mut Vec<PathBuf>) {
    for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if path.is_dir() { list(&path, files) } else { files.push(path) }
    }
}
