use nalgebra::Point3;

use super::*;
use crate::calibrate::synthetic;

const LENS: &str = "size = [1280, 720]\nmatrix = [[900, 0, 639.5], [0, 900, 359.5], [0, 0, 1]]\n";
const POSE: &str = "rotation = [1.5, 0, 0]\ntranslation = [0, 1, 4]\n";

fn feeds(names: &[&str], size: [u32; 2]) -> Vec<Feed> {
    names.iter().map(|name| Feed { name: (*name).to_owned(), size: Some(size) }).collect()
}

fn parsed(text: &str) -> Result<CalibrationFile> {
    parse(text, Path::new("cameras.toml"))
}

/// Cameras with these names, whose distances count up from 1 m.
fn named(names: &[&str]) -> CalibrationFile {
    let table = |(index, name)| {
        format!("[cam_{index}]\nname = '{name}'\n{LENS}rotation = [0, 0, 0]\ntranslation = [0, 0, {}]\n", index + 1)
    };
    parsed(&names.iter().enumerate().map(table).collect::<String>()).unwrap()
}

fn chosen(file: &CalibrationFile, names: &[&str]) -> Vec<f64> {
    let cameras = file.calibration(&feeds(names, [1280, 720])).unwrap().cameras;
    cameras.iter().map(|camera| camera.camera_from_world.translation.z).collect()
}

fn ours() -> Calibration {
    let mut cameras = synthetic::cameras();
    cameras[0].name = "舞台 \"left\"".to_owned();
    (cameras[1].mirrored, cameras[1].time_offset, cameras[1].time_drift) = (true, -0.125, 0.002);
    cameras[1].lens.distortion = [-0.1, 0.02, 0.001, -0.002, 0.003];
    let dancer = Dancer { height: Some(1.75), lengths: Some(synthetic::Dance::default().lengths()) };
    Calibration { cameras, dancer, levelled: true, recorded: true }
}

#[test]
fn ours_reads_back_whole_even_with_a_byte_order_mark_and_crlf() {
    let (folder, calibration) = (tempfile::tempdir().unwrap(), ours());
    let path = folder.path().join("本番 1.toml");
    write(&path, &calibration).unwrap();
    let text = std::fs::read_to_string(&path).unwrap();
    std::fs::write(&path, format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    let mut found =
        read(&path).unwrap().calibration(&feeds(&[&calibration.cameras[0].name, "b"], [1280, 720])).unwrap();
    for (found, saved) in found.cameras.iter_mut().zip(&calibration.cameras) {
        assert!((found.camera_from_world.to_matrix() - saved.camera_from_world.to_matrix()).amax() < 1e-12);
        found.camera_from_world = saved.camera_from_world;
    }
    assert_eq!(found, calibration);
    assert_eq!(read_dancer(&path).unwrap(), calibration.dancer);
}

#[test]
fn the_example_from_the_first_release_opens_whole() {
    let file = parsed(include_str!("../../../calibration/example.toml")).unwrap();
    let calibration = file.calibration(&feeds(&["a", "b"], [1280, 720])).unwrap();
    assert!(calibration.levelled && calibration.dancer.lengths.is_some());
    assert!((calibration.cameras[0].position().z - 1.44).abs() < 0.01);
    assert!((calibration.cameras[1].time_offset - 0.008).abs() < 0.001);
}

#[test]
fn a_dancer_is_saved_without_cameras() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("dancer.toml");
    write_dancer(&path, &ours().dancer).unwrap();
    assert_eq!(read_dancer(&path).unwrap(), ours().dancer);
    assert!(format!("{:#}", read(&path).unwrap_err()).contains("holds no camera"));
}

#[test]
fn cameras_match_by_name_then_number_then_order() {
    assert_eq!(chosen(&named(&["a", "b", "c"]), &["C", "a"]), [3.0, 1.0]);
    assert_eq!(chosen(&named(&["int_cam01_img", "int_cam02_img", "int_cam03_img"]), &["cam_3", "cam_2"]), [3.0, 2.0]);
    assert_eq!(chosen(&named(&["cam_0", "cam_1"]), &["cam_1", "cam_2"]), [1.0, 2.0]);
    assert_eq!(chosen(&named(&["Webcam", "Webcam"]), &["Webcam", "Webcam"]), [1.0, 2.0]);
    let error = named(&["a", "b", "c"]).calibration(&feeds(&["left", "right"], [1280, 720])).unwrap_err();
    assert!(format!("{error:#}").contains("--use-cameras a,b"));
}

#[test]
fn a_lens_scales_to_the_same_shape_and_refuses_another() {
    let file = named(&["a"]);
    let lens = |size| file.lenses(&feeds(&["a"], size)).map(|lenses| lenses[0]);
    assert_eq!(lens([640, 360]).unwrap(), Lens::ideal([640, 360], 450.0));
    assert_eq!(lens([1920, 1088]).unwrap().focal.x, 1350.0);
    assert_eq!(lens([1280, 712]).unwrap().centre, lens([1280, 720]).unwrap().centre);
    for size in [[640, 480], [720, 1280]] {
        assert!(format!("{:#}", lens(size).unwrap_err()).contains("camera a was calibrated at 1280×720"));
    }
}

#[test]
fn caliscope_matrices_and_anipose_millimetres_load() {
    let rows = "rotation = [[1, 0, 0], [0, 0, -1], [0, 1, 0]]\ntranslation = [0, 1000, 4000]";
    let unused = format!("[cameras.2]\nignore = true\n{LENS}[cameras.3]\nmatrix = 'null'");
    let file = parsed(&format!("[cameras.7]\ncam_id = 7\nexposure = 'null'\n{LENS}{rows}\n{unused}")).unwrap();
    let calibration = file.calibration(&feeds(&["front"], [1280, 720])).unwrap();
    assert!((calibration.cameras[0].position() - Point3::new(0.0, -4.0, 1.0)).norm() < 1e-9);
    assert!(!calibration.levelled);
}

#[test]
fn faults_are_named() {
    let cases = [
        (format!("[a]\n{LENS}"), "no rotation and translation"),
        (format!("[a]\n{LENS}{POSE}fisheye = true"), "fisheye"),
        (format!("[a]\n{LENS}{}", POSE.replace("1.5", "nan")), "`rotation`"),
        (format!("[a]\n{}{POSE}", LENS.replace("900", "0")), "`matrix`"),
        (format!("[a]\n{}{POSE}", LENS.replace("720", "0")), "`size`"),
        (format!("[a]\n{LENS}{POSE}[metadata.duetcap]\nversion = 2"), "newer duetcap"),
        (format!("[a]\n{LENS}{POSE}[metadata.duetcap.dancer]\nheight = 172.0"), "in metres"),
    ];
    for (text, cause) in cases {
        let error = parsed(&text).and_then(|file| file.calibration(&feeds(&["a"], [1280, 720]))).unwrap_err();
        assert!(format!("{error:#}").contains(cause), "{error:#}");
    }
}

#[test]
fn damaged_files_give_an_error_or_finite_cameras() {
    let sound = format!("[a]\n{LENS}distortions = [0.1, 0, 0, 0]\n{POSE}time_offset = 0.5\n");
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let start = random.usize(..sound.len());
        let mut text = sound.clone();
        let insert = random.choice(["", "nan", "inf", "e308", "-", "[", "],[", "'x'", "0"]).unwrap();
        text.replace_range(start..(start + random.usize(..4)).min(sound.len()), insert);
        if let Ok(found) = parsed(&text).and_then(|file| file.calibration(&feeds(&["a"], [1280, 720]))) {
            let camera = &found.cameras[0];
            assert!((camera.position().coords.sum() + camera.lens.focal.x + camera.time_offset).is_finite(), "{text}");
        }
    }
}
