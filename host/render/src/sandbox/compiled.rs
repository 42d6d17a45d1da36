//! Machine code for plugins, kept on disk because compiling takes seconds.

use std::{
    borrow::Cow,
    fs::{self, File},
    hash::{DefaultHasher, Hash as _, Hasher},
    io::{self, Read},
    path::Path,
};

use blake3::Hash;
use wasmtime::{Engine, InstanceAllocationStrategy, component::Component};

use super::Lifetime;
use crate::cache::disk;

/// Some 50 large plugins, or versions of them.
pub const MAX_DISK_BYTES: u64 = 512 << 20;

/// The CRC-32 of any bytes that end in their own CRC-32.
const RESIDUE: u32 = 0x2144_df1c;

pub fn load(
    engine: &Engine,
    dir: Option<&Path>,
    lifetime: Lifetime,
    digest: &Hash,
    wasm: &[u8],
) -> wasmtime::Result<Component> {
    let Some(dir) = dir else { return Ok(compile(engine, wasm)?.0) };
    let mut settings = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut settings);
    let name = format!("{digest}-{:016x}", settings.finish());
    let path = dir.join(&name);
    // The name is part of the sum, so that one plugin's code cannot pass for another's.
    let mut checksum = crc32fast::Hasher::new();
    checksum.update(name.as_bytes());
    if let Some(component) = stored(engine, &path, lifetime, checksum.clone()) {
        return Ok(component);
    }
    let (component, code) = compile(engine, wasm)?;
    checksum.update(&code);
    disk::write(&path, &[&code, &checksum.finalize().to_le_bytes()]);
    disk::trim(dir, MAX_DISK_BYTES);
    Ok(component)
}

/// With an engine of its own, because an engine keeps its compiler's working memory: megabytes for each thread.
#[allow(unsafe_code)]
fn compile(engine: &Engine, wasm: &[u8]) -> wasmtime::Result<(Component, Vec<u8>)> {
    let compiler = Engine::new(engine.config().clone().allocation_strategy(InstanceAllocationStrategy::OnDemand))?;
    let component = as_component(wasm).map_err(wasmtime::Error::msg)?;
    // In the shared pool, a small plugin would queue behind every function of a large one.
    let code = rayon::ThreadPoolBuilder::new().build()?.install(|| compiler.precompile_component(&component))?;
    // SAFETY: wasmtime has just made these bytes.
    Ok((unsafe { Component::deserialize(engine, &code) }?, code))
}

/// What cargo builds from the SDK is a core module that carries its WIT. This wraps one, and passes a component on.
pub fn as_component(wasm: &[u8]) -> Result<Cow<'_, [u8]>, String> {
    const CORE_MODULE: &[u8] = b"\0asm\x01\0\0\0";
    if !wasm.starts_with(b"\0asm") {
        return Err("the file is not WebAssembly; use the component that `holdfast plugin build` makes".to_owned());
    }
    if !wasm.starts_with(CORE_MODULE) {
        return Ok(wasm.into());
    }
    let mut encoder = wit_component::ComponentEncoder::default();
    let component = encoder.module(wasm).and_then(|encoder| encoder.encode());
    component.map(Cow::Owned).map_err(|why| format!("it is a core module that cannot be made a component: {why:#}"))
}

/// The checksum finds damage. Forgery is kept out by the folder being private to its owner.
#[allow(unsafe_code)]
fn stored(engine: &Engine, path: &Path, lifetime: Lifetime, mut checksum: crc32fast::Hasher) -> Option<Component> {
    if lifetime == Lifetime::Command {
        let mut checksum = checksum.clone();
        sum_file(&File::open(path).ok()?, &mut checksum).ok()?;
        // SAFETY: `serialize` wrote these bytes, and we replace files by renaming, never in place.
        if let Ok(mapped) =
            (checksum.finalize() == RESIDUE).then(|| unsafe { Component::deserialize_file(engine, path) })?
        {
            return Some(mapped);
        }
    }
    // A service takes a copy: a mapped file would let later damage reach running code. So does a command whose
    // cache is on a `noexec` mount.
    let code = fs::read(path).ok()?;
    checksum.update(&code);
    // SAFETY: `serialize` wrote these bytes.
    (checksum.finalize() == RESIDUE).then(|| unsafe { Component::deserialize(engine, &code) }.ok())?
}

/// Through a small buffer, since faulting in a large one costs more than the sum.
fn sum_file(mut file: &File, checksum: &mut crc32fast::Hasher) -> io::Result<()> {
    let mut buffer = [0; 64 << 10];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(()),
            length => checksum.update(&buffer[..length]),
        }
    }
}
