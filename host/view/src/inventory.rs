//! The controller's records. They are only for those who may list Secrets in its namespace.

use std::{collections::HashMap, sync::Arc};

use holdfast_api::{Application, HOME, command_name};
use holdfast_plan::Inventory;
use holdfast_sync::{INVENTORY_LABEL, decode_inventory};
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client, ResourceExt, api::ListParams, core::PartialObjectMeta};

use crate::{Error, ErrorKind};

type Decoded = Result<Arc<Inventory>, Error>;

/// It is empty before the first sync.
pub async fn inventory(client: &Client, application_uid: &str) -> Decoded {
    let its_own = ListParams::default().labels(&format!("{INVENTORY_LABEL}={application_uid}"));
    let secrets = Api::<Secret>::namespaced(client.clone(), HOME).list(&its_own).await?;
    decode(application_uid, secrets.iter())
}

/// Those of all Applications, each with the name that commands have for it.
pub async fn inventories(client: &Client) -> Result<Vec<(String, Decoded)>, Error> {
    let (applications, secrets) =
        (Api::<PartialObjectMeta<Application>>::all(client.clone()), Api::<Secret>::namespaced(client.clone(), HOME));
    let (all, labelled) =
        (ListParams::default().match_any(), ListParams::default().match_any().labels(INVENTORY_LABEL));
    let (applications, secrets) = futures::try_join!(applications.list(&all), secrets.list(&labelled))?;
    let mut by_uid = HashMap::<_, Vec<_>>::new();
    for secret in &secrets {
        by_uid.entry(secret.labels().get(INVENTORY_LABEL)).or_default().push(secret);
    }
    let decoded = applications.iter().filter_map(|application| {
        let uid = application.uid()?;
        let inventory = decode(&uid, by_uid.get(&Some(&uid)).into_iter().flatten().copied());
        Some((command_name(&application.namespace()?, &application.name_any()), inventory))
    });
    Ok(decoded.collect())
}

fn decode<'a>(application_uid: &str, secrets: impl Iterator<Item = &'a Secret>) -> Decoded {
    let secrets: Vec<_> = secrets.map(|secret| serde_json::json!(secret)).collect();
    match decode_inventory(application_uid, &secrets) {
        Ok(loaded) if !loaded.damaged => Ok(loaded.inventory),
        Ok(_) => Err(Error::new(ErrorKind::Invalid, "the inventory is damaged, so nothing is deleted")),
        Err(error) => Err(Error::new(ErrorKind::Invalid, error.to_string())),
    }
}
