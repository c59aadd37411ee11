//! Paths as text, with `/` between their parts, so that every system reads them alike.

/// Whether `path` is absolute on any system.
pub(super) fn is_absolute(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/', ..] | [_, b':', b'/', ..])
}

/// `path` with no `.` part and no `..` after a name.
pub(super) fn normalise(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|&last| last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let root = &path[..path.bytes().take(2).take_while(|&byte| byte == b'/').count()];
    root.to_owned() + &parts.join("/")
}

/// The paths that an `#include` in the file `includer` tries, in order.
pub fn candidates(name: &str, angled: bool, includer: &str, folders: &[String]) -> Vec<String> {
    let name = name.replace('\\', "/");
    if is_absolute(&name) {
        return vec![normalise(&name)];
    }
    let own = &includer[..includer.rfind('/').map_or(0, |slash| slash + 1)];
    let folders = (!angled).then_some(own).into_iter().chain(folders.iter().map(String::as_str));
    let join =
        |folder: &str| if folder.is_empty() { name.clone() } else { format!("{folder}/{name}") };
    folders.map(|folder| normalise(&join(folder))).collect()
}
