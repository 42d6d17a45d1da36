//! Stands between the SDK and the host, to do what the SDK would not.

use std::hint::black_box;

use holdfast_sdk::component::{
    Component,
    bindings::{self, Guest, holdfast::plugin::types as wit},
};

use crate::Misbehaving;

/// The tests patch the byte after each `=` to get another plugin without building one.
static SETTINGS: [u8; 31] = *b"<version=\0 keeps=\0 secrets=\0 />";

/// More than the default limit on output.
const FLOOD_BYTES: usize = 300 << 20;

fn setting(position: usize) -> u8 {
    let settings = black_box(&SETTINGS).windows(2).filter(|pair| pair[0] == b'=');
    settings.map(|pair| pair[1]).nth(position).expect("there are three")
}

pub fn version() -> u8 {
    setting(0)
}

struct Exported;

impl Guest for Exported {
    fn describe() -> wit::Description {
        wit::Description {
            keeps_objects: setting(1) != 0,
            needs: Vec::from_iter((setting(2) != 0).then_some(wit::Capability::Secrets)),
            ..Component::<Misbehaving>::describe()
        }
    }

    fn render(request: wit::Request) -> Result<Vec<wit::Object>, Vec<wit::Diagnostic>> {
        let params = request.params.clone();
        let mut objects = Component::<Misbehaving>::render(request)?;
        if params.contains("\"flood\"") {
            objects[0].text = "x".repeat(FLOOD_BYTES);
        } else if params.contains("\"inconsistent\"") {
            objects[0].nodes[0].size = u32::MAX;
        }
        Ok(objects)
    }
}

bindings::export!(Exported with_types_in bindings);
