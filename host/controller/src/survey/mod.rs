//! Before anything is deleted: what does every other Application of the tenant render at this commit?
//!
//! The guard does not wait for the others to get round to it. It has them rendered, from the cache where it can,
//! and child Applications that do not exist yet are rendered from their manifests.

mod census;
mod children;
mod touched;

use std::{
    sync::{Arc, OnceLock},
    time::Instant,
};

use futures::StreamExt;
use holdfast_api::Source;
use holdfast_plan::guard::{Sibling, Siblings};
use holdfast_render::Reads;
use holdfast_sync::Cluster;

pub use self::census::Censuses;
use self::census::{Census, roll_of};
use crate::{
    app::App,
    credentials::repository_name,
    feed::Subject,
    outlook::{Again, Outlook},
    shared::Shared,
};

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
    /// With `unrendered` set whether or not the commit touched it.
    sibling: Sibling,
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
    pub async fn siblings(&self, since: Option<&str>) -> (Siblings, Vec<Arc<App>>) {
        let census = self.census().await;
        let own_place = census.places.get(&self.app.uid).copied();
        let parents = census.parents.iter().filter(|place| Some(**place) != own_place);
        let prospects = self.prospects(parents.map(|place| &census.looks[*place])).await;
        let mut siblings = Siblings::new(census.roll.clone(), own_place, roll_of(&prospects));

        let others =
            || census.looks.iter().chain(&prospects).enumerate().filter(|(place, _)| Some(*place) != own_place);
        let unrendered: Vec<_> = others().filter(|(_, look)| look.sibling.unrendered.is_some()).collect();
        let leaving = OnceLock::new();
        for (place, look) in unrendered {
            // One that is being removed is no destination, and one that is being changed is judged by its new spec.
            let is_replaced = || {
                look.parent_reads.is_none()
                    && (prospects.iter().any(|it| it.app.name == look.app.name)
                        || leaving.get_or_init(|| self.leaving(others().map(|(_, it)| it))).contains(&look.app.name))
            };
            let is_awaited = match since.filter(|_| !look.sibling.is_elsewhere && !is_replaced()) {
                Some(since) => self.was_touched(look, since).await,
                None => false,
            };
            if !is_awaited {
                siblings.excuse(place);
            }
        }
        (siblings, prospects.into_iter().map(|look| look.app).collect())
    }

    /// Looks at every Application of the tenant. Those that ask together, at one commit, share one answer; otherwise a
    /// commit that deletes from all of them would cost the square of their number.
    async fn census(&self) -> Arc<Census> {
        let take = || async {
            let all: Vec<_> = self.app.tenant.apps.read().values().map(|app| (app.clone(), None)).collect();
            Arc::new(Census::of(self.look_at(all).await))
        };
        let Some(own) = self.own else { return take().await };
        let view = (Subject::latest(&own.sources), own.head.commit().map(str::to_owned).ok(), self.app.server());
        let slot = self.app.tenant.censuses.slot(view);
        let mut latest = slot.lock().await;
        match &*latest {
            Some((began, census)) if *began >= self.began => census.clone(),
            _ => latest.insert((Instant::now(), take().await)).1.clone(),
        }
    }

    async fn look_at(&self, apps: Vec<(Arc<App>, Option<Reads>)>) -> Vec<Look> {
        let render =
            |(app, parent_reads): (Arc<App>, _)| async move { (self.outlook_of(&app).await, app, parent_reads) };
        let renders = futures::stream::iter(apps.into_iter().map(render).collect::<Vec<_>>());
        let rendered: Vec<_> = renders.buffer_unordered(crate::RENDERS_AT_ONCE as usize).collect().await;
        // Inventories are read last, so that they are as new as can be.
        let look = |(outlook, app, parent_reads): (Option<Arc<Outlook>>, Arc<App>, _)| Look {
            sibling: self.describe(&app, outlook.as_deref()),
            app,
            outlook,
            parent_reads,
        };
        rendered.into_iter().map(look).collect()
    }

    fn describe(&self, app: &App, outlook: Option<&Outlook>) -> Sibling {
        let definition = app.definition();
        let why = || match (outlook.and_then(|outlook| outlook.result.as_ref().err()), &definition.invalid) {
            (Some(refusal), _) | (_, Some(refusal)) => format!("{:?}", refusal.reason),
            _ if outlook.is_some() => "busy with an earlier commit".to_owned(),
            _ => "suspended".to_owned(),
        };
        let prunes = definition.spec.automation().is_some_and(|it| it.prune) && self.shares_repository(app);
        let is_our_prospect = app.name == self.app.name && app.uid.is_empty();
        Sibling {
            name: format!("{}{}", app.name, if is_our_prospect { ", as its parent defines it," } else { "" }),
            inventory: self.shared.inventory(app),
            target: if definition.is_deleting {
                Some(Arc::default())
            } else {
                outlook.and_then(Outlook::target).cloned()
            },
            prunes,
            is_elsewhere: self.server_of(app) != self.app.server(),
            unrendered: (!definition.is_deleting && !outlook.is_some_and(Outlook::shows_head)).then(why),
        }
    }

    /// Where its spec leads, or failing that where its objects are.
    fn server_of(&self, app: &App) -> Arc<str> {
        self.shared
            .route(app, &app.definition().spec)
            .map_or_else(|_| app.server(), |route| route.destination.server.as_str().into())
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
