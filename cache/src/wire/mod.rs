//! What both ends of a connection share: `Library::connect` and `bake watch --listen`.
//!
//! These items are public for bake alone, and may change in any release.

mod message;
#[cfg(feature = "write")]
mod offer;
mod pace;
mod socket;
mod stream;

pub use tungstenite;

pub use self::message::*;
#[cfg(feature = "write")]
pub use self::offer::Offer;
pub use self::pace::Pace;
pub use self::socket::{Fault, Socket};
pub use self::stream::{Alarm, Sleeper, Stream};
