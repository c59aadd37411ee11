//! Paths as text, with `/` between their parts, so that every system reads them alike.

/// Whether `path` is absolute on any system.
pub(super) fn is_absolute(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/', ..] | [_, b':', b'/', ..])
}

/// A file's name in debug information. A path outside the project could reveal a user's name, so
/// only its last part is kept.
pub(super) fn public_name(path: &str) -> &str {
    let is_outside = is_absolute(path) || path.starts_with("../");
    path.rsplit('/').next().filter(|_| is_outside).unwrap_or(path)
}

/// `path` with no `.` part and no `..` after a name.
pub(super) fn normalise(path: &str) -> String {
    resolve(path, &mut |_| None)
}

/// Normalises `path`. `follow` says where a folder leads if it is a link.
fn resolve(path: &str, follow: &mut impl FnMut(&str) -> Option<String>) -> String {
    let root = path.bytes().take(2).take_while(|&byte| byte == b'/').count();
    let mut result = path[..root].to_owned();
    let last_start = |path: &str| path.rfind('/').map_or(0, |slash| slash + 1);
    let ends_in_name = |path: &str| !matches!(&path[last_start(path)..], "" | "." | "..");
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && ends_in_name(&result) {
            result = follow(&result).unwrap_or(result);
        }
        if part == ".." && ends_in_name(&result) {
            let parent = &result[..last_start(&result)];
            let is_root = parent.bytes().all(|byte| byte == b'/');
            result.truncate(parent.len() - usize::from(!is_root));
        } else {
            result.extend(ends_without_slash(&result).then_some('/'));
            result += part;
        }
    }
    result
}

fn ends_without_slash(path: &str) -> bool {
    !path.is_empty() && !path.ends_with('/')
}

/// The paths that an `#include` in the file `includer` tries, in order, if no folder is a link.
pub fn candidates(name: &str, angled: bool, includer: &str, folders: &[String]) -> Vec<String> {
    candidates_by(name, angled, includer, folders, |_| None)
}

pub(super) fn candidates_by(
    name: &str,
    angled: bool,
    includer: &str,
    folders: &[String],
    mut follow: impl FnMut(&str) -> Option<String>,
) -> Vec<String> {
    let name = name.replace('\\', "/");
    if is_absolute(&name) {
        return vec![resolve(&name, &mut follow)];
    }
    let own = &includer[..includer.rfind('/').map_or(0, |slash| slash + 1)];
    let folders = (!angled).then_some(own).into_iter().chain(folders.iter().map(String::as_str));
    let join =
        |folder: &str| if folder.is_empty() { name.clone() } else { format!("{folder}/{name}") };
    folders.map(|folder| resolve(&join(folder), &mut follow)).collect()
}
