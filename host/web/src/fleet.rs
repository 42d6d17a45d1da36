//! One watch of the Applications, which every open page shares.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::body::Bytes;
use futures::{
    Stream, StreamExt,
    stream::{self, BoxStream},
};
use holdfast_view::{Change, Error, Row, Selection};
use kube::Client;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::sync::broadcast;

use crate::{About, shown::Summary};

/// A page that falls further behind than this many changes gets the whole list again.
const BACKLOG: usize = 4096;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

type Changes = BoxStream<'static, Result<Change<Row>, Error>>;

pub struct Fleet {
    known: Mutex<Known>,
    lines: broadcast::Sender<Bytes>,
}

#[derive(Default)]
struct Known {
    /// Each [`Summary`] in JSON, by namespace and name.
    rows: BTreeMap<(String, String), Box<RawValue>>,
    /// Why they may be out of date.
    trouble: Option<String>,
}

/// One line of what a page is sent.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Message<'a> {
    About(&'a About),
    Fleet { rows: Vec<&'a RawValue>, trouble: Option<&'a str> },
    Changed(&'a RawValue),
    Gone { namespace: &'a str, name: &'a str },
    Trouble(&'a str),
}

impl Message<'_> {
    fn line(&self) -> Bytes {
        (serde_json::to_string(self).expect("its maps have string keys") + "\n").into()
    }
}

impl Known {
    fn whole(&self) -> Bytes {
        Message::Fleet { rows: self.rows.values().map(AsRef::as_ref).collect(), trouble: self.trouble.as_deref() }
            .line()
    }

    /// Returns the line that tells of it.
    fn take(&mut self, change: Result<Change<Row>, Error>) -> Bytes {
        let entry = |row: Row| {
            let summary = serde_json::value::to_raw_value(&Summary::of(&row)).expect("its maps have string keys");
            ((row.namespace, row.name), summary)
        };
        match change {
            Ok(Change::All(rows)) => {
                *self = Self { rows: rows.into_iter().map(entry).collect(), trouble: None };
                self.whole()
            }
            Ok(Change::Changed(row)) => {
                let (key, summary) = entry(row);
                Message::Changed(self.rows.entry(key).insert_entry(summary).get()).line()
            }
            Ok(Change::Gone(Row { namespace, name, .. })) => {
                let line = Message::Gone { namespace: &namespace, name: &name }.line();
                self.rows.remove(&(namespace, name));
                line
            }
            Err(error) => Message::Trouble(self.trouble.insert(error.message)).line(),
        }
    }
}

impl Fleet {
    /// Lists the Applications of one namespace or of all, and then keeps following them.
    pub async fn follow(client: &Client, namespace: Option<String>) -> Result<Arc<Self>, Error> {
        let (client, selection) = (client.clone(), Selection { namespace, may_lag: true, ..Selection::default() });
        let mut changes = holdfast_view::watch(&client, &selection);
        let fleet = Arc::new(Self { known: Mutex::default(), lines: broadcast::Sender::new(BACKLOG) });
        fleet.tell(Ok(changes.next().await.expect("a watch never ends")?));

        let follower = fleet.clone();
        tokio::spawn(async move {
            let mut pause = FIRST_PAUSE;
            loop {
                let started = Instant::now();
                follower.tell_until_error(changes).await;
                pause = if started.elapsed() > LONGEST_PAUSE { FIRST_PAUSE } else { (pause * 2).min(LONGEST_PAUSE) };
                tokio::time::sleep(pause).await;
                // A watch that resumes says nothing, so only a new list can tell the pages that the trouble is over.
                changes = holdfast_view::watch(&client, &selection);
            }
        });
        Ok(fleet)
    }

    async fn tell_until_error(&self, mut changes: Changes) {
        while let Some(change) = changes.next().await {
            let is_error = change.is_err();
            self.tell(change);
            if is_error {
                return;
            }
        }
    }

    fn tell(&self, change: Result<Change<Row>, Error>) {
        let mut known = self.known.lock();
        // It fails if no page is open.
        let _ = self.lines.send(known.take(change));
    }

    /// Under one lock, so that no change falls between the two.
    fn subscribe(&self) -> (Bytes, broadcast::Receiver<Bytes>) {
        let known = self.known.lock();
        (known.whole(), self.lines.subscribe())
    }

    /// What one page is sent: the fleet as it is, and then each change.
    pub(crate) fn lines(self: Arc<Self>, about: &About) -> impl Stream<Item = Bytes> + use<> {
        let (whole, receiver) = self.subscribe();
        let changes = stream::unfold((self, receiver), |(fleet, mut receiver)| async move {
            let (line, receiver) = receiver.recv().await.map_or_else(|_| fleet.subscribe(), |line| (line, receiver));
            Some((line, (fleet, receiver)))
        });
        stream::iter([Message::About(about).line(), whole]).chain(changes)
    }
}
