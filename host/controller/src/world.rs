//! The controller's answers to what a pass asks.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use futures::{FutureExt, future::BoxFuture};
use holdfast_objects::{ObjectId, Refusal};
use holdfast_plan::{
    Child, Fleet, Target, Version,
    guard::{Limits, Siblings},
};
use holdfast_sync::{Cluster, Event, World};
use parking_lot::Mutex;

use crate::{app::App, feed::Subject, outlook::Outlook, shared::Shared, survey::Survey};

/// Answers that stay true from one pass to the next.
#[derive(Default)]
pub struct Remembered {
    /// The commit and target that a second render has agreed with.
    confirmed: Option<(String, u64)>,
    /// The render of the latest version that was asked for, or that was synced.
    pub earlier: Option<(Version, Arc<Target>)>,
    pub prospects: Vec<Arc<App>>,
}

pub struct Surroundings<'a> {
    pub shared: &'a Arc<Shared>,
    pub app: &'a App,
    pub cluster: &'a Cluster,
    /// `None` during a cascade.
    pub outlook: Option<&'a Outlook>,
    pub remembered: &'a Mutex<Remembered>,
}

impl Surroundings<'_> {
    fn survey(&self) -> Survey<'_> {
        Survey { shared: self.shared, app: self.app, own: self.outlook, began: std::time::Instant::now() }
    }

    /// An Application of the same tenant. One tenant learns nothing of another's, and waits for none.
    fn kin(&self, uid: &str) -> Option<Arc<App>> {
        self.shared.app(uid).filter(|app| app.tenant.name == self.app.tenant.name)
    }

    /// The names from here back to this Application, if `dependsOn` leads there.
    fn cycle(&self, from: &str, visited: &mut BTreeSet<String>) -> Option<Vec<String>> {
        let definition = self.app.tenant.app(from)?.definition();
        let rest = definition.spec.depends_on.iter().find_map(|next| match &next.name {
            name if *name == self.app.name => Some(vec![name.clone()]),
            name if visited.insert(name.clone()) => self.cycle(name, visited),
            _ => None,
        })?;
        Some([vec![from.to_owned()], rest].concat())
    }
}

impl World for Surroundings<'_> {
    fn with_fleet(&self, work: &mut dyn FnMut(&mut Fleet) -> BTreeSet<Arc<str>>) {
        self.shared.change_fleet(self.app, work);
    }

    fn home(&self) -> &Cluster {
        &self.shared.home
    }

    fn name_of(&self, uid: &str) -> String {
        self.kin(uid).map_or_else(|| "of another namespace".to_owned(), |app| app.name.clone())
    }

    fn refresh(&self, uids: BTreeSet<Arc<str>>) -> BoxFuture<'_, ()> {
        let refresh = async move {
            for app in uids.iter().filter_map(|uid| self.kin(uid)) {
                self.survey().outlook_of(&app).await;
            }
        };
        refresh.boxed()
    }

    fn siblings<'a>(&'a self, since: Option<&'a str>) -> BoxFuture<'a, Siblings> {
        let survey = async move {
            let (siblings, prospects) = self.survey().siblings(since).await;
            self.remembered.lock().prospects = prospects;
            siblings
        };
        survey.boxed()
    }

    fn second_render_differs(&self) -> BoxFuture<'_, Result<bool, Refusal>> {
        let compare = async move {
            let Some(made) = self.outlook.and_then(|outlook| outlook.result.as_ref().ok()) else { return Ok(false) };
            let this = Some((made.basis.commit.clone(), made.target.digest));
            if self.remembered.lock().confirmed == this {
                return Ok(false);
            }
            let differs = self.shared.second_render_differs(self.app, made).await?;
            self.remembered.lock().confirmed = this.filter(|_| !differs);
            Ok(differs)
        };
        compare.boxed()
    }

    fn render<'a>(&'a self, version: &'a Version) -> BoxFuture<'a, Result<Arc<Target>, Refusal>> {
        let render = async move {
            if let Some((_, target)) = self.remembered.lock().earlier.as_ref().filter(|(known, _)| known == version) {
                return Ok(target.clone());
            }
            let target = self.shared.render_version(self.app, self.cluster, version).await.result?.target;
            self.remembered.lock().earlier = Some((version.clone(), target.clone()));
            Ok(target)
        };
        render.boxed()
    }

    fn guards_of(&self, target: &Target) -> HashMap<ObjectId, Limits> {
        let guard = |child: &Child| {
            let app = self
                .shared
                .known_tenant(&child.id.namespace)
                .filter(|_| self.app.server().is_empty())?
                .app(&child.id.name)?;
            Some((child.id.clone(), Limits::of(&app.definition().spec.guard)))
        };
        target.children.iter().filter_map(guard).collect()
    }

    fn approvals(&self) -> BTreeSet<String> {
        let approvals = self.app.tenant.approvals.read();
        approvals
            .values()
            .filter(|it| it.spec.application_uid == *self.app.uid)
            .map(|it| it.spec.hold_id.clone())
            .collect()
    }

    fn awaited_dependency(&self) -> Option<(&'static str, String)> {
        if let Some(cycle) = self.cycle(&self.app.name, &mut BTreeSet::new()) {
            return Some(("InvalidDependency", format!("dependsOn forms a cycle: {}", cycle.join(" → "))));
        }
        let own = self.app.definition();
        let awaited = own.spec.depends_on.iter().find_map(|dependency| {
            let Some(app) = self.app.tenant.app(&dependency.name) else {
                return Some(format!("Application {} does not exist", dependency.name));
            };
            let other = app.definition();
            let is_ready = other.status.observed_generation == other.generation && other.status.is_ready();
            // Ready for the commit before ours says nothing about what this commit asks of it.
            let is_same_branch = Subject::latest(other.spec.all_sources()) == Subject::latest(own.spec.all_sources());
            let is_behind = is_same_branch
                && self
                    .outlook
                    .is_some_and(|it| it.head.commit().is_ok_and(|commit| commit != other.status.sync.revision));
            if is_ready && is_behind {
                // It may be in the backlog.
                app.wake();
            }
            (!is_ready || is_behind).then(|| format!("Application {} is not Ready at this commit", dependency.name))
        });
        awaited.map(|why| ("DependencyNotReady", why))
    }

    fn masked(&self, text: &str) -> String {
        self.app.shown(text, usize::MAX)
    }

    fn record(&self, event: Event) {
        self.shared.events.record(self.app, event);
    }
}
