//! STL, binary and text.

use std::io::Cursor;

use anyhow::{Context, Result, ensure};

use crate::avatar::Mesh;

/// The bytes of a binary file's title, of its title and count, and of each triangle.
const TITLE: usize = 80;
const HEADER: usize = TITLE + 4;
const TRIANGLE: usize = 50;

/// Parses a file, and welds the corners that coincide.
pub fn parse(bytes: &[u8]) -> Result<Mesh> {
    let count = bytes.get(TITLE..).and_then(<[u8]>::first_chunk).map(|count| u32::from_le_bytes(*count) as usize);
    // A binary file's title may begin with "solid" too, so its length is what tells it from text.
    let plain = if count.is_some_and(|count| HEADER + count * TRIANGLE <= bytes.len()) {
        [&[0; TITLE], &bytes[TITLE..]].concat()
    } else {
        let text = encoding_rs::UTF_8.decode(bytes).0.to_ascii_lowercase();
        ensure!(
            text.trim_start().starts_with("solid") && text.contains("endsolid"),
            "it is cut short, or is not an STL file"
        );
        // The reader takes a single solid, which must have a name.
        let facets = text.lines().filter(|line| !line.contains("solid"));
        ["solid mesh"].into_iter().chain(facets).chain(["endsolid mesh"]).collect::<Vec<_>>().join("\n").into_bytes()
    };
    let stl = stl_io::read_stl(&mut Cursor::new(plain)).context("it is not a valid STL file")?;
    Ok(Mesh {
        positions: stl.vertices.iter().map(|vertex| vertex.0.into()).collect(),
        triangles: stl.faces.iter().map(|face| face.vertices.map(|vertex| vertex as u32)).collect(),
        ..Mesh::default()
    })
}
