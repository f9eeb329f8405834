//! Which of a file's cameras belongs to which feed, and its lens at that feed's resolution.

use anyhow::{Result, ensure};

use super::Feed;
use super::entry::Entry;
use crate::calibrate::resized_lens;
use crate::camera::Lens;

/// The index of each feed's camera: by name, by number, by key, or by order if the counts are equal.
pub fn assign(entries: &[Entry], feeds: &[Feed]) -> Result<Vec<usize>> {
    let same_name: fn(&Entry, &Feed) -> bool = |entry, feed| entry.name.to_lowercase() == feed.name.to_lowercase();
    let same_number = |entry: &Entry, feed: &Feed| number(&feed.name).is_some_and(|id| number(&entry.name) == Some(id));
    let same_key = |entry: &Entry, feed: &Feed| entry.key.eq_ignore_ascii_case(&feed.name);
    for rule in [same_name, same_number, same_key] {
        if let Some(indices) = claim(entries, feeds, rule).into_iter().collect() {
            return Ok(indices);
        }
    }
    let names = entries.iter().map(|entry| entry.name.as_str()).collect::<Vec<_>>();
    ensure!(entries.len() >= feeds.len(), "it has too few cameras ({}) for {} feeds", names.join(", "), feeds.len());
    ensure!(
        entries.len() == feeds.len(),
        "it has the cameras {}, and the feeds' names do not tell which they are; \
         name them in the feeds' order, as in `--use-cameras {}`",
        names.join(", "),
        names[..feeds.len()].join(",")
    );
    Ok((0..feeds.len()).collect())
}

/// The lens of a camera for a feed's frames, if they show the same picture.
pub fn fit_lens(entry: &Entry, feed: &Feed) -> Result<Lens> {
    ensure!(!entry.fisheye, "camera {} has a fisheye or rational lens model, which duetcap lacks", entry.name);
    feed.size.map_or(Ok(entry.lens), |size| resized_lens(&entry.name, &entry.lens, size))
}

/// Gives each feed the first free camera that the rule accepts.
fn claim(entries: &[Entry], feeds: &[Feed], rule: fn(&Entry, &Feed) -> bool) -> Vec<Option<usize>> {
    let mut claims = Vec::new();
    for feed in feeds {
        claims.push((0..entries.len()).find(|&index| !claims.contains(&Some(index)) && rule(&entries[index], feed)));
    }
    claims
}

/// The only number in a name, such as the 1 of `cam_1` or of `int_cam01_img`.
fn number(name: &str) -> Option<u64> {
    let mut numbers = name.split(|letter: char| !letter.is_ascii_digit()).filter(|digits| !digits.is_empty());
    numbers.next().filter(|_| numbers.next().is_none())?.parse().ok()
}
