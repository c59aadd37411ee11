//! `bake layout --toml` keeps what the user has noted in a layout.

use super::{LIT, LIT_VALUE, head, paste};
use crate::project::{Project, fragment};

const LAYOUT: &str = "# About the scene.
[layout.scene]  # On the header.
# Before the heaps.
heap_set = 4  # Beside the heaps.
varyings = [
  'UV',  # Of the first map.
]

# About the table.
[layout.scene.set.0]
bindless = true
# start = { push_constant = 0 }

[layout.scene.set.1]
bindless = true
bindings = [  # Beside the list.
  # Above the shadows.
  { name = 'shadows', slot = 5 },  # Beside the shadows.
  { name = 'camera', slot = 0 },  # Beside the camera.
  # { name = 'fog', slot = 9 },
]
";

const LATER: &str = "\n# About another.\n[layout.'other#one']\n";

#[test]
fn each_comment_stays_with_its_line() {
    let head = head("a.frag");
    let project = Project::new(&format!("{head}\n{LAYOUT}{LATER}").replace('\n', "\r\n"));
    let head = head + "\n";
    let table = paste(project.write("a.frag", fragment(LIT, LIT_VALUE)), &head);
    for part in [
        "# About the scene.\n[layout.scene]  # On the header.\n# Before the heaps.\nheap_set = 4  # Beside",
        "varyings = [\n  'UV',  # Of the first map.\n]\n",
        "\n# About the table.\n[layout.scene.set.0]\nbindless = true\n# start = { push_constant = 0 }\n",
        "bindings = [  # Beside the list.\n  { name = \"camera\", slot = 0",
        "},  # Beside the camera.\n  # { name = 'fog', slot = 9 },\n  # Above the shadows.\n  { name = \"shadows\"",
        "},  # Beside the shadows.",
    ] {
        assert!(table.contains(part), "no `{part}` in:\n{table}");
    }
    assert!(!table.contains("another"));
    let comments = |table: &str| table.matches('#').count();
    assert_eq!(comments(&paste(&project, &head)), comments(&table));
}

#[test]
fn an_imported_layout_keeps_its_own_files_comments_in_any_form() {
    let project =
        Project::new(&format!("import = ['lib/scene.toml']  # Not this.\n{}", head("a.frag")));
    let layout = "[layout.scene]\nset.1.bindless = true  # Dotted.\n\n# A block.\n\
                  [[layout.scene.set.1.bindings]]\nname = 'camera'  # Inside it.\nslot = 7\n";
    project.write("lib/scene.toml", layout).write("a.frag", fragment(LIT, LIT_VALUE));
    let table = project.run(&["layout", "--toml"]).exits(0).stdout.clone();
    for part in [
        "bindless = true  # Dotted.\n",
        "  # A block.\n  { name = \"camera\", slot = 7",
        "},  # Inside it.",
    ] {
        assert!(table.contains(part), "no `{part}` in:\n{table}");
    }
    assert!(!table.contains("Not this"));
}
