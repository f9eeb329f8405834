//! `duetcap rig`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::formats::{file, gltf, mesh, rig_json};
use crate::{output, rig};

/// Find the skeleton of a bare mesh or a 2D outline, and skin it
#[derive(clap::Args)]
pub struct Args {
    /// A .obj, .ply, .stl, .glb, .gltf or .vrm file; any rig that it has is ignored
    mesh: PathBuf,
    /// Files to write: .json (joints), .glb (skinned), .vrm (humanoids), .rrd (a view for Rerun)
    #[arg(short, long, value_name = "FILE", required = true, num_args = 1..)]
    output: Vec<PathBuf>,
    /// An edited rig JSON, whose joints replace those found
    #[arg(long, value_name = "FILE")]
    joints: Option<PathBuf>,
    #[command(flatten)]
    settings: rig::Settings,
}

pub fn run(args: Args) -> Result<()> {
    args.settings.check()?;
    let inputs: Vec<_> = args.joints.iter().chain([&args.mesh]).map(PathBuf::as_path).collect();
    for path in &args.output {
        let known = ["json", "glb", "vrm", "rrd"].contains(&file::extension(path).as_str());
        ensure!(known, "cannot write {}: its name must end in .json, .glb, .vrm or .rrd", path.display());
        file::check_output(path, &inputs)?;
    }
    let edits = args.joints.as_deref().map(rig_json::read).transpose()?;
    let mesh = mesh::read(&args.mesh)?;
    let mut rig = rig::extract(&mesh, &args.settings).with_context(|| format!("cannot rig {}", args.mesh.display()))?;
    if let Some((edits, path)) = edits.zip(args.joints) {
        rig = rig.edited(&edits).with_context(|| format!("cannot use the joints in {}", path.display()))?;
    }
    if let Some(path) = args.output.iter().find(|path| file::extension(path) == "vrm") {
        ensure!(
            rig.is_humanoid(),
            "cannot write {}: VRM needs a humanoid, and {} is {}",
            path.display(),
            args.mesh.display(),
            rig::NO_HUMANOID
        );
    }

    let name = args.mesh.file_stem().unwrap_or_default().to_string_lossy();
    let avatar = std::cell::LazyCell::new(|| rig.avatar(&mesh, &name));
    let kind = if rig.is_humanoid() { "a humanoid" } else { "a plain bone tree" };
    tracing::info!("{}: {kind} with {} joints", args.mesh.display(), rig.joints().len());
    for path in &args.output {
        match file::extension(path).as_str() {
            "json" => rig_json::write(path, &rig)?,
            "rrd" => output::write_rig_view(path, &rig, &mesh, &avatar)?,
            _ => gltf::write(path, &avatar, None)?,
        }
        tracing::info!("wrote {}", path.display());
    }
    Ok(())
}
