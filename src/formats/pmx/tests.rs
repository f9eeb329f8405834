use nalgebra::UnitQuaternion;

use super::*;
use crate::animate::{BoneNames, Humanoid, Skinner, mmd, recognise};
use crate::body::Bone;
use crate::formats::gltf;
use crate::motion::Pose;

/// A PMX file in the making, with UTF-8 text and four-byte indices.
#[derive(Default)]
struct Bytes(Vec<u8>);

impl Bytes {
    fn put<T: bytemuck::Pod>(&mut self, values: &[T]) -> &mut Self {
        self.0.extend_from_slice(bytemuck::cast_slice(values));
        self
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.put(&[text.len() as i32]).put(text.as_bytes())
    }

    fn point(&mut self, point: Point3<f32>) -> &mut Self {
        self.put(&[point.x / UNIT, point.z / UNIT, point.y / UNIT])
    }
}

const KNEE: Point3<f32> = Point3::new(0.075, 0.0, 0.5);

/// The standard rig, led by copies of the left leg that carry the skin, as in many models. Its one
/// triangle has an SDEF, a QDEF and a rigid vertex by the knee. The copies hang from `hips`.
fn model(hips: Option<i32>) -> Vec<u8> {
    let rig = mmd::rig();
    let node = |bone: Bone| rig.humanoid[bone].unwrap() as i32 + 2;
    let mut file = Bytes::default();
    file.put(b"PMX ").put(&[2.1_f32]).put(&[8_u8, 1, 0, 4, 4, 4, 4, 4, 4]).text("試").text("").text("by us").text("");
    file.put(&[3]);
    let vertex = |file: &mut Bytes, offset: [f32; 3], kind: u8| {
        file.point(KNEE + Vector3::from(offset)).put(&[0.0_f32, 0.0, -1.0, 0.5, 0.5]).put(&[kind]);
    };
    vertex(&mut file, [0.0, -0.05, 0.0], 3);
    file.put(&[1, 0])
        .put(&[0.5_f32])
        .point(KNEE)
        .point(KNEE + Vector3::z() * 0.1)
        .point(KNEE - Vector3::z() * 0.1)
        .put(&[1.0_f32]);
    vertex(&mut file, [0.0, 0.05, 0.0], 4);
    file.put(&[1, 0, -1, -1]).put(&[0.5_f32, 0.5, 0.0, 0.0, 1.0]);
    vertex(&mut file, [0.0, 0.0, -0.2], 0);
    file.put(&[0]).put(&[1.0_f32]);
    file.put(&[3, 0, 1, 2]).put(&[1]).text("Tex\\SKIN.bmp");
    file.put(&[1])
        .text("肌")
        .text("")
        .put(&[1.0_f32; 11])
        .put(&[1_u8])
        .put(&[0.0_f32; 5])
        .put(&[0, -1])
        .put(&[0_u8, 1, 0])
        .text("")
        .put(&[3]);

    file.put(&[rig.bones.len() as i32 + 2]);
    let thigh = rig.bones[node(Bone::LeftUpperLeg) as usize - 2].position();
    let hips = hips.unwrap_or(node(Bone::Hips));
    for (name, place, parent, leader) in
        [("左ひざD", KNEE, 1, Bone::LeftLowerLeg), ("左足D", thigh, hips, Bone::LeftUpperLeg)]
    {
        file.text(name)
            .text("")
            .point(place)
            .put(&[parent, 1])
            .put(&[0x101_u16])
            .put(&[-1, node(leader)])
            .put(&[1.0_f32]);
    }
    for bone in &rig.bones {
        let parent = bone.parent.map_or(-1, |parent| parent as i32 + 2);
        file.text(&bone.name).text("").point(bone.position()).put(&[parent, 0]).put(&[1_u16]).put(&[-1]);
    }
    file.put(&[0; 4]);
    file.0
}

fn load(bytes: &[u8]) -> Result<Avatar> {
    let folder = tempfile::tempdir()?;
    std::fs::create_dir(folder.path().join("tex"))?;
    image::RgbImage::new(2, 2).save(folder.path().join("tex/skin.bmp"))?;
    std::fs::write(folder.path().join("モデル.pmx"), bytes)?;
    let mut avatar = read(&folder.path().join("モデル.pmx"))?;
    recognise(&mut avatar, &BoneNames::new())?;
    Ok(avatar)
}

/// The vertices from the knee, with it bent square.
fn kneeling(avatar: &Avatar) -> Vec<Vector3<f32>> {
    let (humanoid, mut pose) = (Humanoid::new(avatar).unwrap(), Pose::default());
    let mut human = humanoid.standing();
    human.rotations[Bone::LeftLowerLeg] = UnitQuaternion::from_euler_angles(std::f32::consts::FRAC_PI_2, 0.0, 0.0);
    humanoid.to_pose(&human, &mut pose);
    let knee = humanoid.t_pose()[Bone::LeftLowerLeg].unwrap();
    Skinner::new(avatar).skin(&pose).0.iter().map(|point| point - knee).collect()
}

#[test]
fn each_vertex_keeps_its_method_and_moves_with_inheriting_bones() {
    let avatar = load(&model(None)).unwrap();
    assert!(matches!(avatar.skin[0].blend, Blend::Sdef { .. }) && avatar.skin[1].blend == Blend::DualQuaternion);
    assert_eq!((avatar.mesh.triangles[0], avatar.mesh.normals[0]), ([0, 2, 1], -Vector3::y()));
    assert!(avatar.mesh.parts[0].material.texture.is_some());
    let points = kneeling(&avatar);
    // SDEF draws the joint's centre in by a quarter of R₀ − R₁'s bend; the other two only turn.
    assert!((points[0] - Vector3::new(0.0, -0.0104, -0.0104)).norm() < 0.003, "{}", points[0]);
    assert!((points[1].norm() - 0.05).abs() < 1e-4);
    assert!((points[2] - Vector3::y() * 0.2).norm() < 0.012, "{}", points[2]);
}

#[test]
fn as_a_vrm_or_glb_it_moves_without_its_inheritance() {
    let (avatar, folder) = (load(&model(None)).unwrap(), tempfile::tempdir().unwrap());
    let shin = kneeling(&avatar)[2];
    for name in ["model.vrm", "model.glb"] {
        let path = folder.path().join(name);
        gltf::write(&path, &avatar, None).unwrap();
        let mut back = gltf::read(&path).unwrap().unwrap();
        recognise(&mut back, &BoneNames::new()).unwrap();
        assert!(kneeling(&back).iter().any(|point| (point - shin).norm() < 1e-4), "{name}");
        assert_eq!(back.terms["copyrightInformation"], "by us");
        if back.rests_in_t_pose {
            assert!(
                back.lineage(back.humanoid[Bone::Spine].unwrap()).any(|node| Some(node) == back.humanoid[Bone::Hips])
            );
            assert!(back.followers.is_empty() && !mmd::is_mmd(&back));
        }
    }
}

#[test]
fn a_cycle_or_a_missing_parent_is_named() {
    for (hips, cause) in [(0, "cycle"), (999, "not there")] {
        let error = format!("{:#}", load(&model(Some(hips))).unwrap_err());
        assert!(error.contains("モデル.pmx") && error.contains(cause), "{error}");
    }
}

#[test]
fn a_cut_or_damaged_file_is_refused_or_skins_to_finite_points() {
    let (whole, mut random) = (model(None), fastrand::Rng::with_seed(1));
    for length in (0..whole.len() - 16).step_by(41) {
        assert!(load(&whole[..length]).is_err(), "{length}");
    }
    for _ in 0..1000 {
        let mut bytes = whole.clone();
        let word = random.choice([f32::NAN.to_bits(), f32::MAX.to_bits(), u32::MAX, i32::MAX as u32, 0, 77]).unwrap();
        bytes[random.usize(..800)..][..4].copy_from_slice(&word.to_le_bytes());
        if let Ok(avatar) = load(&bytes) {
            assert!(Skinner::new(&avatar).skin(&Pose::default()).0.iter().all(|point| point.coords.sum().is_finite()));
        }
    }
}
