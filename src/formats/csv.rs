//! The joints CSV: `time`, then `<joint>_x,_y,_z` in world metres.

use std::io::{self, Write};

use crate::body::{Joint, Skeleton};

/// Writes one row for each time. A missing skeleton or coordinate leaves its cells empty.
pub fn write(out: &mut impl Write, times: &[f64], skeletons: &[Option<Skeleton>]) -> io::Result<()> {
    write!(out, "time")?;
    for name in Joint::ALL.map(Joint::name) {
        write!(out, ",{name}_x,{name}_y,{name}_z")?;
    }
    writeln!(out)?;
    for (time, skeleton) in times.iter().zip(skeletons) {
        write!(out, "{time:.6}")?;
        for joint in Joint::ALL {
            write_cells(out, ',', skeleton.as_ref().map(|skeleton| skeleton.joints[joint].into()))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

/// Writes a point's three cells to five decimals, each after a separator; empty ones if it is unknown.
pub(super) fn write_cells(out: &mut impl Write, separator: char, point: Option<[f64; 3]>) -> io::Result<()> {
    match point.filter(|point| point.iter().all(|value| value.is_finite())) {
        Some([x, y, z]) => write!(out, "{separator}{x:.5}{separator}{y:.5}{separator}{z:.5}"),
        None => write!(out, "{separator}{separator}{separator}"),
    }
}
