use std::fmt::Write;
use std::fs;

use fastrand::Rng;

use super::*;

const CORNERS: [[f32; 3]; 4] = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 2.0, 0.0], [0.0, 2.0, 0.5]];
const FACES: [[usize; 3]; 2] = [[0, 1, 2], [0, 2, 3]];
const OBJ: &str = "v 0 0 0\nv 1 0 0\nv 1 2 0\nv 0 2 0.5\nf 1 2 3 4\n";
const OUTLINE: &str = "v 0 0\nv 3 0\nv 3 1\nv 1 1\nv 1 3\nv 0 3\n";

fn load(name: &str, bytes: impl AsRef<[u8]>) -> Result<Mesh, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), bytes).unwrap();
    read(&folder.path().join(name)).map_err(|error| format!("{error:#}"))
}

fn ply(format: &str, body: &[u8]) -> Vec<u8> {
    let vertex = "element vertex 4\nproperty float x\nproperty float y\nproperty float z";
    let face = "element face 1\nproperty list uchar int vertex_indices";
    [format!("ply\nformat {format} 1.0\n{vertex}\n{face}\nend_header\n").as_bytes(), body].concat()
}

fn binary_ply(format: &str, bytes: fn(u32) -> [u8; 4]) -> Vec<u8> {
    let vertices = CORNERS.as_flattened().iter().flat_map(|value| bytes(value.to_bits()));
    ply(format, &vertices.chain([4]).chain((0..4).flat_map(bytes)).collect::<Vec<_>>())
}

/// One bent square in every form that we read.
fn samples() -> Vec<(&'static str, Vec<u8>)> {
    let (mut text_stl, mut binary_stl) =
        (String::from("solid\n"), format!("{:79}\n\x02\0\0\0", "solid trap").into_bytes());
    for corners in FACES.map(|face| face.map(|corner| CORNERS[corner])) {
        let vertices = corners.map(|[x, y, z]| format!("vertex {x} {y} {z}\n")).concat();
        write!(text_stl, "facet normal 0 0 0\nouter loop\n{vertices}endloop\nendfacet\n").unwrap();
        binary_stl.extend(
            [0; 12]
                .into_iter()
                .chain(corners.as_flattened().iter().flat_map(|value| value.to_le_bytes()))
                .chain([0; 2]),
        );
    }
    text_stl += "endsolid\n";
    let text_ply = String::from_utf8(ply("ascii", b"0 0 0\n1 0 0\n1 2 0\n0 2 0.5\n4 0 1 2 3\n")).unwrap();
    let windows = |text: &str| format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")).into_bytes();
    vec![
        ("踊り 1.OBJ", windows(OBJ)),
        ("a.obj", [b"# caf\xe9\n", OBJ.as_bytes()].concat()),
        ("a.stl", windows(&text_stl.to_uppercase())),
        ("a.stl", text_stl.into_bytes()),
        ("a.stl", binary_stl),
        ("a.ply", windows(&text_ply)),
        ("a.ply", text_ply.into_bytes()),
        ("a.ply", binary_ply("binary_little_endian", u32::to_le_bytes)),
        ("a.ply", binary_ply("binary_big_endian", u32::to_be_bytes)),
    ]
}

fn triangles(mesh: &Mesh) -> Vec<[[f32; 3]; 3]> {
    mesh.triangles.iter().map(|triangle| triangle.map(|vertex| mesh.positions[vertex as usize].into())).collect()
}

#[test]
fn every_form_gives_the_same_triangles() {
    for (name, bytes) in samples() {
        assert_eq!(
            triangles(&load(name, bytes).unwrap()),
            FACES.map(|face| face.map(|corner| CORNERS[corner])),
            "{name}"
        );
    }
}

#[test]
fn a_damaged_file_gives_a_sound_mesh_or_an_error_that_names_it() {
    let mut random = Rng::with_seed(3);
    for (name, whole) in samples().into_iter().chain([("a.obj", OUTLINE.into())]) {
        for _ in 0..150 {
            let (mut bytes, place) = (whole.clone(), random.usize(..whole.len()));
            match random.u8(..3) {
                0 => bytes.truncate(place),
                1 => bytes[place] = random.u8(..),
                _ => {
                    drop(bytes.splice(
                        place..place,
                        random.choice(["99999999999", "-", " nan ", "e99", "\n"]).unwrap().bytes(),
                    ))
                }
            }
            match load(name, bytes) {
                Ok(mesh) => {
                    assert!(triangles(&mesh).as_flattened().as_flattened().iter().all(|value| value.is_finite()))
                }
                Err(message) => assert!(message.contains(name), "{message}"),
            }
        }
    }
}

#[test]
fn errors_give_the_cause() {
    let huge = String::from_utf8(ply("ascii", b"0 0 0\n")).unwrap().replace("vertex 4", "vertex 4000000000");
    for (name, text, cause) in [
        ("a.obj", "", "no triangles"),
        ("a.obj", &OBJ.replace("0.5", "0,5"), "line 4"),
        ("a.obj", &OBJ.replace("0.5", "nan"), "vertex 4 is not a finite point"),
        ("a.obj", &OBJ.replace("0.5", "1e30"), "units across"),
        ("a.obj", &OBJ.replace(" 3 4\n", ""), "cut short"),
        ("a.obj", &format!("{OBJ}{}", "f 1 3 4\n".repeat(3000)), "no surface of a body"),
        ("a.obj", "v 0 0\nv 1 1\nv 2 2", "encloses nothing"),
        ("a.obj", "v 0 0\nv 1 1\nv 1 0\nv 0 1", "crosses itself"),
        ("a.obj", "v 0 0\nv 1 1\nv 1 0\nl 1 2 3", "closed outline"),
        ("a.ply", &huge, "vertex 2 of 4000000000: the file is cut short"),
        ("a.stl", "solid a\nfacet normal 0 0 1\n", "cut short"),
        ("a.ply", "ply\nformat ascii 1.0\nelement vertex many\n", "element vertex many"),
        ("a.fbx", "", "must be a .obj"),
    ] {
        let message = load(name, text).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn materials_and_textures_are_kept_and_a_missing_one_is_no_error() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    image::RgbImage::new(2, 2).save(path("skin tone.png")).unwrap();
    let library =
        "newmtl skin\nKd 0 0 0\nmap_Kd C:\\art\\Skin Tone.PNG\nnewmtl coat\nKd 1 0 0\nd 0.5\nmap_Kd gone.png\n";
    fs::write(path("a.mtl"), library).unwrap();
    let faces = "vt 0.25 0.25\nusemtl coat\nf 1 3 4\nusemtl skin\nf 1/1 2/1 3/1";
    fs::write(path("a.obj"), format!("mtllib A.mtl\n{}", OBJ.replace("f 1 2 3 4", faces))).unwrap();

    let mesh = read(&path("a.obj")).unwrap();
    let [coat, skin] = &mesh.parts[..] else { panic!("{:?}", mesh.parts) };
    assert_eq!(
        (coat.material.colour, coat.material.texture.is_some(), &coat.triangles),
        ([1.0, 0.0, 0.0, 0.5], false, &(0..1))
    );
    assert_eq!((skin.material.colour, skin.material.texture.is_some(), &skin.triangles), ([1.0; 4], true, &(1..2)));
    assert_eq!((mesh.uvs.len(), mesh.uvs[mesh.triangles[1][0] as usize]), (mesh.positions.len(), [0.25, 0.75]));
}

#[test]
fn a_ply_keeps_vertex_colours_and_corner_texture_coordinates() {
    let header = String::from_utf8(ply("ascii", b"")).unwrap();
    let header = header.replace("float z", "float z\nproperty uchar red\nproperty uchar green\nproperty uchar blue");
    let header = header.replace("indices", "indices\nproperty list uchar float texcoord");
    let mesh =
        load("a.ply", header + "0 0 0 1 2 3\n1 0 0 4 5 6\n1 2 0 7 8 9\n0 2 1 0 0 0\n3 2 1 0 6 0 0 1 0 1 1\n").unwrap();
    assert_eq!(mesh.colours, [[7, 8, 9, 255], [4, 5, 6, 255], [1, 2, 3, 255]]);
    assert_eq!(mesh.uvs, [[0.0, 1.0], [1.0, 1.0], [1.0, 0.0]]);
}

#[test]
fn any_outline_is_filled_exactly() {
    let mut random = Rng::with_seed(4);
    let cross = |a: [f32; 3], b: [f32; 3]| (a[0] * b[1] - a[1] * b[0]) / 2.0;
    for _ in 0..30 {
        let (count, sense) = (random.usize(3..60), if random.bool() { 1.0 } else { -1.0 });
        let point = |index: usize| {
            let (angle, radius) = (sense * std::f32::consts::TAU * index as f32 / count as f32, 0.2 + random.f32());
            [radius * angle.cos(), radius * angle.sin(), 0.0]
        };
        let ring: Vec<_> = (0..count).map(point).collect();
        let area: f32 = (0..count).map(|index| sense * cross(ring[index], ring[(index + 1) % count])).sum();
        let mesh =
            load("a.obj", ring.iter().map(|[x, y, _]| format!("v {x} {y}\n")).collect::<Vec<_>>().concat()).unwrap();
        let filled: f32 =
            triangles(&mesh).into_iter().map(|[a, b, c]| (cross(a, b) + cross(b, c) + cross(c, a)).abs()).sum();
        assert!((filled - area).abs() < 1e-3 * area, "{filled} of {area}");
        assert_eq!(mesh.triangles.len(), mesh.positions.len() - 2);
    }
}

#[test]
fn lines_may_join_an_outline_in_any_order() {
    let joined = load("a.obj", format!("{OUTLINE}l 1 2\nl 4 3 2\nl 6 1\nl 4 5 6\n")).unwrap();
    assert_eq!(joined, load("a.obj", OUTLINE).unwrap());
}

#[test]
fn an_object_without_faces_adds_no_colours_or_texture_coordinates() {
    assert_eq!(load("a.obj", format!("{OBJ}o wire\nl 1 2\n")).unwrap(), load("a.obj", OBJ).unwrap());
}
