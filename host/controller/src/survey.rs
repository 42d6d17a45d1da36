//! Before anything is deleted: what does every other Application of the tenant render at this commit?
//!
//! The guard does not wait for the others to get round to it. It has them rendered, from the cache where it can,
//! and child Applications that do not exist yet are rendered from their manifests.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Instant,
};

use futures::StreamExt;
use holdfast_api::{GROUP, Source};
use holdfast_objects::ObjectId;
use holdfast_plan::{Child, Target, Version, guard::Sibling};
use holdfast_render::Reads;
use holdfast_sync::Cluster;

use crate::{
    app::{App, Definition},
    credentials::repository_name,
    feed::Subject,
    outlook::{Again, Outlook},
    shared::Shared,
};

/// Generations of child Applications that are rendered before they exist.
const MAX_GENERATIONS: usize = 8;

pub struct Survey<'a> {
    pub shared: &'a Arc<Shared>,
    pub app: &'a App,
    /// `None` during a cascade.
    pub own: Option<&'a Outlook>,
    pub began: Instant,
}

/// One other Application.
struct Look {
    app: Arc<App>,
    outlook: Option<Arc<Outlook>>,
    /// For a child that is not yet applied, what its parent read.
    parent_reads: Option<Reads>,
}

impl Survey<'_> {
    /// An Application's render at our commit or a newer one. `None` if it does not render.
    pub async fn outlook_of(&self, app: &App) -> Option<Arc<Outlook>> {
        let definition = app.definition();
        if definition.invalid.is_some() || definition.is_deleting || definition.spec.suspend {
            return None;
        }
        let cluster = self.cluster_of(app)?;
        // Nothing else here keeps the render of another shard's Application fresh.
        let again = if self.shared.shard.has(&app.tenant.name, &app.name) { Again::Never } else { Again::IfUnsure };
        let acted = *app.acted.lock();
        let latest = self.shared.outlook(app, &definition, &cluster, acted, again).await;
        if !self.shares_repository(app) || self.own.is_some_and(|own| own.head.commit() == latest.head.commit()) {
            return Some(latest);
        }
        // A cascade has no commit of its own. Whoever asked for it may just have moved its objects.
        let not_before = self.own.map_or(self.began, |own| own.head.found);
        Some(self.shared.outlook(app, &definition, &cluster, Some(not_before), Again::Never).await)
    }

    /// Also returns the children that it made up, which are remembered only while someone holds them.
    pub async fn siblings(&self, since: Option<&str>) -> (Vec<Sibling>, Vec<Arc<App>>) {
        let others = self
            .app
            .tenant
            .apps
            .read()
            .values()
            .filter(|app| app.uid != self.app.uid)
            .map(|app| (app.clone(), None))
            .collect();
        let mut looks = self.look_at(others).await;
        let (mut prospects, mut unread) = (HashMap::new(), 0);
        for generation in 0..MAX_GENERATIONS {
            let parents = looks[unread..]
                .iter()
                .filter(|look| self.server_of(&look.app).is_empty())
                .filter_map(|look| look.outlook.as_deref())
                .chain(self.own.filter(|_| generation == 0 && self.app.server().is_empty()));
            let children = parents.flat_map(|parent| {
                parent.target().into_iter().flat_map(|it| &it.children).map(move |child| (child, parent))
            });
            let new = children.filter_map(|(child, parent)| {
                let prospect = self.prospect(child)?;
                prospects
                    .insert(child.id.name.to_string(), prospect.clone())
                    .is_none()
                    .then(|| (prospect, Some(parent.reads.clone())))
            });
            let new = new.collect();
            unread = looks.len();
            looks.extend(self.look_at(new).await);
        }

        let leaving = self.leaving(&looks);
        let mut siblings = Vec::with_capacity(looks.len());
        for look in &looks {
            // One that is being removed is no destination, and one that is being changed is judged by its new spec.
            let is_replaced = look.parent_reads.is_none()
                && (prospects.contains_key(&look.app.name) || leaving.contains(&look.app.name));
            let is_awaited = match since.filter(|_| look.is_stuck() && !is_replaced && !self.is_elsewhere(&look.app)) {
                Some(since) => self.was_touched(look, since).await,
                None => false,
            };
            siblings.push(self.describe(look, is_awaited));
        }
        (siblings, prospects.into_values().collect())
    }

    async fn look_at(&self, apps: Vec<(Arc<App>, Option<Reads>)>) -> Vec<Look> {
        let looks = apps
            .into_iter()
            .map(|(app, parent_reads)| async move { Look { outlook: self.outlook_of(&app).await, app, parent_reads } });
        futures::stream::iter(looks.collect::<Vec<_>>())
            .buffer_unordered(crate::RENDERS_AT_ONCE as usize)
            .collect()
            .await
    }

    /// A stand-in for a child that is new, or whose manifest differs from what is applied.
    fn prospect(&self, child: &Child) -> Option<Arc<App>> {
        let is_as_rendered = |app: &Arc<App>| *app.definition().spec == child.spec;
        // We may see a commit before our parent has applied it to us, and must not prune what we are about to render.
        let changes_us = |app: &Arc<App>| {
            let spec = &app.definition().spec;
            self.own.is_some()
                && (spec.all_sources(), &spec.destination) != (child.spec.all_sources(), &child.spec.destination)
        };
        let is_news = |app: Arc<App>| if app.uid == self.app.uid { changes_us(&app) } else { !is_as_rendered(&app) };
        if child.id.namespace != self.app.tenant.name || !self.app.tenant.app(&child.id.name).is_none_or(is_news) {
            return None;
        }
        let mut prospects = self.app.tenant.prospects.lock();
        prospects.retain(|_, prospect| prospect.strong_count() > 0);
        let slot = prospects.entry(child.id.name.to_string()).or_default();
        Some(slot.upgrade().filter(is_as_rendered).unwrap_or_else(|| {
            let prospect =
                App::new("", &child.id.name, self.app.tenant.clone(), Definition::of_spec(Ok(child.spec.clone())));
            *slot = Arc::downgrade(&prospect);
            prospect
        }))
    }

    /// The names of the child Applications that their parents no longer render.
    fn leaving(&self, looks: &[Look]) -> HashSet<String> {
        let others = looks.iter().filter_map(|look| Some((&*look.app, look.outlook.as_deref()?.target()?)));
        let parents = others.chain(self.own.and_then(Outlook::target).map(|target| (self.app, target)));
        let dropped = |(app, target): (&App, &Arc<Target>)| {
            let is_dropped = |id: &&ObjectId| id.group_kind() == (GROUP, "Application") && !target.wants(id);
            self.shared
                .inventory(app)
                .entries
                .keys()
                .filter(is_dropped)
                .map(|id| id.name.to_string())
                .collect::<Vec<_>>()
        };
        parents.flat_map(dropped).collect()
    }

    /// Whether the commits after `since` changed anything that a stuck Application reads, or might read.
    async fn was_touched(&self, look: &Look, since: &str) -> bool {
        let Some((own, now)) = self.own.and_then(|own| Some((own, own.snapshot.as_ref()?))) else { return false };
        let (feeds, spec) = (&self.app.tenant.feeds, &look.app.definition().spec);
        if look.parent_reads.is_none() && !self.shares_repository(&look.app) {
            return false;
        }
        // Several sources have no one commit to compare by, so the Application counts as touched.
        let ([own_source], [source]) = (own.sources.as_slice(), spec.all_sources()) else { return true };
        if look.parent_reads.is_none() {
            let its_head = feeds.snapshot(&Subject::latest(spec.all_sources()), own.head.since).await;
            if its_head.is_ok_and(|head| head.commit != now.commit)
                && source.target_revision != own_source.target_revision
            {
                return false;
            }
        }
        // A commit that can no longer be fetched proves nothing either.
        let Ok(before) = feeds.snapshot(&Subject::at(&own.sources, since), Instant::now()).await else { return true };
        let (before, reads) = (before.trees, self.reads_of(look, since).await);
        let (now, folder) = (now.trees.clone(), source.path.clone());
        // A broken render may have stopped before it read the file that matters, so its whole folder counts.
        let differs = move |_: &Shared| {
            reads.fingerprint(&before) != reads.fingerprint(&now)
                || holdfast_source::differs(&*before[0], &*now[0], &folder).unwrap_or(true)
        };
        self.shared.blocking(self.app, differs).await.unwrap_or(true)
    }

    /// A failed render may have stopped early and a suspended Application has none, so an earlier one counts too.
    async fn reads_of(&self, look: &Look, since: &str) -> Reads {
        let mut reads = look.parent_reads.clone().unwrap_or_default();
        let earlier = match &look.outlook {
            Some(outlook) => {
                reads.extend(&outlook.reads);
                self.shared.inventory(&look.app).history.last().map(|release| release.version.clone())
            }
            None => Some(Version {
                commit: since.into(),
                sources: look.app.definition().spec.all_sources().to_vec(),
                digest: 0,
            }),
        };
        // It is in our cluster, so our route will do if its own is broken.
        if let Some((version, cluster)) = earlier.zip(self.cluster_of(&look.app).or_else(|| self.cluster_of(self.app)))
        {
            reads.extend(&self.shared.render_version(&look.app, &cluster, &version).await.reads);
        }
        reads
    }

    fn describe(&self, look: &Look, is_awaited: bool) -> Sibling {
        let (definition, outlook) = (look.app.definition(), look.outlook.as_deref());
        let why = || match (outlook.and_then(|outlook| outlook.result.as_ref().err()), &definition.invalid) {
            (Some(refusal), _) | (_, Some(refusal)) => format!("{:?}", refusal.reason),
            _ if outlook.is_some() => "busy with an earlier commit".to_owned(),
            _ => "suspended".to_owned(),
        };
        let prunes =
            definition.spec.automation().is_some_and(|automated| automated.prune) && self.shares_repository(&look.app);
        let is_us = look.app.name == self.app.name;
        Sibling {
            name: format!("{}{}", look.app.name, if is_us { ", as its parent defines it," } else { "" }),
            inventory: self.shared.inventory(&look.app),
            target: if definition.is_deleting {
                Some(Arc::default())
            } else {
                outlook.and_then(Outlook::target).cloned()
            },
            prunes,
            is_elsewhere: self.is_elsewhere(&look.app),
            unrendered: is_awaited.then(why),
        }
    }

    /// Where its spec leads, or failing that where its objects are.
    fn server_of(&self, app: &App) -> Arc<str> {
        self.shared
            .route(app, &app.definition().spec)
            .map_or_else(|_| app.server(), |route| route.destination.server.as_str().into())
    }

    fn is_elsewhere(&self, app: &App) -> bool {
        self.server_of(app) != self.app.server()
    }

    fn cluster_of(&self, app: &App) -> Option<Cluster> {
        self.shared.route(app, &app.definition().spec).and_then(|route| route.cluster_now()).ok()
    }

    fn shares_repository(&self, app: &App) -> bool {
        let ours = self.app.definition();
        let name = |source: &Source| (repository_name(&source.repo_url), source.chart.clone());
        let ours: Vec<_> = self.own.map_or(ours.spec.all_sources(), |own| &own.sources).iter().map(name).collect();
        app.definition().spec.all_sources().iter().any(|source| ours.contains(&name(source)))
    }
}

impl Look {
    fn is_stuck(&self) -> bool {
        !self.app.definition().is_deleting && !self.outlook.as_deref().is_some_and(Outlook::shows_head)
    }
}
