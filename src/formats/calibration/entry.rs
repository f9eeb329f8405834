//! One camera's table.

use anyhow::{Result, bail, ensure};
use nalgebra::{Isometry3, Matrix3, Point2, Rotation3, UnitQuaternion, Vector2, Vector3};
use serde::{Deserialize, Serialize};
use toml::Value;

use crate::camera::{Camera, Lens};

/// A camera as the file describes it.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The table's key.
    pub key: String,
    /// Its `name`, else `cam_` and its `cam_id`, else its key.
    pub name: String,
    pub lens: Lens,
    /// Whether the distortion follows a model that [`Lens`] lacks.
    pub fisheye: bool,
    /// In the file's own unit. A file of lenses has none.
    pub camera_from_world: Option<Isometry3<f64>>,
    pub time_offset: f64,
}

#[derive(Serialize, Deserialize)]
struct Fields {
    name: Option<Value>,
    #[serde(alias = "port")]
    cam_id: Option<i64>,
    size: [Value; 2],
    matrix: [[f64; 3]; 3],
    #[serde(default)]
    distortions: Vec<f64>,
    rotation: Option<Value>,
    translation: Option<Value>,
    #[serde(default)]
    time_offset: f64,
    #[serde(default)]
    fisheye: bool,
}

/// Whether a value describes a camera that is in use.
pub fn is_camera(value: &Value) -> bool {
    let ignored = value.get("ignore").and_then(Value::as_bool).unwrap_or_default();
    ["matrix", "distortions"].iter().any(|key| value.get(key).is_some_and(|field| !is_null(field))) && !ignored
}

/// The table of a camera.
pub fn table(camera: &Camera) -> Result<Value> {
    let Lens { size, focal, centre, distortion } = camera.lens;
    let vector = |vector: Vector3<f64>| Some(Value::from(vector.as_slice().to_vec()));
    Ok(Value::try_from(Fields {
        name: Some(camera.name.as_str().into()),
        cam_id: None,
        size: size.map(Value::from),
        matrix: [[focal.x, 0.0, centre.x], [0.0, focal.y, centre.y], [0.0, 0.0, 1.0]],
        distortions: distortion.to_vec(),
        rotation: vector(camera.camera_from_world.rotation.scaled_axis()),
        translation: vector(camera.camera_from_world.translation.vector),
        time_offset: camera.time_offset,
        fisheye: false,
    })?)
}

impl Entry {
    /// Reads and checks a camera's table.
    pub fn parse(key: &str, value: &Value) -> Result<Self> {
        let fields: Fields = value.clone().try_into()?;
        let name = match (&fields.name, fields.cam_id) {
            (Some(Value::String(name)), _) => name.clone(),
            (Some(other), _) => other.to_string(),
            (None, Some(id)) => format!("cam_{id}"),
            (None, None) => key.to_owned(),
        };
        let size = numbers(&Value::from(fields.size.to_vec()), "size")?;
        let is_side = |side: &f64| (16.0..=65536.0).contains(side);
        ensure!(size.len() == 2 && size.iter().all(is_side), "`size` must be a width and a height in pixels");
        let [[focal_x, _, centre_x], [_, focal_y, centre_y], last_row] = fields.matrix;
        ensure!(
            focal_x > 1.0
                && focal_y > 1.0
                && last_row == [0.0, 0.0, 1.0]
                && fields.matrix.as_flattened().iter().all(|number| number.is_finite()),
            "`matrix` must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] in pixels"
        );
        ensure!(fields.distortions.iter().all(|term| term.is_finite()), "`distortions` must be finite");
        ensure!(fields.time_offset.is_finite(), "`time_offset` must be finite");
        let lens = Lens {
            size: [size[0].round() as u32, size[1].round() as u32],
            focal: Vector2::new(focal_x, focal_y),
            centre: Point2::new(centre_x, centre_y),
            distortion: std::array::from_fn(|term| fields.distortions.get(term).copied().unwrap_or_default()),
        };
        let given = |field: &Option<Value>| field.clone().filter(|value| !is_null(value));
        let camera_from_world = match (given(&fields.rotation), given(&fields.translation)) {
            (Some(rotation), Some(translation)) => Some(pose(&rotation, &translation)?),
            _ => None,
        };
        let fisheye = fields.fisheye || fields.distortions.iter().skip(5).any(|&term| term != 0.0);
        Ok(Self { key: key.to_owned(), name, lens, fisheye, camera_from_world, time_offset: fields.time_offset })
    }
}

/// Caliscope writes a missing value as a word.
fn is_null(value: &Value) -> bool {
    value.as_str() == Some("null")
}

fn pose(rotation: &Value, translation: &Value) -> Result<Isometry3<f64>> {
    let rotation = match numbers(rotation, "rotation")?.as_slice() {
        &[x, y, z] => UnitQuaternion::from_scaled_axis(Vector3::new(x, y, z)),
        rows if rows.len() == 9 => {
            let matrix = Matrix3::from_row_slice(rows);
            ensure!(matrix.is_orthogonal(1e-2) && matrix.determinant() > 0.0, "`rotation` is not a rotation matrix");
            UnitQuaternion::new_normalize(*UnitQuaternion::from(Rotation3::from_matrix_unchecked(matrix)))
        }
        _ => bail!("`rotation` must be a Rodrigues vector or a 3×3 matrix"),
    };
    let translation = numbers(translation, "translation")?;
    ensure!(translation.len() == 3, "`translation` must be three numbers");
    Ok(Isometry3::from_parts(Vector3::from_vec(translation).into(), rotation))
}

/// The numbers of a vector, or of a matrix row by row.
fn numbers(value: &Value, key: &str) -> Result<Vec<f64>> {
    Ok(match value {
        Value::Integer(number) => vec![*number as f64],
        Value::Float(number) if number.abs() < 1e9 => vec![*number],
        Value::Array(items) => items.iter().map(|item| numbers(item, key)).collect::<Result<Vec<_>>>()?.concat(),
        _ => bail!("`{key}` holds {value}, which is not a usable number"),
    })
}
