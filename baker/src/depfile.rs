//! `--depfile`: a bake's inputs and outputs as a rule for make or ninja.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::outputs::{Kind, Outputs, real};
use crate::report::{Message, Reporter};

/// No way of writing these suits every version of make, ninja and CMake.
const UNREADABLE: &str = "'&\"?*[]%=;|<>^`\n\r\t";

/// The length of a link's name, which is a hash of its target.
const NAME_LENGTH: usize = 16;

pub struct Rule<'a> {
    pub depfile: &'a Path,
    pub stamp: &'a Path,
    pub cache: &'a Path,
    pub inputs: BTreeSet<PathBuf>,
    /// What the bake wrote, so that it runs again if one is deleted.
    pub files: Vec<PathBuf>,
    /// An export's folder, and the names in it.
    pub exported: Option<(&'a Path, Vec<String>)>,
}

impl Rule<'_> {
    /// Beside the stamp, unless the links would then ship with an export.
    fn links_folder(&self) -> PathBuf {
        let stamp = real(self.stamp);
        if self.exported.as_ref().is_some_and(|(folder, _)| stamp.starts_with(real(folder))) {
            let cache = self.cache.strip_prefix(real(".".as_ref())).unwrap_or(self.cache);
            return cache.join(format!(".{}.links", plain_name(&stamp)));
        }
        let name = self.stamp.file_name().unwrap_or_default().display();
        self.stamp.with_file_name(format!(".{name}.links"))
    }

    /// The stamp is touched if the bake's results are current, and else removed.
    pub fn write(
        self,
        is_current: impl Fn() -> bool,
        outputs: &Outputs,
        reporter: &Reporter,
    ) -> io::Result<()> {
        let mut links = Links { folder: self.links_folder(), ..Links::default() };
        let mut paths = Vec::from_iter(self.inputs.iter().map(|path| links.readable(path)));
        // Outputs are named through links, or a build that also lists them as outputs would see a cycle.
        for file in self.files.iter().filter(|file| file.is_file()) {
            paths.extend(links.to(&std::path::absolute(file)?));
        }
        if let Some((folder, names)) = &self.exported {
            let folder = std::path::absolute(folder)?;
            let way = links.to(&folder).unwrap_or(folder.clone());
            let has_plain_way = way != folder || !has_any(&folder.to_string_lossy(), UNREADABLE);
            for name in names {
                paths.extend(match has_plain_way && !has_any(name, UNREADABLE) {
                    true => Some(way.join(name)),
                    false => links.to(&folder.join(name)),
                });
            }
        }
        if let Some(path) = links.finish() {
            reporter.warn(Message::error(format!(
                    "make and ninja may misread the path {} in the depfile, and then bake every time",
                    path.display()
                )).with_help("rename it, or allow symbolic links beside the stamp"));
        }

        let paths = paths.iter().map(|path| escaped(path)).collect::<io::Result<Vec<_>>>()?;
        let mut text = escaped(self.stamp)? + ":";
        text.extend(paths.iter().map(|path| format!(" \\\n  {path}")));
        // Without a rule of its own, an input that was deleted would stop make.
        text.extend(paths.iter().map(|path| format!("\n{path}:")));
        outputs.write_last(self.depfile, Kind::Depfile, (text + "\n").as_bytes())?;
        let kind = if self.stamp == self.depfile { Kind::Depfile } else { Kind::Stamp };
        if kind == Kind::Stamp {
            outputs.write_last(self.stamp, kind, b"\n")?;
        }
        // The sources are checked last, because an edit made before the stamp would pass for baked.
        if is_current() { Ok(()) } else { outputs.remove(self.stamp, kind) }
    }
}

/// Symbolic links with plain names, in a hidden folder.
#[derive(Default)]
struct Links {
    folder: PathBuf,
    /// By target. `None` where the system refused.
    made: HashMap<PathBuf, Option<PathBuf>>,
    unreadable: Option<PathBuf>,
}

impl Links {
    fn to(&mut self, target: &Path) -> Option<PathBuf> {
        let make = || {
            let link = self.folder.join(plain_name(target));
            let is_there = link.read_link().is_ok_and(|old| old == target);
            let made = || fs::create_dir_all(&self.folder).and_then(|()| symlink(target, &link));
            // Wine reports success and makes no link, and ninja would then bake every time.
            (is_there || made().is_ok() && link.is_symlink()).then_some(link)
        };
        self.made.entry(target.into()).or_insert_with(make).clone()
    }

    /// The path, or a way to it that leaves out the last part that a build tool would misread.
    fn readable(&mut self, path: &Path) -> PathBuf {
        // ninja drops a `..` with the name before it, which may be a link's.
        if let Some(up) = path.ancestors().find(|part| part.ends_with("..")) {
            return self.readable(
                &real(up).iter().chain(path.iter().skip(up.iter().count())).collect::<PathBuf>(),
            );
        }
        // To make, `a(b)` is a member of an archive.
        let is_odd = |part: &Path| {
            let name = part.file_name().unwrap_or_default();
            let is_member = |name: &str| part == path && name.ends_with(')');
            name.to_str().is_none_or(|name| has_any(name, UNREADABLE) || is_member(name))
        };
        let Some(odd) = path.ancestors().find(|part| is_odd(part)) else { return path.into() };
        match self.to(odd) {
            Some(link) => link.iter().chain(path.iter().skip(odd.iter().count())).collect(),
            None => self.unreadable.insert(path.into()).clone(),
        }
    }

    /// Removes the links of earlier bakes. Gives a path that needed one and has none.
    fn finish(self) -> Option<PathBuf> {
        let needed = BTreeSet::from_iter(self.made.into_values().flatten());
        for found in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let path = found.path();
            if path.is_symlink()
                && found.file_name().len() == NAME_LENGTH
                && !needed.contains(&path)
            {
                // To Windows, a link to a folder is a folder.
                let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir(&path));
            }
        }
        self.unreadable
    }
}

fn plain_name(path: &Path) -> String {
    blake3::hash(path.as_os_str().as_encoded_bytes()).to_hex()[..NAME_LENGTH].into()
}

fn has_any(text: &str, letters: &str) -> bool {
    text.contains(|letter| letters.contains(letter))
}

fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    match target.is_dir() {
        true => std::os::windows::fs::symlink_dir(target, link),
        false => std::os::windows::fs::symlink_file(target, link),
    }
}

/// As make, ninja and CMake all read it.
fn escaped(path: &Path) -> io::Result<String> {
    let text = path.to_str().filter(|text| !has_any(text, "\n\r\t;|="));
    let text = text.ok_or_else(|| io::Error::other(format!("it cannot hold the path {path:?}")))?;
    let text = text.replace(std::path::MAIN_SEPARATOR, "/");
    let (drive, rest) = text.split_at(if text.get(1..3) == Some(":/") { 2 } else { 0 });
    Ok(drive.to_owned()
        + &rest.replace(':', "\\:").replace('$', "$$").replace('#', "\\#").replace(' ', "\\ "))
}
