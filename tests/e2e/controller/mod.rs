//! From git to the cluster, and what a refused render leaves alone.

mod first_sync;
