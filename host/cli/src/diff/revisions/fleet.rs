//! Every Application at both revisions, rendered. The cache makes the second render of an untouched one free.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use anyhow::bail;
use holdfast_api::{GROUP, MAX_GENERATIONS, Source};
use holdfast_manifest::Node;
use holdfast_objects::{Object, Reason, Refusal};
use holdfast_plan::{HashKey, Target};
use holdfast_render::{Context, Message, Rendering, Seed};

use super::scopes;
use crate::{
    diff::{
        checkout::{Checkout, Revision, is_default_branch},
        folder::{Found, Key, Place, key_of},
    },
    local::{Local, Subject, declared::is_application},
};

pub type Fleet = BTreeMap<Key, App>;

pub struct App {
    pub subject: Subject,
    /// `None` if nothing of it is in the checkout and it has not changed, so that it need not be fetched.
    rendering: Option<Rendering>,
    /// The Application that renders it.
    parent: Option<Key>,
}

pub struct Revisions<'a> {
    pub local: &'a Local,
    pub checkout: &'a Checkout,
    /// For Applications that name none.
    pub namespace: &'a str,
    pub sides: [&'a Revision; 2],
}

pub fn threads() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

impl App {
    fn declared(found: &Found, key: &Key, manifest: &Node) -> Self {
        match found.beside(key).subject(manifest) {
            Ok(subject) => Self { subject, rendering: None, parent: None },
            Err(why) => {
                let rendering = Some(Rendering::refused(Reason::InvalidSpec.because(format!("{why:#}"))));
                // So that an edit to it is seen as one.
                let spec = holdfast_api::ApplicationSpec {
                    project: serde_json::json!(manifest).to_string(),
                    ..<_>::default()
                };
                Self { subject: Subject { spec, ..Subject::default() }, rendering, parent: None }
            }
        }
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.has_settings_of(other)
            && match (&self.rendering, &other.rendering) {
                (Some(Rendering { result: Ok(ours), .. }), Some(Rendering { result: Ok(theirs), .. })) => {
                    ours.same_as(theirs)
                }
                (ours, theirs) => ours.is_none() && theirs.is_none(),
            }
    }

    fn has_settings_of(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.subject, &other.subject);
        let stages = ours.spec.all_sources().iter().flat_map(|source| source.stages().unwrap_or_default());
        let mut config_maps = stages.flat_map(|stage| stage.config_maps());
        ours.spec == theirs.spec && config_maps.all(|name| ours.config_maps.get(&name) == theirs.config_maps.get(&name))
    }

    pub fn target(&self) -> Result<Arc<Target>, Refusal> {
        let Some(rendering) = &self.rendering else { return Ok(Arc::default()) };
        let (rendered, spec) = (rendering.result.as_ref().map_err(Clone::clone)?, &self.subject.spec);
        let apis = scopes::guess(rendered, &spec.destination.namespace);
        Target::new(rendered, spec, &apis, &HashKey::default()).map(Arc::new)
    }

    pub fn messages(&self) -> &[Message] {
        self.rendering.as_ref().map_or(&[], |rendering| &rendering.messages)
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.rendering.iter().flat_map(|rendering| rendering.reads.files())
    }

    /// One of ours that names no namespace goes to its parent's destination, and one of Argo CD's to `argos`.
    fn children(&self, argos: &str) -> Vec<(Key, Node)> {
        let objects = self.rendering.iter().flat_map(|rendering| &rendering.result).flat_map(|it| it.objects());
        let child = |object: &Object| {
            let namespace = if object.id.group == GROUP { &self.subject.spec.destination.namespace } else { argos };
            Some(object.node()).filter(is_application).map(|node| (key_of(&node, namespace), node))
        };
        objects.filter(|object| object.id.kind == "Application").filter_map(child).collect()
    }

    fn is_refused(&self) -> bool {
        self.rendering.as_ref().is_some_and(|rendering| rendering.result.is_err())
    }
}

/// Children that only one side has because their parent is refused on the other are neither new nor gone.
fn drop_unknown_children(fleets: &mut [Fleet]) {
    for side in [0, 1] {
        let (ours, theirs) = (&fleets[side], &fleets[1 - side]);
        let is_unknown = |key: &&Key| {
            let mut line =
                std::iter::successors(Some(*key), |key| ours.get(*key)?.parent.as_ref()).take(MAX_GENERATIONS + 1);
            !theirs.contains_key(*key) && line.find_map(|key| theirs.get(key)).is_some_and(App::is_refused)
        };
        let unknown: Vec<_> = ours.keys().filter(is_unknown).cloned().collect();
        unknown.iter().for_each(|key| drop(fleets[side].remove(key)));
    }
}

impl Revisions<'_> {
    pub fn render(&self, place: &Place, repo_url: Option<&str>) -> anyhow::Result<[Fleet; 2]> {
        let declare = |side: &&Revision| {
            let found = place.search(&*side.opened.tree, self.namespace)?;
            let fleet: Fleet =
                found.applications.iter().map(|(key, it)| (key.clone(), App::declared(&found, key, it))).collect();
            anyhow::Ok((fleet, found))
        };
        let (mut fleets, found): (Vec<_>, Vec<_>) =
            in_parallel(&self.sides, declare).into_iter().collect::<Result<_, _>>()?;
        self.checkout
            .identify(repo_url, fleets.iter().flat_map(Fleet::values).flat_map(|app| app.subject.spec.all_sources()))?;

        for _ in 0..MAX_GENERATIONS {
            let mut children = Vec::new();
            for side in [0, 1] {
                let is_due = |(key, app): &(&Key, &App)| {
                    let is_untouched = fleets[1 - side].get(*key).is_some_and(|other| other.has_settings_of(app));
                    let is_here = app.subject.spec.all_sources().iter().any(|it| self.checkout.is_followed_by(it));
                    app.rendering.is_none() && (is_here || !is_untouched)
                };
                let due: Vec<_> = fleets[side].iter().filter(is_due).map(|(key, _)| key.clone()).collect();
                let renderings = in_parallel(&due, |key| self.render_one(side, &fleets[side][key], fleets[0].get(key)));
                for (key, rendering) in due.iter().zip(renderings) {
                    let app = fleets[side].get_mut(key).expect("it was due");
                    app.rendering = Some(rendering);
                    children.extend(app.children(self.namespace).into_iter().map(|child| (side, key.clone(), child)));
                }
            }
            let mut has_news = false;
            for (side, parent, (key, child)) in children {
                let (app, known) = (App::declared(&found[side], &key, &child), fleets[side].get(&key));
                if known.is_some_and(|known| known.subject.spec == app.subject.spec) {
                    continue;
                }
                // A parent may patch what a file declares, but not what another parent renders.
                if let Some(other) = known.and_then(|known| known.parent.as_ref()).filter(|other| **other != parent) {
                    bail!(
                        "{} and {} render different Applications named {}; give -f the folder of one cluster",
                        other.1,
                        parent.1,
                        key.1
                    );
                }
                has_news = true;
                fleets[side].insert(key, App { parent: Some(parent), ..app });
            }
            if !has_news {
                break;
            }
        }
        drop_unknown_children(&mut fleets);
        Ok(fleets.try_into().unwrap_or_else(|_| unreachable!("there are two sides")))
    }

    fn render_one(&self, side: usize, app: &App, earlier: Option<&App>) -> Rendering {
        let subject = &app.subject;
        let branch =
            |source: &Source| (!is_default_branch(&source.target_revision)).then(|| source.target_revision.clone());
        // A source that is moved to another branch gets that branch's files.
        let has_switched = |source: &Source| {
            let sources = earlier.map_or(&[][..], |earlier| earlier.subject.spec.all_sources());
            let mut followed = sources.iter().filter(|it| self.checkout.is_followed_by(it)).peekable();
            followed.peek().is_some() && followed.all(|it| branch(it) != branch(source))
        };
        let open = |source| match self.checkout.is_followed_by(source) && !has_switched(source) {
            true => Ok(self.sides[side].opened.clone()),
            false => self.checkout.fetch(self.local, subject, source),
        };
        let preview = |context| Context { is_preview: true, seeds: Some(Arc::new(Seed::default())), ..context };
        let opened: Result<Vec<_>, _> = subject.spec.all_sources().iter().map(open).collect();
        opened.map_or_else(Rendering::refused, |opened| self.local.render(subject, &opened, preview))
    }
}

/// Not rayon: a worker that waits for a plugin to compile would take up another render, which waits for the same.
fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take = || {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        turns.map_while(|at| Some((at, work(items.get(at)?)))).collect::<Vec<_>>()
    };
    let mut done = thread::scope(|scope| {
        let start = |_| thread::Builder::new().stack_size(crate::STACK_BYTES).spawn_scoped(scope, take).ok();
        let helpers: Vec<_> = (1..threads().min(items.len())).filter_map(start).collect();
        let mut done = take();
        done.extend(helpers.into_iter().flat_map(|helper| helper.join().expect("the work does not panic")));
        done
    });
    done.sort_unstable_by_key(|(at, _)| *at);
    done.into_iter().map(|(_, result)| result).collect()
}
