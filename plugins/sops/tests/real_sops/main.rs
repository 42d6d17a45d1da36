//! The plugin against files that the real `sops` encrypts on the spot.

mod kustomized;
mod manifests;
mod random;
mod tools;
