//! The project that a folder with no shaders gets.

use std::path::Path;

use super::Refusal;
use super::draft::{Block, Draft};
use crate::report::{Message, unwritable};

const FILES: [(&str, &str); 2] = [
    (
        "shaders/triangle.vert",
        "#version 450

layout(location = 0) out vec3 tint;

const vec2 CORNERS[3] = vec2[](vec2(0.0, -0.5), vec2(0.5, 0.5), vec2(-0.5, 0.5));

void main() {
    tint = vec3(equal(ivec3(gl_VertexIndex), ivec3(0, 1, 2)));
    gl_Position = vec4(CORNERS[gl_VertexIndex], 0.0, 1.0);
}
",
    ),
    (
        "shaders/triangle.frag",
        "#version 450

layout(location = 0) in vec3 tint;
layout(location = 0) out vec4 colour;

void main() {
    colour = vec4(tint, 1.0);
#ifdef GREY
    colour.rgb = vec3(dot(tint, vec3(0.2126, 0.7152, 0.0722)));
#endif
}
",
    ),
];

pub fn write(root: &Path, draft: &mut Draft) -> Result<(), Refusal> {
    // Both are checked first, so that a refusal leaves no half of the pair behind.
    if let Some((path, _)) = FILES.iter().find(|it| root.join(it.0).symlink_metadata().is_ok()) {
        let message =
            format!("found no shader, and cannot write a triangle: {path} exists already");
        let help =
            "`init` passes over what .gitignore names; run it in the folder that has the shaders";
        return Err(Message::error(message).with_help(help).into());
    }
    for (path, text) in FILES {
        let file = root.join(path);
        crate::outputs::create(&file, text.as_bytes())
            .map_err(|error| Message::error(unwritable(&file, error)))?;
        draft.shaders.push(Block { path: path.into(), ..Block::default() });
    }
    Ok(())
}
