//! What `bake watch --on-demand` does for a game while a whole round is slow.

use std::thread;
use std::time::Duration;

use bake_cache::{Library, Target};

use crate::game::{PATIENCE, poll_until};
use crate::on_demand::{has, start, wait};
use crate::project::{Project, endless, fragment, holds};
use crate::used::switches;
use crate::watcher::{Watcher, save};

/// A game that draws `a` with `A39`, and a watcher whose whole round does not end.
struct Scene {
    library: Library,
    watcher: Watcher,
    project: Project,
}

impl Scene {
    fn new(flags: &[&str]) -> Self {
        let project = Project::new(&format!(
            "targets = ['spirv']\n[[shader]]\npath = 'early/*.frag'\n[[shader]]\npath = 'unused.frag'\n\
             [[shader]]\nname = 'a'\npath = 'a.frag'\nvariants = {{ {} }}\n[[shader]]\npath = 'late/*.frag'\n",
            switches(40)
        ));
        // These fill every thread, so a whole round never gets as far as `a` and its `own.h`.
        let slow = endless().replace("450\n", "450\n#include \"../knob.h\"\n");
        for index in 0..8 {
            let slow = slow.replace("< 1000", &format!("< (KNOB > 1 ? 100{index} : 1)"));
            project.write(&format!("{}/{index}.frag", ["early", "late"][index % 2]), slow);
        }
        let own =
            "#include \"knob.h\"\n#if A0\n#include \"own/own.h\"\n#else\n#define OWN 0\n#endif";
        project.write("a.frag", fragment(own, "KNOB + OWN + 2 * A39"));
        project.write("unused.frag", fragment("#include \"knob.h\"", "KNOB"));
        project.write("knob.h", "#define KNOB 0.25\n").write("own/own.h", "#define OWN 1\n");
        let watcher = start(&project, &[flags, &["-j1"]].concat());
        let mut library = project.library();
        wait(&mut library, &["A39"]).unwrap();
        watcher.round();

        save(&project, "knob.h", "#define KNOB 4.5\n");
        poll_until(&mut library, has(&["A39"], 6.5));
        Self { library, watcher, project }
    }

    fn save_own(&mut self, value: u8) {
        save(&self.project, "own/own.h", format!("#define OWN {value}\n"));
        poll_until(&mut self.library, has(&["A0"], f32::from(value) + 4.5));
    }

    /// The slow shaders fail in the end, and a game that had waited for that would be served too.
    fn assert_that_no_round_ended(&self) {
        let lines = Vec::from_iter(self.watcher.lines.try_iter());
        assert!(lines.iter().all(|line| line["type"] != "summary"), "{lines:?}");
    }
}

/// Long enough for the whole round that follows a request to start.
fn pause() {
    thread::sleep(Duration::from_millis(150));
}

#[test]
fn saves_and_requests_go_before_shaders_that_nobody_draws() {
    for flags in [&[][..], &["--poll=20"]] {
        let mut scene = Scene::new(flags);
        pause();
        // No round has read this variant's header, or watched its folder.
        assert!(holds(&wait(&mut scene.library, &["A0"]).unwrap(), 5.5));
        pause();
        scene.save_own(2);
        // The save of `knob.h` left this one as it was, since nobody used it.
        poll_until(&mut scene.library, |library, _| {
            holds(&library.find("unused.frag", "main", &[], Target::Spirv).unwrap(), 4.5)
        });
        scene.assert_that_no_round_ended();
    }
}

#[test]
fn requests_may_cancel_any_number_of_rounds() {
    let mut scene = Scene::new(&[]);
    for axis in 1..24 {
        pause();
        let variant = [(&*format!("A{axis}"), "1")];
        let shader = scene.library.wait("a", "main", &variant, Target::Spirv, PATIENCE).unwrap();
        assert!(holds(&shader, 4.5));
    }
    scene.assert_that_no_round_ended();
}

#[test]
fn an_error_in_a_variant_in_use_is_shown_at_once_and_a_save_mends_it() {
    let mut scene = Scene::new(&[]);
    wait(&mut scene.library, &["A0"]).unwrap();
    save(&scene.project, "own/own.h", "#error broken\n");
    let first = scene.watcher.next("diagnostic");
    assert!(first["severity"] == "note" && first.to_string().contains("broken"), "{first}");
    scene.save_own(2);
    scene.assert_that_no_round_ended();
}
