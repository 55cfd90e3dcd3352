//! What differs between operating systems, and the system calls that need `unsafe`.

pub(crate) mod disk;
pub(crate) mod locks;
pub(crate) mod processes;
