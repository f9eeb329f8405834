//! An MCAP file that is whole after every commit.
//!
//! Each commit writes the new messages and an ending in one call, over the ending of the commit
//! before. A killed process therefore leaves a file that any reader opens, lacking only its index.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::sync::Arc;

use anyhow::Result;
use mcap::records::{MessageHeader, Metadata, op};
use mcap::write::NoSeek;
use parking_lot::Mutex;

use super::schema::{self, PACKAGE, Topic};
use crate::body::Joint;

/// What the MCAP writer has made and the file has yet to get.
#[derive(Clone, Default)]
struct Pending(Arc<Mutex<Vec<u8>>>);

impl Write for Pending {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Journal {
    file: File,
    /// The file's length without its ending.
    committed: u64,
    pending: Pending,
    writer: mcap::Writer<NoSeek<Pending>>,
    channels: Vec<u16>,
    /// The wall clock at time 0, in nanoseconds since 1970.
    start: u64,
}

impl Journal {
    /// Starts a take in an empty file.
    pub fn new(file: File, start: u64) -> Result<Self> {
        let pending = Pending::default();
        let options = mcap::WriteOptions::new().compression(None).disable_seeking(true);
        let library = concat!("duetcap ", env!("CARGO_PKG_VERSION"));
        let mut writer = options.library(library).create(NoSeek::new(pending.clone()))?;
        let metadata = [
            (schema::VERSION_KEY, schema::VERSION.to_string()),
            (schema::START_KEY, start.to_string()),
            (schema::JOINTS_KEY, Joint::ALL.map(Joint::name).join(",")),
        ];
        let metadata = metadata.map(|(key, value)| (key.into(), value)).into();
        writer.write_metadata(&Metadata { name: PACKAGE.into(), metadata })?;
        let mut channels = Vec::new();
        for (topic, message) in Topic::ALL.map(Topic::names) {
            let schema = writer.add_schema(&format!("{PACKAGE}.{message}"), "protobuf", &schema::description())?;
            channels.push(writer.add_channel(schema, topic, "protobuf", &BTreeMap::new())?);
        }
        let mut journal = Self { file, committed: 0, pending, writer, channels, start };
        journal.commit()?;
        Ok(journal)
    }

    /// Adds a message, which the next commit saves.
    pub fn add(&mut self, topic: Topic, time: f64, message: &[u8]) -> Result<()> {
        let time = self.start.saturating_add_signed((time * 1e9) as i64);
        let channel_id = self.channels[topic as usize];
        let header = MessageHeader { channel_id, sequence: 0, log_time: time, publish_time: time };
        Ok(self.writer.write_to_known_channel(&header, message)?)
    }

    /// Saves what has been added.
    pub fn commit(&mut self) -> Result<()> {
        self.writer.flush()?;
        self.save(&ending())
    }

    /// Saves what has been added, and the index.
    pub fn finish(mut self) -> Result<()> {
        self.commit()?;
        self.writer.finish()?;
        self.save(&[])?;
        Ok(self.file.sync_data()?)
    }

    /// Appends the pending bytes and an ending. If that fails, the file is put back as it was.
    fn save(&mut self, end: &[u8]) -> Result<()> {
        let mut bytes = std::mem::take(&mut *self.pending.0.lock());
        let added = bytes.len() as u64;
        bytes.extend(end);
        if let Err(error) = self.write_at_end(&bytes) {
            // The old ending's room is still there, even on a full disk. Should this fail too, our
            // own reader gets as far as the damage.
            let ending = ending();
            let _ = self.write_at_end(&ending).and_then(|()| self.file.set_len(self.committed + ending.len() as u64));
            return Err(error.into());
        }
        self.committed += added;
        Ok(())
    }

    fn write_at_end(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(self.committed))?;
        self.file.write_all(bytes)
    }
}

/// The end of the data and a footer. Their zeros mean no checksum and no summary.
fn ending() -> Vec<u8> {
    let record = |opcode: u8, length: usize| [&[opcode], &(length as u64).to_le_bytes()[..], &vec![0; length]].concat();
    [&record(op::DATA_END, 4), &record(op::FOOTER, 20), mcap::MAGIC].concat()
}
