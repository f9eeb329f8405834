//! Reading one primitive's triangles and vertices into the avatar's single mesh.

use anyhow::{Context, Result, ensure};
use nalgebra::{Matrix3, Matrix4, Point2, Vector3};

use super::accessor::List;
use super::document::Document;
use super::material::Look;
use super::schema::Primitive;
use crate::avatar::{Avatar, Binding, Blend, Part, srgb_from_linear};

const TRIANGLES: u32 = 4;
const STRIP: u32 = 5;
const FAN: u32 = 6;

/// A bone that vertices can be bound to, and what takes them to its rest pose in the scene.
#[derive(Clone, Copy)]
pub struct Carrier {
    pub bone: u16,
    pub scene_from_mesh: Matrix4<f32>,
}

/// Adds a primitive. `joints` are its skin's, and `node` carries it where it has no weights.
pub fn append(
    document: &Document,
    primitive: &Primitive,
    look: Look,
    joints: &[Carrier],
    node: &Carrier,
    avatar: &mut Avatar,
) -> Result<()> {
    let open =
        |name: &str| primitive.attributes.get(name).and_then(|link| link.0).map(|index| List::read(document, index));
    let Some(positions) = open("POSITION").transpose()? else { return Ok(()) };
    let attribute = |name: &str| {
        let list = open(name).transpose()?;
        ensure!(list.as_ref().is_none_or(|list| list.count >= positions.count), "its {name} list is too short");
        Ok(list)
    };
    let (normals, colours) = (attribute("NORMAL")?, attribute("COLOR_0")?);
    let uvs = attribute(&format!("TEXCOORD_{}", look.uv_set))?;
    let mut influences = Vec::new();
    while let (Some(bones), Some(weights), [_, ..]) = (
        attribute(&format!("JOINTS_{}", influences.len()))?,
        attribute(&format!("WEIGHTS_{}", influences.len()))?,
        joints,
    ) {
        influences.push((bones, weights));
    }

    // Primitives often share one long list of vertices, so each takes only those that it uses.
    let mut triangles = triangles(document, primitive, positions.count)?;
    document.spend(positions.count)?;
    let mut renumbered = vec![None; positions.count];
    triangles.iter().flatten().for_each(|&vertex| renumbered[vertex as usize] = Some(0));
    document.spend(renumbered.iter().flatten().count() * size_of::<Binding>() * 2)?;

    let mesh = &mut avatar.mesh;
    let (mut shares, mut mirrored) = (Vec::new(), false);
    for (vertex, number) in renumbered.iter_mut().enumerate().filter(|(_, number)| number.is_some()) {
        *number = Some(mesh.positions.len() as u32);
        shares.clear();
        for (bones, weights) in &influences {
            for (slot, weight) in weights.numbers::<4>(vertex, 0.0).into_iter().enumerate() {
                ensure!(weight.is_finite(), "a vertex's weight is not a number");
                if weight > 0.0 {
                    shares.push((
                        joints
                            .get(bones.integer(vertex, slot) as usize)
                            .context("a vertex is bound to a joint that its skin lacks")?,
                        weight,
                    ));
                }
            }
        }
        let (binding, matrix) = bind(&mut shares, joints.first().filter(|_| !influences.is_empty()).unwrap_or(node));
        let linear = matrix.fixed_view::<3, 3>(0, 0).into_owned();
        mirrored = linear.determinant() < 0.0;
        avatar.skin.push(binding);
        mesh.positions.push(matrix.transform_point(&positions.numbers::<3>(vertex, 0.0).into()));
        let normal = normals.as_ref().map(|list| cofactors(&linear) * Vector3::from(list.numbers::<3>(vertex, 0.0)));
        mesh.normals.push(normal.unwrap_or_default() * if mirrored { -1.0 } else { 1.0 });
        if let Some(list) = &uvs {
            mesh.uvs.resize(mesh.positions.len() - 1, [0.0; 2]);
            mesh.uvs.push(look.uv_transform.transform_point(&Point2::from(list.numbers::<2>(vertex, 0.0))).into());
        }
        if let Some(list) = &colours {
            mesh.colours.resize(mesh.positions.len() - 1, [u8::MAX; 4]);
            mesh.colours.push(srgb_from_linear(list.numbers(vertex, 1.0)));
        }
    }
    for triangle in &mut triangles {
        *triangle = triangle.map(|vertex| renumbered[vertex as usize].unwrap_or_default());
        if mirrored {
            triangle.swap(1, 2);
        }
    }
    let start = mesh.triangles.len();
    mesh.triangles.append(&mut triangles);
    if mesh.triangles.len() > start {
        mesh.parts.push(Part { triangles: start..mesh.triangles.len(), material: look.material });
    }
    Ok(())
}

/// The four strongest shares as a binding, and their blended matrix.
fn bind(shares: &mut Vec<(&Carrier, f32)>, unweighted: &Carrier) -> (Binding, Matrix4<f32>) {
    if shares.is_empty() {
        return (Binding::rigid(unweighted.bone), unweighted.scene_from_mesh);
    }
    shares.sort_by(|first, second| second.1.total_cmp(&first.1));
    shares.truncate(4);
    let total: f32 = shares.iter().map(|share| share.1).sum();
    let (mut binding, mut matrix) =
        (Binding { bones: [0; 4], weights: [0.0; 4], blend: Blend::Linear }, Matrix4::zeros());
    for (slot, (carrier, weight)) in shares.iter().enumerate() {
        (binding.bones[slot], binding.weights[slot]) = (carrier.bone, weight / total);
        matrix += carrier.scene_from_mesh * (weight / total);
    }
    (binding, matrix)
}

/// The matrix that carries normals, up to scale. Unlike the inverse transpose, it always exists.
fn cofactors(matrix: &Matrix3<f32>) -> Matrix3<f32> {
    let matrix = matrix.normalize();
    Matrix3::from_columns(
        &[(1, 2), (2, 0), (0, 1)].map(|(first, second)| matrix.column(first).cross(&matrix.column(second))),
    )
}

/// Points and lines give no triangles.
fn triangles(document: &Document, primitive: &Primitive, vertices: usize) -> Result<Vec<[u32; 3]>> {
    let indices = primitive.indices.0.map(|index| List::read(document, index)).transpose()?;
    let count = indices.as_ref().map_or(vertices, |list| list.count);
    let (triangles, corners): (usize, fn(usize) -> [usize; 3]) = match primitive.mode.unwrap_or(TRIANGLES) {
        TRIANGLES => (count / 3, |at| [3 * at, 3 * at + 1, 3 * at + 2]),
        STRIP => (count.saturating_sub(2), |at| [at, at + 1 + at % 2, at + 2 - at % 2]),
        FAN => (count.saturating_sub(2), |at| [at + 1, at + 2, 0]),
        _ => return Ok(Vec::new()),
    };
    document.spend(triangles * size_of::<[u32; 3]>())?;
    let vertex = |corner: usize| indices.as_ref().map_or(corner as u32, |list| list.integer(corner, 0));
    let triangles: Vec<_> = (0..triangles).map(|at| corners(at).map(vertex)).collect();
    ensure!(
        triangles.iter().flatten().all(|&vertex| (vertex as usize) < vertices),
        "a triangle uses a vertex that is not there"
    );
    Ok(triangles)
}
