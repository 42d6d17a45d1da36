//! The component built from `tests/misbehaving`, which lists its modes.

pub fn misbehaving() -> &'static [u8] {
    include_bytes!(concat!(env!("OUT_DIR"), "/misbehaving.wasm"))
}

/// Another version of it. In the mode `versioned`, any version but 0 drops every ServiceAccount.
pub fn misbehaving_variant(version: u8) -> Vec<u8> {
    patched(b"<version=", version)
}

/// One whose description promises to keep the objects that it is given.
pub fn misbehaving_with_promise() -> Vec<u8> {
    patched(b"<version=\0 keeps=", 1)
}

/// One whose description asks for the `secrets` capability.
pub fn misbehaving_with_needs() -> Vec<u8> {
    patched(b"<version=\0 keeps=\0 secrets=", 1)
}

fn patched(before: &[u8], value: u8) -> Vec<u8> {
    let mut wasm = misbehaving().to_vec();
    let at = wasm.windows(before.len()).position(|window| window == before).expect("the plugin holds its settings");
    wasm[at + before.len()] = value;
    wasm
}
