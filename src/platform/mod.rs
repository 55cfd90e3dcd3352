//! What differs between operating systems, and the system calls that need `unsafe`.
//!
//! `linux.rs` and `macos.rs` have the same functions. The other modules are the same on both, and are
//! all that the rest of the library sees.

pub(crate) mod children;
pub(crate) mod disk;
pub(crate) mod files;
pub(crate) mod locks;
pub(crate) mod mount;
pub(crate) mod processes;
pub(crate) mod sockets;

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
compile_error!("petasos runs on Linux and macOS. On Windows, build it inside WSL.");
