//! WASI 0.2, for languages whose runtime needs it. It gives nothing that could make a render impure.

use std::time::Duration;

use wasmtime::{
    Result,
    component::{HasSelf, Linker, Resource, ResourceTable},
};
use wasmtime_wasi::{
    HostWallClock, WasiCtx, WasiCtxView, WasiView,
    clocks::WasiClocksView,
    p2::{
        DynPollable,
        bindings::{
            clocks::monotonic_clock,
            random::{insecure, random},
        },
        pipe::MemoryOutputPipe,
    },
};

use super::Call;

/// Of standard output and standard error together. A plugin that writes more is told that they are closed.
const MAX_PRINTED_BYTES: usize = 1 << 20;

const MAX_RANDOM_BYTES: u64 = 1 << 20;

/// Streams and timers, which the host keeps outside the plugin's memory.
const MAX_RESOURCES: usize = 10_000;

/// No files, variables, arguments or sockets.
pub(super) struct Wasi {
    context: WasiCtx,
    table: ResourceTable,
    printed: MemoryOutputPipe,
    secret_stream: Option<blake3::OutputReader>,
    public_stream: blake3::OutputReader,
}

/// It is always the start of 1970.
struct Stopped;

impl HostWallClock for Stopped {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        Duration::ZERO
    }
}

pub(super) fn add_to(linker: &mut Linker<Call>) -> Result<()> {
    wasmtime_wasi::p2::add_to_linker_sync(linker)?;
    linker.allow_shadowing(true);
    monotonic_clock::add_to_linker::<_, HasSelf<_>>(linker, |call| call)?;
    random::add_to_linker::<_, HasSelf<_>>(linker, |call| call)?;
    insecure::add_to_linker::<_, HasSelf<_>>(linker, |call| call)
}

impl Wasi {
    fn new() -> Box<Self> {
        let printed = MemoryOutputPipe::new(MAX_PRINTED_BYTES);
        let mut context = WasiCtx::builder();
        context.stdout(printed.clone()).stderr(printed.clone()).wall_clock(Stopped).insecure_random_seed(0);
        context.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_RESOURCES);
        let public_stream = blake3::Hasher::new().finalize_xof();
        Box::new(Self { context: context.build(), table, printed, secret_stream: None, public_stream })
    }

    pub fn printed(&self) -> String {
        String::from_utf8_lossy(&self.printed.contents()).into_owned()
    }
}

impl Call {
    fn wasi(&mut self) -> &mut Wasi {
        self.wasi.get_or_insert_with(Wasi::new)
    }
}

impl WasiView for Call {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let Wasi { context, table, .. } = self.wasi();
        WasiCtxView { ctx: context, table }
    }
}

/// Time stands still, and a sleep ends at once: the time limit cannot interrupt a call that waits in the host.
impl monotonic_clock::Host for Call {
    fn now(&mut self) -> Result<u64> {
        Ok(0)
    }

    fn resolution(&mut self) -> Result<u64> {
        Ok(1)
    }

    fn subscribe_instant(&mut self, _: u64) -> Result<Resource<DynPollable>> {
        self.subscribe_duration(0)
    }

    fn subscribe_duration(&mut self, _: u64) -> Result<Resource<DynPollable>> {
        self.clocks().subscribe_duration(0)
    }
}

fn draw(stream: &mut blake3::OutputReader, length: u64) -> Vec<u8> {
    let mut bytes = vec![0; length.min(MAX_RANDOM_BYTES) as usize];
    stream.fill(&mut bytes);
    bytes
}

fn number(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(bytes.try_into().expect("eight were drawn"))
}

/// Languages make passwords from this, so it comes from the secret seed.
impl random::Host for Call {
    fn get_random_bytes(&mut self, length: u64) -> Result<Vec<u8>> {
        if self.wasi().secret_stream.is_none() {
            let seed = if self.world.is_some() { self.secret_seed()? } else { [0; 32] };
            self.wasi().secret_stream = Some(blake3::Hasher::new_keyed(&seed).finalize_xof());
        }
        Ok(draw(self.wasi().secret_stream.as_mut().expect("it was just set"), length))
    }

    fn get_random_u64(&mut self) -> Result<u64> {
        Ok(number(&self.get_random_bytes(8)?))
    }
}

impl insecure::Host for Call {
    fn get_insecure_random_bytes(&mut self, length: u64) -> Result<Vec<u8>> {
        Ok(draw(&mut self.wasi().public_stream, length))
    }

    fn get_insecure_random_u64(&mut self) -> Result<u64> {
        Ok(number(&self.get_insecure_random_bytes(8)?))
    }
}
