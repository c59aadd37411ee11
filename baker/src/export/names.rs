//! What exported files are called.

use bake_cache::write::{EntryPoint, Hash, named_choices};

/// What some file system gives a meaning to, or forbids in a name.
const RESERVED: [char; 10] = ['/', '\\', ':', '*', '?', '"', '<', '>', '|', '%'];

/// A shader's name as a path that cannot lead out of the folder.
pub fn shader_path(name: &str) -> String {
    let parts = name.split('/').filter(|part| !part.is_empty()).map(|part| {
        // Windows drops a name's last dots and spaces, so `.. ` leads up too.
        let is_dots = part.chars().all(|letter| letter == '.' || letter == ' ');
        if is_dots { "_".repeat(part.len()) } else { escaped(part) }
    });
    parts.collect::<Vec<_>>().join("/")
}

/// `NAME.ENTRY[.AXIS=VALUE…]`, which a target's extension follows.
pub fn stem(entry: &EntryPoint<Hash>, variant: u32) -> String {
    let mut name = format!("{}.{}", shader_path(&entry.name), escaped(&entry.entry));
    for (axis, value) in named_choices(&entry.axes, variant) {
        name += &format!(".{}={}", escaped(axis), escaped(value));
    }
    name
}

/// Windows keeps some names for devices, whatever follows a dot, and drops a name's last dots and spaces.
pub fn suits_windows(path: &str) -> bool {
    path.split('/').all(|name| {
        let stem = name.split('.').next().unwrap_or(name).trim_end().to_ascii_lowercase();
        let port = stem.strip_prefix("com").or(stem.strip_prefix("lpt"));
        let is_port = matches!(port.map(str::as_bytes), Some([b'1'..=b'9']));
        !is_port && !["con", "prn", "aux", "nul"].contains(&&*stem) && !name.ends_with(['.', ' '])
    })
}

fn escaped(text: &str) -> String {
    let escape = |letter: char| match letter.is_ascii_control() || RESERVED.contains(&letter) {
        true => format!("%{:02X}", letter as u32),
        false => letter.into(),
    };
    text.chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn devices_and_trailing_dots_do_not_suit_windows() {
        let names =
            ["aux.frag.main.spv", "s/COM1/a.spv", "s./a.spv", "auxiliary.spv", "s/com10.spv"];
        assert_eq!(names.map(super::suits_windows), [false, false, false, true, true]);
    }
}
