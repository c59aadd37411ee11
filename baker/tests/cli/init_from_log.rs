//! `bake init --from`, with a build log.
