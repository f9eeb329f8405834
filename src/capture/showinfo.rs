//! ffmpeg's log, in which its `showinfo` filter describes each frame before the pixels are sent.

use crate::frame::Colour;

/// What is known of a frame whose pixels come next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Header {
    /// Seconds on the file's own clock, where the frame has a timestamp.
    pub time: Option<f64>,
    pub size: [u32; 2],
    pub colour: Colour,
}

/// What the lines so far have said.
#[derive(Default)]
pub struct Log {
    /// The input's length in seconds.
    pub duration: Option<f64>,
    /// The first and the latest error, without their prefixes.
    pub errors: Option<[String; 2]>,
    /// Seconds to a tick. Times in seconds are logged too, but only to six digits.
    tick: f64,
    pending: Option<Header>,
}

impl Log {
    /// Takes in one line, and returns a header when the line completes one.
    pub fn push(&mut self, line: &str) -> Option<Header> {
        if !line.starts_with("[Parsed_showinfo") {
            if let Some(rest) = line.strip_prefix("[info]   Duration:") {
                self.duration = clock_time(rest.split(',').next()?);
            } else if let Some((_, message)) = line.split_once("[error] ").or_else(|| line.split_once("[fatal] ")) {
                let message = message.trim().to_owned();
                let first = self.errors.take().map_or_else(|| message.clone(), |[first, _]| first);
                self.errors = Some([first, message]);
            }
        } else if let Some(fraction) = field(line, " in time_base:") {
            let [above, below] = pair(fraction.trim_end_matches(','), '/')?;
            self.tick = f64::from(above) / f64::from(below.max(1));
        } else if let Some(ticks) = field(line, " pts:") {
            let time = ticks.parse::<i64>().ok().map(|ticks| ticks as f64 * self.tick);
            let colour = if field(line, " fmt:")?.starts_with("yuvj") { Colour::Jpeg } else { Colour::Bt601 };
            self.pending = Some(Header { time, size: pair(field(line, " s:")?, 'x')?, colour });
        } else if let Some(space) = field(line, " color_space:") {
            let header = self.pending.take()?;
            let colour = match (field(line, "color_range:"), space) {
                (Some("pc"), _) => Colour::Jpeg,
                (_, "bt709" | "bt2020nc" | "bt2020c") => Colour::Bt709,
                _ => header.colour,
            };
            return Some(Header { colour, ..header });
        }
        None
    }
}

/// The word after a key.
fn field<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    line.split_once(key)?.1.split_whitespace().next()
}

fn pair(text: &str, separator: char) -> Option<[u32; 2]> {
    let (first, second) = text.split_once(separator)?;
    Some([first.parse().ok()?, second.parse().ok()?])
}

/// The seconds in `HH:MM:SS.ss`.
fn clock_time(text: &str) -> Option<f64> {
    text.trim().split(':').try_fold(0.0, |sum, part| Some(sum * 60.0 + part.parse::<f64>().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = "\
[info]     title           : [Parsed_showinfo_1 @ 0x1] pts: 5 fmt:yuv420p s:2x2
[info]   Duration: 01:00:25.50, start: 0.000000, bitrate: 285 kb/s
[Parsed_showinfo_1 @ 0x1] [info] config in time_base: 1/1000, frame_rate: 30/1
[Parsed_showinfo_1 @ 0x1] [info] config out time_base: 0/0, frame_rate: 0/0
[Parsed_showinfo_1 @ 0x1] [info] n:   0 pts:3600125 pts_time:3600.12 pos: 48 fmt:yuv420p sar:0/1 s:1280x720 i:P
[Parsed_showinfo_1 @ 0x1] [info] color_range:tv color_space:bt709 color_primaries:unknown
[h264 @ 0x2] [error] no frame!
[Parsed_showinfo_1 @ 0x1] [info] n:   1 pts:NOPTS pts_time:NOPTS duration: 1 fmt:yuvj420p cl:left sar:0/1 s:64x48 i:P
[Parsed_showinfo_1 @ 0x1] [info] color_range:unknown color_space:unknown color_primaries:unknown";

    #[test]
    fn times_keep_their_precision_after_an_hour() {
        let mut log = Log::default();
        let headers: Vec<_> = SAMPLE.lines().filter_map(|line| log.push(line)).collect();
        let first = Header { time: Some(3600.125), size: [1280, 720], colour: Colour::Bt709 };
        assert_eq!(headers, [first, Header { time: None, size: [64, 48], colour: Colour::Jpeg }]);
        assert_eq!(log.duration, Some(3625.5));
        assert_eq!(log.errors.unwrap()[0], "no frame!");
    }

    #[test]
    fn a_mangled_log_gives_only_finite_times() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let mut bytes = SAMPLE.as_bytes().to_vec();
            for _ in 0..10 {
                bytes[random.usize(..SAMPLE.len())] = *random.choice(b"0:/x -\n\xff").unwrap();
            }
            let (mut log, text) = (Log::default(), String::from_utf8_lossy(&bytes));
            assert!(text.lines().filter_map(|line| log.push(line)?.time).all(f64::is_finite));
        }
    }
}
