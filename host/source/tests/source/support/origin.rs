//! A git repository with a work tree, changed by the real `git`.

use std::fs;
use std::path::{Path, PathBuf};

use holdfast_source::{Credentials, Folder, SharedTree};
use tempfile::TempDir;

use super::{Client, run, tool};

pub struct Origin {
    /// Holds the repository, as `repo`.
    pub parent: TempDir,
    pub path: PathBuf,
}

impl Origin {
    pub fn empty() -> Self {
        let parent = TempDir::new().unwrap();
        let path = parent.path().join("repo");
        fs::create_dir(&path).unwrap();
        let origin = Self { parent, path };
        origin.git("init --initial-branch main");
        origin
    }

    /// With one commit, in which `app.yaml` says `one`.
    pub fn new() -> Self {
        let origin = Self::empty();
        origin.change("one");
        origin
    }

    pub fn url(&self) -> &str {
        self.path.to_str().unwrap()
    }

    pub fn git(&self, arguments: &str) -> String {
        self.git_with_input(arguments, b"")
    }

    pub fn git_with_input(&self, arguments: &str, input: &[u8]) -> String {
        let settings = ["user.name=Test", "user.email=test@example.com", "maintenance.auto=false"];
        let mut git = tool("git", &self.path);
        run(git.args(settings.iter().flat_map(|setting| ["-c", setting])).args(arguments.split(' ')), input)
    }

    pub fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        fs::write(self.make_room(path.as_ref()), bytes).unwrap();
    }

    pub fn link(&self, path: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.make_room(path.as_ref())).unwrap();
    }

    fn make_room(&self, path: &Path) -> PathBuf {
        let path = self.path.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn commit(&self) -> String {
        self.git("add --all");
        self.git("commit --allow-empty --message change");
        self.git("rev-parse HEAD")
    }

    pub fn change(&self, app_yaml: &str) -> String {
        self.write("app.yaml", app_yaml);
        self.commit()
    }

    /// Replaces the last commit, and collects it as garbage.
    pub fn rewrite(&self, app_yaml: &str) -> String {
        self.write("app.yaml", app_yaml);
        self.git("commit --all --amend --message rewritten");
        self.git("reflog expire --expire=now --all");
        self.git("gc --prune=now");
        self.git("rev-parse HEAD")
    }

    /// Where the loose object that `revision` names is kept.
    pub fn object_file(&self, revision: &str) -> PathBuf {
        let id = self.git(&format!("rev-parse {revision}"));
        self.path.join(".git/objects").join(&id[..2]).join(&id[2..])
    }

    pub fn head_tree(&self) -> SharedTree {
        Client::new().head(self.url(), &Credentials::default()).unwrap().tree
    }

    /// Commits, and gives the commit and the work tree.
    pub fn both_trees(&self) -> [SharedTree; 2] {
        self.commit();
        [self.head_tree(), std::sync::Arc::new(Folder::open(&self.path).unwrap())]
    }
}
