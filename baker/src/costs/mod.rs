//! What each variant costs: for `bake report`, and for the budgets that `bake pack` keeps.

mod budgets;
mod command;
mod gpu;
mod growth;
mod idle;
mod ledger;
mod page;
mod shipping;

pub use self::budgets::enforce;
pub use self::command::{Report, ReportFiles};
pub use self::gpu::{Drivers, GPU_COMMAND, serve};
pub use self::idle::changes_nothing;
pub use self::shipping::{Shipment, open_base};
