//! TRC marker files, as Pose2Sim writes them for OpenSim: Y up, in metres, with its marker names.

use std::io::{self, Write};
use std::path::Path;

use super::csv::write_cells;
use crate::body::{Joint, Skeleton};

/// Each joint's marker. Pose2Sim's `Head` is the crown, so the point between the ears is named apart.
fn marker(joint: Joint) -> String {
    let (side, part) = joint.name().split_once('_').unwrap_or(("", joint.name()));
    let part = match part {
        "pelvis" => "hip",
        "head" => "midHead",
        "toe" => "bigToe",
        other => other,
    };
    [side.get(..1).unwrap_or(""), &part[..1]].concat().to_uppercase() + &part[1..]
}

/// Writes `rate` rows a second, for the file at `path`. A missing marker leaves its cells empty.
pub fn write(out: &mut impl Write, path: &Path, rate: f64, skeletons: &[Option<Skeleton>]) -> io::Result<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().replace(char::is_control, " ");
    let (rows, markers) = (skeletons.len(), Joint::COUNT);
    writeln!(out, "PathFileType\t4\t(X/Y/Z)\t{name}")?;
    writeln!(
        out,
        "DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\tOrigDataRate\tOrigDataStartFrame\tOrigNumFrames"
    )?;
    writeln!(out, "{rate}\t{rate}\t{rows}\t{markers}\tm\t{rate}\t1\t{rows}")?;
    writeln!(out, "Frame#\tTime\t{}\t\t\t", Joint::ALL.map(marker).join("\t\t\t"))?;
    write!(out, "\t")?;
    for number in 1..=markers {
        write!(out, "\tX{number}\tY{number}\tZ{number}")?;
    }
    writeln!(out)?;
    for (row, skeleton) in skeletons.iter().enumerate() {
        write!(out, "{}\t{:.6}", row + 1, row as f64 / rate)?;
        for joint in Joint::ALL {
            write_cells(out, '\t', skeleton.as_ref().map(|skeleton| skeleton.joints[joint].yzx().into()))?;
        }
        writeln!(out)?;
    }
    Ok(())
}
