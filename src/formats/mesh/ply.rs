//! Stanford PLY, text and binary, with vertex colours or a texture.
//!
//! The body is read here, since the library reserves memory for whatever count a file claims.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use ply_rs_bw::parser::Parser;
use ply_rs_bw::ply::{DefaultElement, ElementDef, Encoding, PropertyType, ScalarType};

use super::flip;
use crate::avatar::{Material, Mesh, Part};
use crate::formats::texture::{self, Textures};

/// Parses the file at `path`, beside which its texture is looked for.
pub fn parse(bytes: &[u8], path: &Path) -> Result<Mesh> {
    let mut rest = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    ensure!(rest.starts_with(b"ply"), "it is not a PLY file");
    let header = Parser::<DefaultElement>::new().read_header(&mut rest).map_err(|error| {
        // The message's later lines are the library's parser state.
        anyhow!(
            "its header is broken: {}",
            error.to_string().lines().take(2).map(str::trim).collect::<Vec<_>>().join(" ")
        )
    })?;
    let mut body = Body { rest, encoding: header.encoding };
    let (mut mesh, mut corner_uvs) = (Mesh::default(), Vec::new());
    for element in header.elements.values().filter(|element| !element.properties.is_empty()) {
        match element.name.as_str() {
            "vertex" => vertices(&mut body, element, &mut mesh)?,
            "face" => faces(&mut body, element, &mut mesh, &mut corner_uvs)?,
            _ => body.rows(element, |_| Ok(()))?,
        }
    }
    crate::rig::check(&mesh)?;
    if corner_uvs.len() == 3 * mesh.triangles.len() {
        mesh = unwelded(&mesh, corner_uvs);
    }
    if let Some(name) = header.comments.iter().find_map(|comment| comment.strip_prefix("TextureFile ")) {
        let texture = Textures::new(path).get((), || texture::read(path, name.trim()));
        mesh.parts
            .push(Part { triangles: 0..mesh.triangles.len(), material: Material { texture, ..Material::default() } });
    }
    Ok(mesh)
}

/// Where the properties with these names are in an element's rows, if it has them all.
fn columns<const N: usize>(element: &ElementDef, names: [&str; N]) -> Option<[usize; N]> {
    let scalar =
        |name| element.properties.get_full(name).filter(|found| matches!(found.2.data_type, PropertyType::Scalar(_)));
    names.into_iter().map(|name| Some(scalar(name)?.0)).collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn vertices(body: &mut Body, element: &ElementDef, mesh: &mut Mesh) -> Result<()> {
    let position = columns(element, ["x", "y", "z"]).context("its vertices have no x, y and z")?;
    let (normal, colour) = (columns(element, ["nx", "ny", "nz"]), columns(element, ["red", "green", "blue"]));
    let uv = [["s", "t"], ["u", "v"], ["texture_u", "texture_v"]].into_iter().find_map(|names| columns(element, names));
    let fraction = colour.map(|[red, ..]| &element.properties[red].data_type);
    let scale = if matches!(fraction, Some(PropertyType::Scalar(ScalarType::Float | ScalarType::Double))) {
        255.0
    } else {
        1.0
    };
    body.rows(element, |row| {
        let value = |column: usize| row[column][0] as f32;
        mesh.positions.push(position.map(value).into());
        mesh.normals.extend(normal.map(|normal| nalgebra::Vector3::from(normal.map(value))));
        mesh.uvs.extend(uv.map(|uv| flip(uv.map(value))));
        let colour = colour.map(|colour| colour.map(|channel| (value(channel) * scale).round() as u8));
        mesh.colours.extend(colour.map(|[red, green, blue]| [red, green, blue, u8::MAX]));
        Ok(())
    })
}

fn faces(body: &mut Body, element: &ElementDef, mesh: &mut Mesh, corner_uvs: &mut Vec<[f32; 2]>) -> Result<()> {
    let column = |name| element.properties.get_index_of(name);
    let corners = column("vertex_indices").or(column("vertex_index")).context("its faces have no vertex_indices")?;
    let uvs = column("texcoord");
    body.rows(element, |row| {
        let corners = &row[corners];
        ensure!(corners.iter().all(|&vertex| vertex >= 0.0), "it has a negative index");
        for fan in (2..corners.len()).map(|last| [0, last - 1, last]) {
            mesh.triangles.push(fan.map(|corner| corners[corner] as u32));
            if let Some(uvs) = uvs.map(|uvs| row[uvs].as_chunks::<2>().0).filter(|uvs| uvs.len() == corners.len()) {
                corner_uvs.extend(fan.map(|corner| flip(uvs[corner].map(|value| value as f32))));
            }
        }
        Ok(())
    })
}

/// The mesh with a vertex for each corner, so that each can have texture coordinates of its own.
fn unwelded(mesh: &Mesh, uvs: Vec<[f32; 2]>) -> Mesh {
    fn by_corner<T: Copy>(mesh: &Mesh, list: &[T]) -> Vec<T> {
        mesh.triangles.as_flattened().iter().filter_map(|&vertex| list.get(vertex as usize).copied()).collect()
    }
    Mesh {
        positions: by_corner(mesh, &mesh.positions),
        normals: by_corner(mesh, &mesh.normals),
        colours: by_corner(mesh, &mesh.colours),
        triangles: (0..mesh.triangles.len() as u32)
            .map(|triangle| [0, 1, 2].map(|corner| 3 * triangle + corner))
            .collect(),
        uvs,
        parts: Vec::new(),
    }
}

/// The numbers after the header.
struct Body<'a> {
    rest: &'a [u8],
    encoding: Encoding,
}

impl Body<'_> {
    /// Hands over each row of an element, as the values of each property.
    fn rows(&mut self, element: &ElementDef, mut take: impl FnMut(&[Vec<f64>]) -> Result<()>) -> Result<()> {
        let mut row = vec![Vec::new(); element.properties.len()];
        for index in 0..element.count {
            let mut read = || {
                for (property, values) in element.properties.values().zip(&mut row) {
                    let (count, kind) = match &property.data_type {
                        PropertyType::Scalar(kind) => (1, kind),
                        PropertyType::List(count, kind) => (self.number(count)? as usize, kind),
                    };
                    values.clear();
                    for _ in 0..count {
                        values.push(self.number(kind)?);
                    }
                }
                take(&row)
            };
            read().with_context(|| format!("{} {} of {}", element.name, index + 1, element.count))?;
        }
        Ok(())
    }

    fn number(&mut self, kind: &ScalarType) -> Result<f64> {
        if self.encoding == Encoding::Ascii {
            let text = self.rest.trim_ascii_start();
            let word;
            (word, self.rest) = text.split_at(text.iter().position(u8::is_ascii_whitespace).unwrap_or(text.len()));
            ensure!(!word.is_empty(), "the file is cut short");
            let word = String::from_utf8_lossy(word);
            return word.parse().ok().with_context(|| format!("`{word:.20}` is not a number"));
        }
        Ok(match kind {
            ScalarType::Char => i8::from_le_bytes(self.bytes()?).into(),
            ScalarType::UChar => u8::from_le_bytes(self.bytes()?).into(),
            ScalarType::Short => i16::from_le_bytes(self.bytes()?).into(),
            ScalarType::UShort => u16::from_le_bytes(self.bytes()?).into(),
            ScalarType::Int => i32::from_le_bytes(self.bytes()?).into(),
            ScalarType::UInt => u32::from_le_bytes(self.bytes()?).into(),
            ScalarType::Float => f32::from_le_bytes(self.bytes()?).into(),
            ScalarType::Double => f64::from_le_bytes(self.bytes()?),
        })
    }

    /// The next binary number's bytes, least significant first.
    fn bytes<const N: usize>(&mut self) -> Result<[u8; N]> {
        let Some((&(mut bytes), rest)) = self.rest.split_first_chunk() else { bail!("the file is cut short") };
        self.rest = rest;
        if self.encoding == Encoding::BinaryBigEndian {
            bytes.reverse();
        }
        Ok(bytes)
    }
}
