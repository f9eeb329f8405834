//! Reading a take, whole, cut short or damaged.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use mcap::records::Record;
use mcap::sans_io::{LinearReadEvent, LinearReader, LinearReaderOptions};
use mcap::{McapError, read::ChunkReader};
use prost::Message;
use tracing::warn;

use super::Take;
use super::schema::{self, Topic};
use super::stored::{self, Order};

/// No record that we write comes near this, so a longer one is damage.
const RECORD_BYTES: usize = 64 << 20;

/// Reads all but the video. What is cut off or damaged is left out, with a warning.
pub fn read(path: &Path) -> Result<Take> {
    let (mut take, mut broken) = (Take::default(), 0);
    let scan = scan(path, |order, topic, bytes| {
        let mut add = || {
            match topic {
                Topic::Calibration => take.setups.push(stored::restore_setup(Message::decode(bytes)?)?),
                Topic::View => take.views.push(order.restore_view(Message::decode(bytes)?)?),
                Topic::Skeleton => take.skeletons.push(order.restore_skeleton(Message::decode(bytes)?)?),
                Topic::Picture => {}
            }
            anyhow::Ok(())
        };
        broken += usize::from(add().is_err());
    })?;
    if broken + scan.damaged_chunks > 0 {
        warn!("{} is damaged in {} places, which are left out", path.display(), broken + scan.damaged_chunks);
    }
    if !scan.has_ended {
        let last = take.views.last().map_or(0.0, |view| view.time);
        warn!("{} is cut short or damaged after {last:.1} s; all before that has been read", path.display());
    }
    take.start = scan.header.map_or(0, |(start, _)| start);
    take.setups.sort_by(|a, b| a.time.total_cmp(&b.time));
    take.skeletons.sort_by(|a, b| a.time.total_cmp(&b.time));
    // Views are large and nearly in order, so only their keys are sorted.
    take.views.sort_by_cached_key(|view| (view.time * 1e9) as i64);
    Ok(take)
}

/// Hands over each frame of video: its camera, its time before the camera's offset, and its JPEG.
pub fn read_pictures(path: &Path, mut each: impl FnMut(usize, f64, &[u8])) -> Result<()> {
    let scan = scan(path, |_, topic, bytes| {
        if topic == Topic::Picture
            && let Ok(picture) = schema::Picture::decode(bytes)
            && let Ok(camera) = stored::camera_index(picture.camera)
        {
            each(camera, picture.time, &picture.jpeg);
        }
    });
    scan.map(drop)
}

/// What has been learnt of a file so far.
#[derive(Default)]
struct Scan {
    /// The wall-clock start and the joints' order.
    header: Option<(u64, Order)>,
    topics: HashMap<u16, Topic>,
    damaged_chunks: usize,
    has_ended: bool,
}

type Visitor<'a> = dyn FnMut(&Order, Topic, &[u8]) + 'a;

fn scan(path: &Path, mut visit: impl FnMut(&Order, Topic, &[u8])) -> Result<Scan> {
    let mut read = || {
        let (mut file, mut scan) = (BufReader::new(File::open(path)?), Scan::default());
        let options = LinearReaderOptions::default().with_emit_chunks(true).with_record_length_limit(RECORD_BYTES);
        let mut reader = LinearReader::new_with_options(options);
        while let Some(Ok(event)) = reader.next_event().filter(|_| !scan.has_ended) {
            match event {
                LinearReadEvent::ReadRequest(wanted) => {
                    let length = file.read(reader.insert(wanted))?;
                    reader.notify_read(length);
                }
                LinearReadEvent::Record { opcode, data } => match mcap::parse_record(opcode, data) {
                    Ok(record) => scan.record(record, &mut visit)?,
                    Err(_) => scan.damaged_chunks += 1,
                },
            }
        }
        ensure!(scan.header.is_some(), "it is not a take that duetcap recorded");
        Ok(scan)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

impl Scan {
    fn record(&mut self, record: Record, visit: &mut Visitor) -> Result<()> {
        match record {
            Record::Metadata(record) if record.name == schema::PACKAGE => self.header = Some(header(&record.metadata)?),
            Record::Channel(channel) => {
                let topic = Topic::ALL.into_iter().find(|topic| topic.names().0 == channel.topic);
                self.topics.extend(topic.map(|topic| (channel.id, topic)));
            }
            Record::Message { header, data } => {
                if let (Some((_, order)), Some(&topic)) = (&self.header, self.topics.get(&header.channel_id)) {
                    visit(order, topic, &data);
                }
            }
            // A chunk is read to its end, where its checksum is tested, before any of it is believed.
            Record::Chunk { header, data } => {
                match ChunkReader::new(header, &data).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
                    Ok(records) => {
                        for record in records.into_iter().filter(|record| !matches!(record, Record::Chunk { .. })) {
                            self.record(record, visit)?;
                        }
                    }
                    Err(McapError::UnsupportedCompression(_)) => {
                        bail!("another tool has compressed it; decompress it first")
                    }
                    Err(_) => self.damaged_chunks += 1,
                }
            }
            Record::DataEnd(_) => self.has_ended = true,
            _ => {}
        }
        Ok(())
    }
}

fn header(metadata: &BTreeMap<String, String>) -> Result<(u64, Order)> {
    let value = |key: &str| metadata.get(key).with_context(|| format!("its metadata lacks `{key}`"));
    let version: u32 = value(schema::VERSION_KEY)?.parse().context("its version is damaged")?;
    ensure!(version <= schema::VERSION, "it has format version {version}, which needs a newer duetcap");
    Ok((value(schema::START_KEY)?.parse().context("its start is damaged")?, Order::new(value(schema::JOINTS_KEY)?)?))
}
