//! Finds and runs the outside programs that judge bake's output.
