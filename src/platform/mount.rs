//! What kind of file system a path is on, and whether other machines can reach it.

use std::path::Path;

use super::system;

/// On these, a lock is seen by other machines, unless a mount option switches that off.
const WITH_SHARED_LOCKS: [&str; 7] = ["nfs", "nfs4", "cifs", "smb3", "ceph", "gpfs", "lustre"];
const OPTIONS_FOR_LOCAL_LOCKS: [&str; 5] =
    ["nolock", "local_lock=all", "local_lock=posix", "nobrl", "localflock"];
/// A virtual machine's host counts as another machine.
const OTHER_NETWORKS: [&str; 8] = ["9p", "virtiofs", "vboxsf", "afs", "smbfs", "afpfs", "webdav", "macfuse"];
/// Any other FUSE file system is taken for a network, since most are.
const LOCAL_FUSE: [&str; 7] =
    ["bindfs", "cryfs", "encfs", "fuse-overlayfs", "gocryptfs", "mergerfs", "ntfs-3g"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mount {
    /// The type, such as `ext4` or `nfs4`.
    pub(crate) kind: String,
    /// `None` for a disk of this machine alone.
    pub(crate) network: Option<Locks>,
}

/// Who sees a lock that is taken on a network file system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Locks {
    AllMachines,
    ThisMachine,
}

impl Mount {
    /// The mount that holds `path`, or would hold it.
    pub(crate) fn of(path: &Path) -> Self {
        let existing = path.ancestors().find_map(|place| place.canonicalize().ok());
        match existing.and_then(|place| system::mount(&place)) {
            Some((kind, options)) => Self::with_options(kind, &options),
            None => Self { kind: "an unknown file system".into(), network: None },
        }
    }

    fn with_options(kind: String, options: &str) -> Self {
        let network = if WITH_SHARED_LOCKS.contains(&kind.as_str()) {
            let are_local = options.split(',').any(|option| OPTIONS_FOR_LOCAL_LOCKS.contains(&option));
            Some(if are_local { Locks::ThisMachine } else { Locks::AllMachines })
        } else {
            let is_remote_fuse = kind.strip_prefix("fuse.").is_some_and(|name| !LOCAL_FUSE.contains(&name));
            (is_remote_fuse || OTHER_NETWORKS.contains(&kind.as_str())).then_some(Locks::ThisMachine)
        };
        Self { kind, network }
    }

    pub(crate) fn is_network(&self) -> bool {
        self.network.is_some()
    }

    pub(crate) fn is_smb(&self) -> bool {
        matches!(self.kind.as_str(), "cifs" | "smb3" | "smbfs")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn type_and_options_tell_who_sees_a_lock() {
        for (kind, options, expected) in [
            ("ext4", "rw", None),
            ("fuse.gocryptfs", "rw", None),
            ("nfs4", "rw,vers=4.2,local_lock=none", Some(Locks::AllMachines)),
            ("nfs", "rw,vers=3,local_lock=flock", Some(Locks::AllMachines)),
            ("nfs", "rw,nolock,local_lock=all", Some(Locks::ThisMachine)),
            ("cifs", "rw,nounix,nobrl", Some(Locks::ThisMachine)),
            ("fuse.sshfs", "rw", Some(Locks::ThisMachine)),
            ("virtiofs", "rw", Some(Locks::ThisMachine)),
        ] {
            assert_eq!(Mount::with_options(kind.into(), options).network, expected, "{kind} {options}");
        }
    }
}
