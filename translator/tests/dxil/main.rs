//! The DXIL writer, judged by the validator inside DXC. `baker/tests/execution` checks its numbers.

mod features;
mod harness;
mod refusals;
mod signatures;
