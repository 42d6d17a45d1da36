//! What each commit says, kept as plain values so that the judge need not render anything.

use std::{collections::BTreeMap, fs, path::Path};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::{
    guard::manifests::{annotated, config_with, deployment, object},
    secrets::evidence::PLACEHOLDER,
};

/// Each Application, with the plugins that render the folder of its name.
pub const APPS: [(&str, &[&str]); 5] = [
    ("plain", &["directory"]),
    ("other", &["directory"]),
    ("variables", &["envsubst"]),
    ("overlay", &["kustomize"]),
    ("secrets", &["directory", "vault"]),
];

pub const KINDS: [&str; 4] = ["ConfigMap", "Secret", "ServiceAccount", "Deployment"];

/// An annotation with the number of the commit that last added, changed or moved the object.
pub const STAMP: &str = "example.com/stamp";

/// The value of `${WORD}`, and what the Applications with no variables and no Vault spell out.
pub const WORD: &str = "word";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    BrokenYaml,
    /// It renders, and the API server rejects one object, quoting its value.
    Rejected,
    Emptied,
    Gone,
}

#[derive(Clone, Copy, Debug)]
pub enum Change {
    Add,
    Edit,
    Remove,
    Rename,
    Move,
    /// Removes all of a folder's objects but one.
    Shrink,
    Spoil(Flaw),
    Mend,
    Revert,
}

/// Dealt like cards, so that even a short run has each.
pub const CHANGES: [Change; 22] = {
    use {Change::*, Flaw::*};
    let [broken, rejected, emptied, gone] = [Spoil(BrokenYaml), Spoil(Rejected), Spoil(Emptied), Spoil(Gone)];
    [
        Add, Add, Edit, Remove, Remove, Rename, Rename, Move, Move, Move, Move, Shrink, broken, rejected, emptied,
        gone, Mend, Mend, Mend, Revert, Revert, Revert,
    ]
};

#[derive(Clone, Default)]
pub struct Folder {
    /// Each name with its stamp.
    pub objects: BTreeMap<String, usize>,
    pub flaw: Option<Flaw>,
}

impl Folder {
    pub fn renders(&self) -> bool {
        matches!(self.flaw, None | Some(Flaw::Rejected))
    }

    fn has_files(&self) -> bool {
        !matches!(self.flaw, Some(Flaw::Emptied | Flaw::Gone))
    }
}

/// One commit's folders, by Application.
#[derive(Clone)]
pub struct Tree(pub BTreeMap<&'static str, Folder>);

impl Tree {
    /// The Application whose files have the object, and its stamp there.
    pub fn find(&self, name: &str) -> Option<(&'static str, usize)> {
        self.0.iter().filter(|(_, it)| it.has_files()).find_map(|(app, it)| Some((*app, *it.objects.get(name)?)))
    }

    pub fn write(&self, root: &Path) {
        for (app, folder) in &self.0 {
            let (dir, value) = (root.join(app), value_in_git(app));
            let _ = fs::remove_dir_all(&dir);
            let objects = folder.objects.iter().map(|(name, stamp)| (name.as_str(), manifest(name, *stamp, value)));
            let mut files: Vec<_> = objects.map(|(name, it)| (format!("{name}.yaml"), format!("{it:#}\n"))).collect();
            match folder.flaw {
                None => {}
                Some(Flaw::BrokenYaml) => files.push(("flaw.yaml".into(), "kind: [ConfigMap\n".into())),
                Some(Flaw::Rejected) => {
                    let service = object("v1", "Service", "flaw", json!({"spec": {"type": value}}));
                    files.push(("flaw.yaml".into(), service.to_string()));
                }
                Some(Flaw::Emptied) => files.clear(),
                Some(Flaw::Gone) => continue,
            }
            if *app == "overlay" {
                let resources: Vec<_> = files.iter().map(|(name, _)| name).collect();
                files.push(("kustomization.yaml".into(), json!({"resources": resources}).to_string()));
            }
            fs::create_dir(&dir).unwrap();
            fs::write(dir.join("README.md"), app).unwrap();
            files.iter().for_each(|(name, text)| fs::write(dir.join(name), text).unwrap());
        }
    }
}

/// Makes one tree after another.
pub struct History {
    pub head: Tree,
    previous: Tree,
    number: usize,
    names: usize,
}

impl History {
    pub fn new(rng: &mut Rng) -> Self {
        let empty = Tree(APPS.iter().map(|(app, _)| (*app, Folder::default())).collect());
        let mut history = Self { head: empty.clone(), previous: empty, number: 0, names: 0 };
        for (app, _) in APPS {
            history.fill(app, rng);
        }
        history.previous = history.head.clone();
        history
    }

    /// Returns what it did, in words.
    pub fn change(&mut self, change: Change, rng: &mut Rng) -> String {
        self.number += 1;
        let before_last = std::mem::replace(&mut self.previous, self.head.clone());
        let apps_where = |test: fn(&Folder) -> bool| {
            self.head.0.iter().filter(|(_, folder)| test(folder)).map(|(app, _)| *app).collect::<Vec<_>>()
        };
        let (open, flawed) = (apps_where(Folder::has_files), apps_where(|it| it.flaw.is_some()));
        let Some(app) = rng.choice(open.iter().copied()) else { return self.mend_all() };
        let name = rng.choice(self.folder(app).objects.keys()).expect("no folder is left with none").clone();
        let (stamp, is_last) = (self.number, self.folder(app).objects.len() == 1);
        match change {
            Change::Remove | Change::Move | Change::Shrink if is_last => self.fill(app, rng),
            Change::Add => self.fill(app, rng),
            Change::Edit => {
                self.folder(app).objects.insert(name.clone(), stamp);
                format!("edit {app}/{name}")
            }
            Change::Remove => {
                self.folder(app).objects.remove(&name);
                format!("remove {app}/{name}")
            }
            Change::Rename => {
                self.folder(app).objects.remove(&name);
                format!("replace {app}/{name} with {}", self.add(app, rng))
            }
            Change::Move => {
                let to = rng.choice(open.into_iter().filter(|it| *it != app).collect::<Vec<_>>()).unwrap_or(app);
                self.folder(app).objects.remove(&name);
                self.folder(to).objects.insert(name.clone(), stamp);
                format!("move {app}/{name} to {to}")
            }
            Change::Shrink => {
                self.folder(app).objects.retain(|it, _| *it == name);
                format!("leave only {name} in {app}")
            }
            Change::Spoil(flaw) => {
                self.folder(app).flaw = Some(flaw);
                format!("spoil {app}: {flaw:?}")
            }
            Change::Mend => match rng.choice(flawed) {
                Some(app) => format!("mend {app}: {:?}", self.folder(app).flaw.take()),
                None => "change nothing".to_owned(),
            },
            Change::Revert => {
                self.head = before_last;
                "revert".to_owned()
            }
        }
    }

    pub fn mend_all(&mut self) -> String {
        self.previous = self.head.clone();
        self.head.0.values_mut().for_each(|folder| folder.flaw = None);
        "mend all".to_owned()
    }

    /// Adds one object, or as many as make four.
    fn fill(&mut self, app: &str, rng: &mut Rng) -> String {
        let count = 4_usize.saturating_sub(self.folder(app).objects.len()).max(1);
        format!("add {} to {app}", (0..count).map(|_| self.add(app, rng)).collect::<Vec<_>>().join(", "))
    }

    fn add(&mut self, app: &str, rng: &mut Rng) -> String {
        self.names += 1;
        let (kind, stamp) = (KINDS[self.names % KINDS.len()].to_lowercase(), self.number);
        let name = format!("{kind}-{}{}", self.names, if rng.u8(..8) == 0 { "-confirm" } else { "" });
        self.folder(app).objects.insert(name.clone(), stamp);
        name
    }

    fn folder(&mut self, app: &str) -> &mut Folder {
        self.head.0.get_mut(app).expect("every tree has every Application")
    }
}

pub fn kind_of(name: &str) -> &'static str {
    KINDS.into_iter().find(|kind| name.starts_with(&kind.to_lowercase())).expect("a name begins with its kind")
}

pub fn needs_approval(name: &str) -> bool {
    name.ends_with("-confirm")
}

fn value_in_git(app: &str) -> &'static str {
    match app {
        "secrets" => PLACEHOLDER,
        "variables" => "${WORD}",
        _ => WORD,
    }
}

pub fn manifest(name: &str, stamp: usize, value: &str) -> Value {
    let (mut manifest, wave) = match kind_of(name) {
        "ConfigMap" => (config_with(name, value), "-1"),
        "Secret" => (object("v1", "Secret", name, json!({"stringData": {"key": value}})), "0"),
        "ServiceAccount" => (object("v1", "ServiceAccount", name, json!({})), "0"),
        _ => (deployment(name, "unrelated"), "1"),
    };
    if manifest["kind"] == "Deployment" {
        manifest["spec"]["replicas"] = 0.into();
    }
    if needs_approval(name) {
        manifest = annotated(manifest, "argocd.argoproj.io/sync-options", "Prune=confirm");
    }
    annotated(annotated(manifest, "argocd.argoproj.io/sync-wave", wave), STAMP, &stamp.to_string())
}
