//! The diff between two revisions, with no cluster and no secrets.

mod fleet;
mod scopes;

use std::{collections::BTreeSet, sync::Arc};

use anyhow::ensure;
use holdfast_objects::Reason;
use holdfast_plan::Target;
use holdfast_render::{Level, Lifetime};
use holdfast_source::differs;
use serde_json::json;

use self::fleet::{App, Fleet, Revisions, threads};
use super::{
    Args,
    checkout::Checkout,
    folder::{Key, Place},
    forecast::{Forecast, conclude},
    masking::{Secrecy, hunks},
    report::{Action, AppDiff, Change, Report},
};
use crate::local::Local;

pub fn compare(args: &Args, from: &str) -> anyhow::Result<Report> {
    let local =
        Local::new(&args.settings, Lifetime::Service { concurrency: threads() as u32 }, Local::lookups_allowed)?;
    let checkout = Checkout::new(args.root.as_deref())?;
    let (from, to) = (checkout.at(&local, Some(from))?, checkout.at(&local, args.to.as_deref())?);
    let revisions =
        Revisions { local: &local, checkout: &checkout, namespace: &args.apps.place.namespace, sides: [&from, &to] };
    let [before, after] = revisions.render(&Place::of(&checkout, args.file.as_deref())?, args.repo_url.as_deref())?;

    let keys: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let place = args.file.as_ref().unwrap_or(&checkout.root).display();
    ensure!(
        !keys.is_empty(),
        "neither revision has an Application in {place}; give -f the file or folder that has them"
    );
    for name in &args.apps.names {
        ensure!(keys.iter().any(|key| key.1 == *name), "neither revision has an Application {name} there");
    }
    let (affected, unaffected): (Vec<&Key>, Vec<&Key>) = keys
        .iter()
        .partition(|key| before.get(**key).zip(after.get(**key)).is_none_or(|(was, is)| !was.is_same_as(is)));
    let mut forecasts: Vec<_> = affected.iter().map(|key| revisions.forecast(key, &before, &after)).collect();
    // The others matter only as places where an object may stay.
    if forecasts.iter().any(|it| it.inventory.departures().next().is_some()) {
        forecasts.extend(unaffected.iter().map(|key| bystander(key, &after[*key])));
    }
    let mut diffs = conclude(forecasts);
    diffs.retain(|diff| args.apps.has(&diff.name));
    let total = if args.apps.names.is_empty() { keys.len() } else { args.apps.names.len() };
    let short = |name: &str| format!("{name:.10}");
    let report = Report::new(short(&from.name), short(&to.name), total, diffs);
    // The process is about to end, which frees all this sooner than dropping it would.
    std::mem::forget((before, after));
    std::mem::forget(local);
    Ok(report)
}

fn named((namespace, name): &Key) -> AppDiff {
    AppDiff { name: name.clone(), namespace: namespace.clone(), ..AppDiff::default() }
}

fn bystander(key: &Key, app: &App) -> Forecast {
    let mut forecast = Forecast::of(named(key), &app.subject.spec);
    if let Ok(target) = app.target() {
        forecast.start_from(&target);
        forecast.target = Some(target);
    }
    forecast
}

impl Revisions<'_> {
    fn forecast(&self, key: &Key, before: &Fleet, after: &Fleet) -> Forecast {
        let (was, is, commits) = (before.get(key), after.get(key), self.sides.map(|side| side.name.as_str()));
        let subject = &is.or(was).expect("one of them has it").subject;
        let mut forecast = Forecast::of(AppDiff { revision: commits[1].to_owned(), ..named(key) }, &subject.spec);
        let (earlier, diff) = (was.map(App::target), &mut forecast.diff);
        let Some(is) = is else { return removed(forecast, earlier.and_then(Result::ok), subject.cascades) };
        let target = match is.target() {
            Ok(target) => target,
            Err(refusal) => {
                let is_old = was.is_some_and(|was| was.subject.spec == subject.spec && !self.touches(is))
                    && earlier.as_ref().is_some_and(|it| it.as_ref().is_err_and(|was| was.reason == refusal.reason));
                match refusal.reason {
                    _ if is_old => {
                        diff.messages.push(format!("It renders at neither revision, and is not touched: {refusal}"))
                    }
                    Reason::SourceUnavailable => diff.error = Some(refusal.message),
                    _ => diff.refusal = Some((&refusal).into()),
                }
                earlier.iter().flatten().for_each(|earlier| forecast.start_from(earlier));
                return forecast;
            }
        };
        let earlier = match earlier.transpose() {
            Ok(earlier) => earlier,
            Err(refusal) => {
                diff.messages.push(format!("It did not render before, so what it loses is not known: {refusal}"));
                None
            }
        };
        let is_moved =
            was.is_some_and(|was| Forecast::of(named(key), &was.subject.spec).cluster() != forecast.cluster());
        if is_moved {
            forecast.diff.messages.push("It moves to another cluster. Its objects in the earlier one stay.".to_owned());
        }
        let earlier = earlier.filter(|_| !is_moved).unwrap_or_default();
        forecast.diff.changes = changes(&earlier, &target);
        forecast.start_from(&earlier);
        forecast.aim_at(target, commits);
        forecast.imagine_live(&earlier);
        if !forecast.diff.changes.is_empty() {
            let warnings = is.messages().iter().filter(|message| message.level == Level::Warning);
            forecast.diff.messages.extend(warnings.map(|message| message.text.clone()));
            forecast.diff.messages.extend(subject.left_out.iter().map(|field| format!("Left out: {field}")));
            forecast.diff.messages.extend(subject.assumed.iter().cloned());
        }
        forecast
    }

    /// Whether the change is to anything that a refused render read, or might have read had it got further.
    fn touches(&self, app: &App) -> bool {
        let [before, after] = self.sides.map(|side| &*side.opened.tree);
        let sources = app.subject.spec.all_sources();
        let mentions = json!(sources).to_string();
        let followed = sources.iter().filter(|source| self.checkout.is_followed_by(source));
        let mut paths: BTreeSet<_> = app.files().collect();
        for source in followed {
            paths.extend(source.renders().then(|| source.path.trim_start_matches('/')));
            let lent =
                source.r#ref.iter().flat_map(|name| mentions.split(&format!("\"${name}/")).skip(1).collect::<Vec<_>>());
            paths.extend(lent.filter_map(|rest| rest.split('"').next()));
        }
        paths.into_iter().any(|path| differs(before, after, path).unwrap_or(true))
    }
}

fn removed(mut forecast: Forecast, earlier: Option<Arc<Target>>, cascades: bool) -> Forecast {
    let fate = if cascades { "Its finalizer has its objects deleted with it" } else { "Its objects stay" };
    forecast.diff.messages.push(format!("The Application is removed. {fate}."));
    let earlier = earlier.unwrap_or_default();
    if cascades {
        forecast.start_from(&earlier);
        forecast.inventory.note_cascade(true, holdfast_sync::now());
        forecast.imagine_live(&earlier);
    } else {
        forecast
            .diff
            .changes
            .extend(earlier.objects.iter().map(|it| Change::new(Action::Keep, &it.id, String::new(), "")));
    }
    forecast.target = Some(Arc::default());
    forecast
}

/// What is created or changed. Manifests are shown as they were rendered, so a placeholder can be read.
fn changes(earlier: &Target, target: &Target) -> Vec<Change> {
    let change = |wanted: &holdfast_plan::Wanted| {
        let was = earlier.get(&wanted.id);
        if was.is_some_and(|was| was.digest == wanted.digest) {
            return None;
        }
        let (before, after) = (was.map(|was| json!(was.object.node())), json!(wanted.object.node()));
        let action = if was.is_some() { Action::Change } else { Action::Create };
        let note = if wanted.hook.is_some() { "it is a hook" } else { "" };
        Some(Change::new(action, &wanted.id, hunks(&wanted.id, before, after, &Secrecy::default()), note))
    };
    target.objects.iter().filter_map(change).collect()
}
