//! The commands that talk to a cluster, with the user's own kubeconfig.

mod approve;
mod describe;
mod follow;
mod get;
mod history;
mod print;
mod request;
mod rows;
mod table;
mod target;
mod wait;
mod why;

use holdfast_view::Ask;

pub use self::target::Filter;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List Applications, or show one with its objects and their health.
    Get(get::Args),
    /// Wait until Applications are synced and healthy, at a revision if one is given.
    Wait(wait::Args),
    /// List an Application's past syncs.
    History(history::Args),
    /// Say why an Application is not ready, or whose an object is and why it was or was not deleted.
    Why(why::Args),
    /// Sync Applications to their latest commit, hooks included.
    Sync(request::SyncArgs),
    /// Look for a new commit now.
    Refresh(request::Args),
    /// Release an Application's hold.
    Approve(approve::Args),
    /// Go back to a past sync, until a new commit or `resume`.
    Rollback(request::RollbackArgs),
    /// Stop rendering and syncing Applications.
    Suspend(target::Apps),
    /// End a suspension or a rollback.
    Resume(request::Args),
    /// Replace the passwords and certificates that an Application's charts generated, and sync.
    Renew(request::OneArgs),
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Get(args) => get::run(args).await,
        Command::Wait(args) => wait::run(args).await,
        Command::History(args) => history::run(args).await,
        Command::Why(args) => why::run(args).await,
        Command::Sync(args) => args.run().await,
        Command::Refresh(args) => args.run(Ask::Refresh).await,
        Command::Approve(args) => approve::run(args).await,
        Command::Rollback(args) => args.run().await,
        Command::Suspend(apps) => request::suspend(apps).await,
        Command::Resume(args) => args.run(Ask::Resume).await,
        Command::Renew(args) => args.run(Ask::Renew).await,
    }
}
