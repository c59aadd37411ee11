//! The buffers as the suite's own runner prints them, which is what `CHECK` lines are written for.

use std::fmt::Write;

use super::pipeline::Buffer;

/// LLVM's YAML writer starts a new line once a list has passed this column.
const WRAP: usize = 70;

pub fn text(buffers: &[Buffer]) -> String {
    let mut text = String::from("Buffers:\n");
    for buffer in buffers {
        let Buffer { name, format, channels, stride, elements, counters, .. } = buffer;
        let _ = writeln!(text, "  - Name:            {name}\n{}{format:?}", key("Format"));
        let sizes = [
            ("Channels", *channels, 1),
            ("Stride", *stride as usize, 0),
            ("ArraySize", elements.len(), 1),
        ];
        for (name, value, _) in sizes.into_iter().filter(|(_, value, usual)| value != usual) {
            let _ = writeln!(text, "{}{value}", key(name));
        }
        match counters[..] {
            [] => {}
            [counter] => text += &format!("{}{counter}\n", key("Counter")),
            _ => text += &list(key("Counters"), counters.iter().map(u32::to_string)),
        }
        let start = if elements.len() == 1 { key("Data") } else { "      - ".into() };
        text += if elements.len() == 1 { "" } else { "    Data:\n" };
        for bytes in elements {
            text += &list(start.clone(), format.words(bytes).map(|bits| format.text(bits)));
        }
        let [height, width, depth] =
            buffer.image.map_or([0; 3], |it| [it.height, it.width, it.depth]);
        let _ = writeln!(
            text,
            "    OutputProps:\n      Height: {height}\n      Width: {width}\n      Depth: {depth}"
        );
    }
    text + "DescriptorSets:\n"
}

fn key(name: &str) -> String {
    format!("    {:17}", format!("{name}:"))
}

fn list(start: String, items: impl Iterator<Item = String>) -> String {
    let (indent, mut text, mut line) = (start.len() + 2, String::new(), start + "[ ");
    for (index, item) in items.enumerate() {
        line += if index == 0 { "" } else { ", " };
        if line.len() > WRAP {
            text += &(std::mem::replace(&mut line, " ".repeat(indent)) + "\n");
        }
        line += &item;
    }
    text + &line + " ]\n"
}
