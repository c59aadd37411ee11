//! Draws the default project with Vulkan and writes a PNG.
