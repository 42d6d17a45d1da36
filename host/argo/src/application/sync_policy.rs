use holdfast_api::SyncPolicy;
use holdfast_plan::Options;
use serde_json::{Value, json};

use super::{Conversion, typed};
use crate::{items, text};

const PLACE: &str = "spec.syncPolicy";

impl Conversion<'_> {
    pub(super) fn sync_policy(&mut self, given: &Value) -> Result<SyncPolicy, String> {
        let mut policy = Value::from(self.known(given, PLACE, "automated syncOptions retry"));
        // An empty map turns automation on.
        if given["automated"].is_object() {
            let place = format!("{PLACE}.automated");
            policy["automated"] = self.known(&given["automated"], &place, "enabled prune selfHeal allowEmpty").into();
        }
        policy["retry"] = self.known(&given["retry"], &format!("{PLACE}.retry"), "limit backoff").into();
        let place = format!("{PLACE}.retry.backoff");
        let mut backoff = self.known(&given["retry"]["backoff"], &place, "duration factor maxDuration");
        backoff.retain(|_, value| *value != "");
        // Argo CD takes a bare number for seconds.
        for value in backoff.values_mut().filter(|value| text(value).parse::<u32>().is_ok()) {
            *value = json!(format!("{}s", text(value)));
        }
        policy["retry"]["backoff"] = backoff.into();
        if given["syncOptions"].is_array() {
            policy["syncOptions"] =
                items(&given["syncOptions"]).iter().filter(|option| self.is_honoured(option)).cloned().collect();
        }
        typed(policy, PLACE)
    }

    fn is_honoured(&mut self, option: &Value) -> bool {
        let mut ignored = Vec::new();
        let fault = match option.as_str() {
            Some(option) => Options::default().set(option, &mut ignored).err().or(ignored.pop()),
            None => Some(format!("{option} is not a sync option")),
        };
        self.left_out.extend(fault.iter().map(|fault| format!("{PLACE}.syncOptions: {fault}")));
        fault.is_none()
    }
}
