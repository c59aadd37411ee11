//! The codes of the records in a block of constants, for the writer and the reader.

pub const SET_TYPE: u64 = 1;
pub const NULL: u64 = 2;
pub const UNDEFINED: u64 = 3;
pub const INTEGER: u64 = 4;
pub const FLOAT: u64 = 6;
pub const AGGREGATE: u64 = 7;
pub const STRING: u64 = 8;
pub const C_STRING: u64 = 9;
pub const BINARY: u64 = 10;
pub const CAST: u64 = 11;
pub const ADDRESS: u64 = 12;
pub const ADDRESS_IN_BOUNDS: u64 = 20;
pub const DATA: u64 = 22;
