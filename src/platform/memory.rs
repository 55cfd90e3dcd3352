//! A setting of the C library's allocator.
#![allow(unsafe_code)]

/// glibc grows a thread's heap page by page, each time with a system call that stalls the other threads.
/// That is a tenth of a short query. Room that is reserved and not used takes no memory.
pub(crate) fn grow_heaps_in_strides() {
    // SAFETY: the call takes two integers, under the allocator's own lock.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_TOP_PAD, 2 << 20);
        // Setting any option fixes this limit, which would otherwise rise by itself.
        libc::mallopt(libc::M_MMAP_THRESHOLD, 4 << 20);
    }
}
