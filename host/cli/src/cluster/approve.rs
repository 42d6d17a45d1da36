//! `holdfast approve`.

use anyhow::{Context, ensure};
use holdfast_api::{Approval, ApprovalSpec};
use holdfast_objects::ObjectId;
use kube::{Api, Resource, ResourceExt};

use super::{AppArgs, plain};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    app: AppArgs,
    /// The hold's id, from the Application's status. It stands for exactly the objects that the hold lists.
    #[arg(long)]
    id: String,
}

pub async fn run(Args { app, id }: Args) -> anyhow::Result<()> {
    let (api, application) = app.get().await?;
    let hold = application.status.as_ref().and_then(|status| status.hold.as_ref());
    let hold = hold.with_context(|| format!("{} has no hold; there is nothing to approve", app.name))?;
    ensure!(
        hold.id == id,
        "{id} is not the current hold of {0}, which is {1}. See what that holds with `holdfast why {0}`",
        app.name,
        hold.id
    );

    let spec = ApprovalSpec { application_uid: application.uid().unwrap_or_default(), hold_id: id.clone() };
    let mut approval = Approval::new(&format!("{:.200}-{id}", app.name), spec);
    approval.metadata.owner_references = application.owner_ref(&()).map(|owner| vec![owner]);
    match Api::namespaced(api.into_client(), &app.namespace).create(&<_>::default(), &approval).await {
        Err(kube::Error::Api(status)) if status.is_already_exists() => {
            println!("hold {id} of {} is already approved", app.name)
        }
        other => {
            other.map_err(plain)?;
            println!("approved hold {id} of {} ({}):", app.name, hold.rules.join(", "));
            for object in &hold.objects {
                let id = ObjectId::new(&object.group, &object.kind, &object.namespace, &object.name);
                println!("  {id}: {}", object.message);
            }
            if let unlisted @ 1.. = (hold.count as usize).saturating_sub(hold.objects.len()) {
                println!("  and {unlisted} more");
            }
            if application.spec.suspend {
                println!("It takes effect after `holdfast resume {}`.", app.name);
            }
        }
    }
    Ok(())
}
