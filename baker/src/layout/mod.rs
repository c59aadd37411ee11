//! `bake layout`: where the shaders of a layout bind their resources, and a table to propose.

mod command;
mod comments;
mod document;
mod listing;
mod pins;
mod proposal;
mod slots;
mod survey;

pub use self::command::ShowLayout;
