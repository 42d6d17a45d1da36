//! The search for a secret value in all that Holdfast writes.

use std::{fs, io::Read, path::Path, process::Output};

use base64::{Engine, prelude::BASE64_STANDARD};
use holdfast_api::HOME;
use holdfast_test_support::Scene;
use serde_json::{Value, json};

pub const CANARY: &str = "canary_7Hq2xV9pLm4Zk";
pub const PLACEHOLDER: &str = "<path:secret/data/db#password>";

/// All that could be seen, each piece with where it was.
#[derive(Default)]
pub struct Evidence(pub Vec<(String, Vec<u8>)>);

impl Evidence {
    /// Status changes with each failure, so this is called after each.
    pub fn collect(&mut self, scene: &Scene) {
        for kind in ["Application", "Event", "SecretStore", "Approval"] {
            self.0.push((kind.to_owned(), json!(scene.plane().list(kind, HOME)).to_string().into()));
        }
        scene.plane().list("Secret", HOME).iter().for_each(|secret| self.inventory(secret));
    }

    /// Unpacks the object, if it is an inventory.
    pub fn inventory(&mut self, secret: &Value) {
        let Some(packed) = secret["data"]["inventory.json.gz"].as_str() else { return };
        let mut inventory = Vec::new();
        flate2::read::GzDecoder::new(&BASE64_STANDARD.decode(packed).unwrap()[..]).read_to_end(&mut inventory).unwrap();
        self.0.push(("inventory".to_owned(), inventory));
    }

    pub fn files(&mut self, folder: &Path) {
        for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            match fs::read(&path) {
                Ok(bytes) => self.0.push((path.file_name().unwrap().display().to_string(), bytes)),
                Err(_) => self.files(&path),
            }
        }
    }

    pub fn command(&mut self, output: Output) {
        self.0.push(("command".to_owned(), [output.stdout, output.stderr].concat()));
    }

    /// Where the canary is: as it is, backwards, or in base64 at any of the three alignments.
    pub fn leaks(&self) -> Vec<&str> {
        let encoded = (0..3).map(|skip| BASE64_STANDARD.encode(&CANARY[skip..skip + 15]));
        let forms: Vec<_> = encoded.chain([CANARY.to_owned(), CANARY.chars().rev().collect()]).collect();
        let leaks = |bytes: &[u8]| {
            let text = String::from_utf8_lossy(bytes);
            forms.iter().any(|form| text.contains(form))
        };
        self.0.iter().filter(|(_, bytes)| leaks(bytes)).map(|(place, _)| place.as_str()).collect()
    }
}
