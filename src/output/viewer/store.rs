//! Rerun's chunks and messages, built directly: its `RecordingStream` blocks when a viewer stalls.

use std::sync::Arc;

use anyhow::Result;
use rerun::external::arrow::array::{FixedSizeListArray, Float32Array, ListArray};
use rerun::external::arrow::buffer::OffsetBuffer;
use rerun::external::arrow::datatypes::{DataType, Field};
use rerun::external::re_log_types::{SetStoreInfo, StoreInfo, StoreSource};
use rerun::log::{Chunk, LogMsg, RowId};
use rerun::{AsComponents, ComponentDescriptor, SerializedComponentColumn, StoreId, StoreKind, TimeColumn, TimePoint};

/// The name of the only timeline.
pub const TIMELINE: &str = "time";

/// One recording or one blueprint.
pub struct Store(pub StoreId);

impl Store {
    /// A store that no viewer has seen.
    pub fn new(kind: StoreKind) -> Self {
        Self(StoreId::random(kind, "duetcap"))
    }

    /// The message that must come before any other of this store.
    pub fn opening(&self) -> LogMsg {
        let info = StoreInfo::new(self.0.clone(), StoreSource::Other("duetcap".into()));
        LogMsg::SetStoreInfo(SetStoreInfo { row_id: *RowId::new(), info })
    }

    /// The message that adds a chunk.
    pub fn message(&self, chunk: &Chunk) -> Result<LogMsg> {
        Ok(LogMsg::ArrowMsg(self.0.clone(), chunk.to_arrow_msg()?))
    }
}

/// Data that holds at every time.
pub fn fixed(entity: &str, data: &dyn AsComponents) -> Result<Chunk> {
    Ok(Chunk::builder(entity).with_archetype_auto_row(TimePoint::default(), data).build()?)
}

/// Data with one row at each time.
pub fn series(
    entity: &str,
    times: &[f64],
    columns: impl IntoIterator<Item = SerializedComponentColumn>,
) -> Result<Chunk> {
    let timeline = TimeColumn::new_duration_secs(TIMELINE, times.iter().copied());
    let columns = columns.into_iter().map(|column| (column.descriptor, column.list_array));
    Ok(Chunk::from_columns(entity, [timeline], columns)?)
}

/// A column of vectors, as many in each of `rows` rows. It takes the numbers as they lie, where
/// Rerun's own serialiser would visit each.
pub fn vectors<const N: usize>(
    descriptor: ComponentDescriptor,
    rows: usize,
    vectors: Vec<[f32; N]>,
) -> SerializedComponentColumn {
    let offsets = OffsetBuffer::from_lengths(std::iter::repeat_n(vectors.len() / rows, rows));
    let number = Arc::new(Field::new_list_field(DataType::Float32, false));
    let vector = Arc::new(Field::new_list_field(DataType::FixedSizeList(number.clone(), N as i32), true));
    let numbers = Arc::new(Float32Array::from(vectors.into_flattened()));
    let vectors = Arc::new(FixedSizeListArray::new(number, N as i32, numbers, None));
    SerializedComponentColumn::new(ListArray::new(vector, offsets, vectors, None), descriptor)
}
