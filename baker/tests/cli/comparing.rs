//! `bake compare`.
