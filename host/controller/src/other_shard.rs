//! An Application that another replica works on. The guard must still know what it holds.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use holdfast_sync::Ledger;

use crate::{app::App, shared::Shared};

const RETRY: Duration = Duration::from_secs(2);

/// Keeps its inventory current in the fleet's table. Never returns.
pub async fn observe(shared: Arc<Shared>, app: Arc<App>, mut must_reload: bool) {
    loop {
        must_reload |= app.inventory_revision.swap(0, Relaxed) > 0;
        if !must_reload {
            app.woken.notified().await;
            continue;
        }
        let Ok(loaded) = Ledger::load(&shared.home, &app.uid).await else {
            tokio::time::sleep(RETRY).await;
            continue;
        };
        // Whatever was rendered for it here may be older than what it has acted on.
        (must_reload, *app.acted.lock()) = (false, Some(Instant::now()));
        let released = shared.inventory(&app).released.clone();
        shared.set_inventory(&app, &loaded.inventory);
        shared.change_fleet(&app, |fleet| fleet.set_target(&app.uid, None));
        if released != loaded.inventory.released {
            shared.fleet_news.send_replace(());
        }
    }
}
