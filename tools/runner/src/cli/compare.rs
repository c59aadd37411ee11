//! The `compare` command.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use bake_interface::{Stage, Target};
use bake_runner::{Data, Error, Outcome, Shader, Subject, Tolerance, Worker};

use super::report::{Tally, Verdict};
use super::{Common, folder};

/// How many times a shader that differs is run again, to see how far its rounding moves it.
const NUDGES: u64 = 16;

#[derive(clap::Args)]
pub struct Options {
    /// An exported folder, or one file
    left: PathBuf,
    /// Another, from the same sources
    right: Option<PathBuf>,
    /// How far apart two floats may be, as a share of the larger
    #[arg(long, default_value_t = Tolerance::default().0)]
    tolerance: f64,
    /// How many seeds to try on each shader
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// The second of each pair is DXIL baked with route = "dxc"
    #[arg(long)]
    dxc_route: bool,
    /// Runs each X.tesc with its X.tese, in place of every shader alone
    #[arg(long)]
    pairs: bool,
    /// Runs each X.tesc with its X.tese and its vertex shader, as SPIR-V and then as MSL
    #[arg(long, conflicts_with = "pairs")]
    pipelines: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(options: &Options) -> Result<ExitCode, Error> {
    let Options { left, right, tolerance, seeds, common, .. } = options;
    if !(0.0..1.0).contains(tolerance) {
        return Err(Error::Input("--tolerance must be at least 0 and below 1".into()));
    }
    let data = common.data()?;
    let mut one_level = data.clone();
    one_level.levels = 1;
    let pairs = folder::pairs(left, right.as_deref(), common.target, &common.only)?;
    let mut worker = common.worker()?;
    let mut tally = Tally::new("agree");
    let mut by_stage = BTreeMap::<Stage, usize>::new();
    for (name, files) in pairs {
        let Some(subjects) = options.subjects(&files) else { continue };
        let mut judge =
            |data| options.judge(&mut worker, &subjects, data).unwrap_or_else(|early| early);
        let mut verdict = judge(&data);
        if matches!(verdict, Verdict::Unsupported(Error::PartedQuad)) {
            verdict = match judge(&one_level) {
                Verdict::Good => Verdict::OneLevel,
                other => other,
            };
        }
        if matches!(verdict, Verdict::Good) {
            *by_stage.entry(Shader::load(&files[0])?.reflection.stage).or_default() += 1;
        }
        tally.add(&name, verdict);
    }
    let counts = by_stage.iter().map(|(stage, count)| format!("{count} {stage}"));
    println!("agree, by stage: {}", counts.collect::<Vec<_>>().join(", "));
    let device = &worker.device.name;
    Ok(tally.finish(&format!("on {device}, with {seeds} seeds and a tolerance of {tolerance}")))
}

fn hull_of(domain: &Path) -> Option<PathBuf> {
    let (stem, rest) = domain.file_name()?.to_str()?.rsplit_once(".tese.")?;
    Some(domain.with_file_name(format!("{stem}.tesc.{rest}")))
}

/// `X.vert`, or else the only vertex shader in the folder that is baked to tessellate on Metal.
fn vertex_of(domain: &Path) -> Option<PathBuf> {
    let (stem, rest) = domain.file_name()?.to_str()?.rsplit_once(".tese.")?;
    let namesake = domain.with_file_name(format!("{stem}.vert.{rest}"));
    let tessellates = |file: &PathBuf| {
        let reflection = Shader::load(file).map(|it| it.reflection);
        reflection.is_ok_and(|it| it.stage == Stage::Vertex && it.tessellation.is_some())
    };
    let beside = domain.parent()?.read_dir().ok()?.flatten().map(|it| it.path());
    match &Vec::from_iter(beside.filter(tessellates))[..] {
        [only] if !namesake.exists() => Some(only.clone()),
        _ => Some(namesake),
    }
}

impl Options {
    fn subjects(&self, files: &[PathBuf; 2]) -> Option<[Subject; 2]> {
        let alone = |[left, right]: [PathBuf; 2]| {
            let model = self.dxc_route.then(|| left.clone());
            [left.into(), Subject { model, ..right.into() }]
        };
        let mut subjects = alone(files.clone());
        if self.pairs || self.pipelines {
            let mut hulls = alone([hull_of(&files[0])?, hull_of(&files[1])?]);
            if self.pipelines {
                let vertex = vertex_of(&files[1])?;
                for hull in &mut hulls {
                    let file = vertex.with_extension(hull.file.extension()?);
                    hull.vertex = Some(Box::new(file.into()));
                }
            }
            subjects.iter_mut().zip(hulls).for_each(|(it, hull)| it.hull = Some(hull.into()));
        }
        Some(subjects)
    }

    /// A verdict that ends the comparison early is an `Err`.
    fn judge(
        &self,
        worker: &mut Worker,
        subjects: &[Subject; 2],
        data: &Data,
    ) -> Result<Verdict, Verdict> {
        let mut all = subjects.iter().chain(subjects.iter().filter_map(|it| it.hull.as_deref()));
        if let Some(missing) = all.find(|subject| !subject.file.exists()) {
            return Err(Verdict::Unpaired(missing.file.clone()));
        }
        // Both sides need the same data, even if only one reflection shows the addresses.
        let shows = |it: &Subject| Shader::load(&it.file).is_ok_and(|it| it.shows_addresses());
        let addresses = data.addresses || subjects.iter().any(shows);
        let tolerance = Tolerance(self.tolerance);
        let mut verdict = Verdict::Blank;
        for seed in (0..self.seeds).map(|round| data.seed.wrapping_add(round)) {
            let mut run = |subject: &Subject, nudge, points: &[_]| -> Result<Outcome, Verdict> {
                let mut data = data.clone();
                data.points = points.into();
                (data.seed, data.nudge, data.addresses) = (seed, nudge, addresses);
                worker.run(subject, &data).map_err(|error| Verdict::of_error(&subject.file, error))
            };
            let left = run(&subjects[0], data.nudge, &[])?;
            let right = run(&subjects[1], data.nudge, &left.points)?;
            let Some(first) = left.differences(&right, tolerance).into_iter().next() else {
                if matches!(verdict, Verdict::Blank) && !left.is_blank() {
                    verdict = Verdict::Good;
                }
                continue;
            };
            let is_metal = folder::is_for(Target::Msl, &subjects[1].file);
            let mut unexplained = |own: &Outcome, other, subject| {
                let (mut nudged, mut found) = (Vec::new(), own.differences(other, tolerance));
                while !found.is_empty() && (nudged.len() as u64) < NUDGES {
                    nudged.push(run(subject, nudged.len() as u64 + 1, &left.points)?);
                    found = own.stable_differences(other, tolerance, &nudged);
                }
                Ok(found)
            };
            // The CPU rounds otherwise than lavapipe, and takes the pixels in another order.
            let differences = unexplained(&left, &right, &subjects[0])?;
            if !(differences.is_empty()
                || is_metal && unexplained(&right, &left, &subjects[1])?.is_empty())
            {
                return Err(Verdict::Differs { seed, differences });
            }
            verdict = Verdict::Unstable(first);
        }
        Ok(verdict)
    }
}
