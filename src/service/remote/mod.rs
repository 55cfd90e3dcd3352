//! Sources on other machines: the service as lines of JSON, and both ends of a link that carries them.

mod diagnosis;
mod host;
mod link;
mod protocol;
mod receipts;
mod route;
mod server;
mod source;
mod unanswered;

pub use host::{Host, HostSettings, Machine};
pub use protocol::Open;
pub use route::Route;
pub use server::Server;
