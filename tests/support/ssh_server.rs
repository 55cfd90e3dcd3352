//! A real OpenSSH server on loopback, with keys of its own, that lets a sandbox's user log in to other sandboxes.

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use super::{Sandbox, wait_until};

pub struct SshServer {
    /// The machine at the far end. It has petasos in `~/.local/bin`.
    pub far: Sandbox,
    pub port: u16,
    daemon: Option<Child>,
}

fn quoted(word: impl AsRef<std::ffi::OsStr>) -> String {
    shell_words::quote(word.as_ref().to_str().unwrap()).into_owned()
}

fn make_key(sandbox: &Sandbox, name: &str) -> PathBuf {
    let path = sandbox.path(name);
    if !path.exists() {
        let made =
            sandbox.program("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(&path).status();
        assert!(made.expect("the tests of other machines need OpenSSH's client and server").success());
    }
    path
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl Sandbox {
    /// Gives this user's ssh a name for a port of loopback. It reads no other configuration.
    pub fn name_port(&mut self, name: &str, port: u16) {
        let (config, key, known) =
            (self.path("ssh_config"), make_key(self, "user_key"), self.path("known_hosts"));
        let entry = format!(
            "Host {name}\nHostName 127.0.0.1\nPort {port}\nHostKeyAlias {name}\nIdentityFile {}\nIdentitiesOnly yes\nIdentityAgent none\n\
             UserKnownHostsFile {}\nGlobalKnownHostsFile /dev/null\nKexAlgorithms curve25519-sha256\n",
            key.display(),
            known.display()
        );
        fs::write(&config, fs::read_to_string(&config).unwrap_or_default() + &entry).unwrap();
        self.set("PETASOS_SSH", format!("ssh -F {}", config.display()));
    }

    pub fn write_settings(&mut self, text: &str) {
        let path = self.path("settings.toml");
        fs::write(&path, text).unwrap();
        self.set("PETASOS_SETTINGS", path);
    }

    /// A shell command that runs its arguments as this sandbox's user.
    pub fn login(&self) -> String {
        let variables = self
            .variables()
            .iter()
            .map(|(name, value)| quoted(format!("{}={}", name.display(), value.display())));
        format!("env -i {}", variables.collect::<Vec<_>>().join(" "))
    }
}

impl SshServer {
    /// `near` reaches it as `name`.
    pub fn start(near: &mut Sandbox, name: &str, far: Sandbox) -> Self {
        let programs = far.path("user/.local/bin");
        fs::create_dir_all(&programs).unwrap();
        std::os::unix::fs::symlink(far.command(&[]).get_program(), programs.join("petasos")).unwrap();
        // The file `profile` stands for what the user's shell does at a login.
        far.script(
            "login",
            &format!(
                "cd {} && . ../profile && exec {} sh -c \"$SSH_ORIGINAL_COMMAND\"",
                quoted(far.path("user")),
                far.login()
            ),
        );
        fs::write(far.path("profile"), "").unwrap();
        let host_key = fs::read_to_string(make_key(&far, "host_key").with_extension("pub")).unwrap();
        let mut server = Self { far, port: 0, daemon: None };
        while server.daemon.is_none() {
            server.port = free_port();
            server.listen();
        }
        near.name_port(name, server.port);
        fs::copy(near.path("user_key.pub"), server.far.path("authorized_keys")).unwrap();
        let known = near.path("known_hosts");
        fs::write(&known, fs::read_to_string(&known).unwrap_or_default() + &format!("{name} {host_key}"))
            .unwrap();
        server
    }

    /// It stays down if the port has been taken meanwhile.
    pub fn listen(&mut self) {
        let (folder, log) = (self.far.path(""), self.far.path("sshd.log"));
        let config = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {folder}host_key\nAuthorizedKeysFile {folder}authorized_keys\nPidFile none\nStrictModes no\n\
             UsePAM no\nPermitUserRC no\nPrintLastLog no\nPermitRootLogin yes\nSetEnv HOME={folder}user\nForceCommand {folder}bin/login\n",
            port = self.port,
            folder = folder.display()
        );
        fs::write(folder.join("sshd_config"), config).unwrap();
        fs::write(&log, "").unwrap();
        // As root it needs this empty folder, which a container may lack.
        let _ = fs::create_dir("/run/sshd");
        let mut command = self.far.program("/usr/sbin/sshd");
        command.args(["-D", "-f"]).arg(folder.join("sshd_config")).arg("-E").arg(&log).stdout(Stdio::null());
        let mut daemon = command.spawn().expect("the tests of other machines need OpenSSH's server");
        let said = || fs::read_to_string(&log).unwrap();
        wait_until("sshd listens or ends", || {
            said().contains("Server listening") || daemon.try_wait().unwrap().is_some()
        });
        let is_up = said().contains("Server listening");
        assert!(is_up || said().contains("Address already in use"), "{}", said());
        self.daemon = is_up.then_some(daemon);
    }

    /// Logins that have begun go on.
    pub fn stop_listening(&mut self) {
        if let Some(mut daemon) = self.daemon.take() {
            daemon.kill().and_then(|()| daemon.wait()).unwrap();
        }
    }
}

impl Drop for SshServer {
    fn drop(&mut self) {
        self.stop_listening();
    }
}
