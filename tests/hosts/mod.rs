//! Other machines, through a real OpenSSH server on loopback.

mod broken_links;
mod browser;
mod reaching;
mod reading;
mod serving;
mod working;

use std::fs;

use crate::support::{Sandbox, SshServer, now, tool};

const DOCKER: &str = "20260601_091228_ee65f5";

/// Each has the conversation `twin`, and one of its own.
fn laptop_and_server() -> (Sandbox, SshServer) {
    let (mut laptop, far) = (Sandbox::empty(), Sandbox::empty());
    for (sandbox, name, age) in [(&laptop, "laptop", 9_000.0), (&far, "server", 5_000.0)] {
        sandbox.keep_old_conversations();
        let seed = sandbox.seed();
        seed.chat("twin", now() - age - 50.0, &format!("title = 'Twin of the {name}'"));
        seed.chat(
            name,
            now() - age,
            &format!("title = 'Notes of the {name}', ended_at = started_at, estimated_cost_usd = 1.5"),
        );
        seed.message(name, "assistant", &format!("The kiln is at the {name}."), now() - age);
    }
    let server = SshServer::start(&mut laptop, "server", far);
    laptop.write_settings("[hosts.server]\n");
    (laptop, server)
}

fn on_server<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    [&["--host", "server"], arguments].concat()
}

/// Makes `far` the host `server`, with no ssh between them. `wrapper` goes before its petasos.
pub fn serve_directly(near: &mut Sandbox, far: &Sandbox, wrapper: &str) {
    let script = far.script("enter", &format!("exec {} {wrapper} \"$@\"", far.login()));
    let program = far.command(&[]).get_program().to_owned();
    near.write_settings(&format!(
        "[hosts.server]\ncommand = {script:?}\nterminal = {script:?}\nprogram = {program:?}\n"
    ));
}

/// The start of a command line that runs a program behind `tests/tools/faulty_link.py`.
pub fn faulty_link(far: &Sandbox, fault: &str) -> String {
    fs::create_dir_all(far.path("link")).unwrap();
    format!("python3 -S {:?} {:?} {fault}", tool("faulty_link.py"), far.path("link"))
}
