//! The diff against a live cluster, as its user: it reads, and makes dry runs.

mod objects;
mod surroundings;

use std::{collections::HashSet, sync::Arc};

use anyhow::{Context as _, bail, ensure};
use futures::StreamExt;
use holdfast_api::{Application, HOME, Source};
use holdfast_objects::{Reason, Refusal, Rendered};
use holdfast_plan::{HashKey, Target};
use holdfast_render::{Level, Lifetime};
use holdfast_sync::{Cluster, Ledger};
use kube::{Api, ResourceExt};

use self::surroundings::{LastSync, Made, Surroundings, uses_secrets};
use super::{
    Args,
    checkout::{Checkout, Revision, WORK_TREE},
    folder::Place,
    forecast::{Forecast, conclude},
    report::{AppDiff, Report},
};
use crate::{
    connection::plain,
    local::{Local, Opened, Settings, Subject},
};

const APPS_AT_ONCE: usize = 8;

struct Session {
    local: Local,
    /// Where the Applications are.
    home: Cluster,
    /// Where they deploy to, if that is another cluster.
    elsewhere: Option<Cluster>,
    checkout: Option<(Checkout, Revision)>,
    /// Without a checkout, in place of each git source's own.
    revision: Option<String>,
}

/// An Application as it is to be, and as the cluster has it if it does.
struct Case {
    namespace: String,
    subject: Subject,
    stored: Option<Application>,
}

pub async fn compare(args: Args) -> anyhow::Result<Report> {
    let mut session = Session::new(&args.settings, args.apps.place.connection.config().await?).await?;
    if let Some(context) = &args.destination_context {
        session.elsewhere = Some(connect(args.apps.place.connection.in_context(context).config().await?).await?);
    }
    if args.file.is_some() || args.root.is_some() {
        let checkout = Checkout::new(args.root.as_deref())?;
        let revision = tokio::task::block_in_place(|| checkout.at(&session.local, args.to.as_deref()))?;
        session.checkout = Some((checkout, revision));
    }
    session.revision.clone_from(&args.to);
    let cases = session.cases(&args).await?;
    if let Some((checkout, _)) = &session.checkout {
        checkout.identify(args.repo_url.as_deref(), cases.iter().flat_map(|case| case.subject.spec.all_sources()))?;
    }
    let to = session.checkout.as_ref().map(|(_, revision)| format!("{:.10}", revision.name)).or(args.to);
    let (total, session) = (cases.len(), Arc::new(session));
    let forecasts =
        futures::stream::iter(cases).map(|case| session.forecast(case)).buffered(APPS_AT_ONCE).collect().await;
    Ok(Report::new("cluster".to_owned(), to.unwrap_or("git".to_owned()), total, conclude(forecasts)))
}

/// For the dashboard.
pub async fn of_application(config: kube::Config, application: Application) -> anyhow::Result<AppDiff> {
    let session = Arc::new(Session::new(&Settings::default(), config).await?);
    let diff = conclude(vec![session.forecast(Case::of(application)).await]).remove(0);
    // Its HTTP clients block as they are dropped.
    tokio::task::spawn_blocking(move || drop(session));
    diff.error.clone().map_or(Ok(diff), |why| Err(anyhow::anyhow!(why)))
}

async fn connect(config: kube::Config) -> anyhow::Result<Cluster> {
    let cluster = Cluster::read_only(config)?;
    cluster.rediscover().await?;
    Ok(cluster)
}

impl Case {
    fn of(application: Application) -> Self {
        let namespace = application.namespace().unwrap_or_default();
        let (name, spec) = (application.name_any(), application.spec.clone());
        Self {
            subject: Subject { name, spec, is_tenants: namespace != HOME, ..Subject::default() },
            namespace,
            stored: Some(application),
        }
    }
}

impl Session {
    async fn new(settings: &Settings, config: kube::Config) -> anyhow::Result<Self> {
        let local = Local::new(settings, Lifetime::Service { concurrency: APPS_AT_ONCE as u32 }, |options| options)?;
        Ok(Self { local, home: connect(config).await?, elsewhere: None, checkout: None, revision: None })
    }

    async fn cases(&self, args: &Args) -> anyhow::Result<Vec<Case>> {
        let api = |namespace: &str| Api::<Application>::namespaced(self.home.client(), namespace);
        let mut cases = Vec::new();
        if let Some(((checkout, revision), file)) = self.checkout.as_ref().zip(args.file.as_ref()) {
            let found = Place::of(checkout, Some(file))?.search(&*revision.opened.tree, &args.apps.place.namespace)?;
            for (key @ (namespace, name), manifest) in &found.applications {
                if args.apps.has(name) {
                    let (subject, stored) = (found.beside(key).subject(manifest)?, api(namespace).get_opt(name).await);
                    cases.push(Case { namespace: namespace.clone(), subject, stored: stored.map_err(plain)? });
                }
            }
            ensure!(
                cases.len() >= args.apps.names.len().max(1),
                "{} does not hold the Applications to compare",
                file.display()
            );
        } else if args.apps.names.is_empty() {
            let is_chosen = args.all || args.apps.all_namespaces || args.apps.selector.is_some();
            ensure!(is_chosen, "name an Application, or pass --all, -l SELECTOR, -f PATH or --from REV");
            for object in holdfast_view::list_whole(&self.home.client(), &args.apps.selection()).await? {
                let name = object.name_any();
                cases.push(Case::of(object.try_parse().with_context(|| format!("{name} cannot be read"))?));
            }
            ensure!(!cases.is_empty(), args.apps.none_found());
        } else {
            for name in &args.apps.names {
                cases.push(Case::of(
                    holdfast_view::application(&self.home.client(), &args.apps.place.namespace, name).await?,
                ));
            }
        }
        Ok(cases)
    }

    async fn forecast(self: &Arc<Self>, case: Case) -> Forecast {
        let diff = AppDiff { name: case.subject.name.clone(), namespace: case.namespace.clone(), ..AppDiff::default() };
        let mut forecast = Forecast::of(diff, &case.subject.spec);
        forecast.diff.messages.extend(case.subject.left_out.iter().map(|field| format!("Left out: {field}")));
        forecast.diff.messages.extend(case.subject.assumed.iter().cloned());
        if let Err(error) = self.fill_in(case, &mut forecast).await {
            match error.downcast_ref::<Refusal>() {
                Some(refusal) if refusal.reason == Reason::SourceUnavailable => {
                    forecast.diff.error = Some(format!("{refusal}\nWith --root, a checkout is read instead."));
                }
                Some(refusal) => forecast.diff.refusal = Some(refusal.into()),
                None => forecast.diff.error = Some(format!("{error:#}")),
            }
        }
        forecast
    }

    async fn fill_in(self: &Arc<Self>, case: Case, forecast: &mut Forecast) -> anyhow::Result<()> {
        let (spec, stored) = (case.subject.spec.clone(), case.stored);
        spec.check_supported().map_err(|why| Reason::InvalidSpec.because(why))?;
        let cluster = match (&self.elsewhere, forecast.cluster()) {
            (_, name) if name.is_empty() => &self.home,
            (Some(cluster), _) => cluster,
            (None, name) => {
                bail!("it deploys to {name}; run `holdfast diff` with that cluster's --destination-context")
            }
        };
        let inventory = match stored.as_ref().and_then(ResourceExt::uid) {
            Some(uid) => Ledger::load(&self.home, &uid).await.ok().map(|loaded| loaded.inventory),
            None => Some(<_>::default()),
        };
        let last_sync = stored.as_ref().and_then(|stored| LastSync::of(stored, inventory.as_deref()));
        let around = Surroundings::read(&self.home, cluster, &case.namespace, case.subject, last_sync.as_ref()).await?;
        let (this, earlier) = (self.clone(), last_sync.clone());
        let render = move || {
            let open = |source| this.open(&around.subject, source);
            let opened: Vec<_> = around.subject.spec.all_sources().iter().map(open).collect::<Result<_, _>>()?;
            let commits: Vec<_> = opened.iter().map(|opened| (opened.commit)().unwrap_or_default()).collect();
            let made = around.render(&this.local, &opened);
            let synced = earlier.and_then(|earlier| this.render_again(&around, &earlier));
            Ok::<_, Refusal>((commits.join(","), made, synced, around.has_lent_secrets()))
        };
        let (commit, Made { rendering, unknown, message }, synced, has_lent_secrets) =
            tokio::task::spawn_blocking(render).await??;
        let is_work_tree = self.checkout.as_ref().is_some_and(|(_, revision)| revision.name == WORK_TREE);
        let commit = if is_work_tree { WORK_TREE.to_owned() } else { commit };
        forecast.diff.revision.clone_from(&commit);
        let warnings = rendering.messages.iter().filter(|message| message.level == Level::Warning);
        forecast.diff.messages.extend(warnings.map(|message| message.text.clone()).chain(message));
        let fit =
            |rendered: &Rendered, spec| Target::new(rendered, spec, &cluster.discovered().apis, &HashKey::default());
        let target = Arc::new(fit(&rendering.result?, &spec)?);

        // Whatever the last sync put there may be a secret, unless its render is known to have had none.
        let is_suspect = |last: &LastSync| synced.is_none() || !last.is_certain || uses_secrets(&last.spec);
        let had_secrets = has_lent_secrets || uses_secrets(&spec) || last_sync.as_ref().is_some_and(is_suspect);
        let texts = synced.iter().flat_map(Rendered::objects).flat_map(|object| object.texts());
        let public: Option<HashSet<_>> = had_secrets.then(|| texts.map(str::to_owned).collect());
        let comparison = objects::Comparison { cluster, spec: &spec, unknown, public: public.as_ref() };

        match (&inventory, last_sync.as_ref().zip(synced.as_ref())) {
            (Some(inventory), _) => forecast.inventory.clone_from(inventory),
            (None, Some((last, synced))) => forecast.start_from(&fit(synced, &last.spec)?),
            (None, None) => {
                forecast.diff.messages.push("What it would delete is not known: its inventory cannot be read.".into())
            }
        }
        forecast.aim_at(target.clone(), [last_sync.as_ref().map_or("", |last| &last.commit), &commit]);
        comparison.compare(&target, forecast).await?;
        comparison.read_departures(forecast, inventory.is_some()).await
    }

    fn open(&self, subject: &Subject, source: &Source) -> Result<Opened, Refusal> {
        match (&self.checkout, self.revision.as_ref().filter(|_| !source.is_chart())) {
            (Some((checkout, revision)), _) if checkout.is_followed_by(source) => Ok(revision.opened.clone()),
            (Some((checkout, _)), _) => checkout.fetch(&self.local, subject, source),
            (None, revision) => self.local.fetch(subject, source, revision.unwrap_or(&source.target_revision)),
        }
    }

    /// A preview of what was last synced, if that can still be rendered.
    fn render_again(&self, around: &Surroundings, last: &LastSync) -> Option<Rendered> {
        let (subject, commits) =
            (Subject { spec: last.spec.clone(), ..around.subject.clone() }, last.commit.split(','));
        let open = |(source, commit): (&Source, &str)| {
            let source = Source { target_revision: commit.to_owned(), ..source.clone() };
            match &self.checkout {
                Some((checkout, _)) => checkout.fetch(&self.local, &subject, &source).ok(),
                None => self.local.fetch(&subject, &source, commit).ok(),
            }
        };
        let opened: Vec<_> = subject.spec.all_sources().iter().zip(commits).map(open).collect::<Option<_>>()?;
        around.note_secrets_of(&self.local, &subject, &opened);
        around.preview(&self.local, &subject, &opened).result.ok()
    }
}
