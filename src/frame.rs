//! One image, in the layout that its source delivered.

/// How samples are arranged in memory. Rows have no padding, and halved sizes round up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Three bytes to a pixel.
    Interleaved,
    /// A Y plane, then U and V planes at half width and height.
    I420,
    /// A Y plane, then one plane of U, V pairs at half width and height.
    Nv12,
    /// Y, U, Y, V for each two pixels.
    Yuyv,
}

/// What the three channels mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colour {
    /// Red, green and blue.
    Rgb,
    /// BT.601 YUV over the full range of a byte.
    Jpeg,
    /// BT.601 YUV with Y from 16 to 235.
    Bt601,
    /// BT.709 YUV with Y from 16 to 235.
    Bt709,
}

impl Colour {
    /// For red, green and blue in turn: the three channels' factors and a constant. Both sides
    /// run from 0 to 255.
    pub fn rgb_from_channels(self) -> [[f32; 4]; 3] {
        let (kr, kb) = match self {
            Self::Rgb => return [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]],
            Self::Jpeg | Self::Bt601 => (0.299, 0.114),
            Self::Bt709 => (0.2126, 0.0722),
        };
        let (black, luma, chroma) = match self {
            Self::Jpeg => (0.0, 1.0, 1.0),
            _ => (16.0, 255.0 / 219.0, 255.0 / 224.0),
        };
        let (red_v, blue_u) = (2.0 * (1.0 - kr) * chroma, 2.0 * (1.0 - kb) * chroma);
        let kg = 1.0 - kr - kb;
        [(0.0, red_v), (-blue_u * kb / kg, -red_v * kr / kg), (blue_u, 0.0)]
            .map(|(u, v)| [luma, u, v, -luma * black - 128.0 * (u + v)])
    }
}

/// Where one channel's samples lie in a frame's bytes.
#[derive(Clone, Copy, Debug)]
pub struct Plane {
    /// Index of the first sample.
    pub start: usize,
    /// Bytes from one sample to the next in a row.
    pub step: usize,
    /// Bytes from one row to the next.
    pub stride: usize,
    /// Right shifts that turn a pixel's x and y into a sample's.
    pub shift: [u32; 2],
}

impl Plane {
    /// Index of the sample that covers a pixel.
    #[inline]
    pub fn index(&self, x: usize, y: usize) -> usize {
        self.start + (x >> self.shift[0]) * self.step + (y >> self.shift[1]) * self.stride
    }
}

impl Layout {
    /// The three channels of an image of this width and height.
    #[inline(always)]
    pub fn planes(self, size: [u32; 2]) -> [Plane; 3] {
        let [width, height] = size.map(|side| side as usize);
        let (half, luma) = (width.div_ceil(2), width * height);
        let plane = |start, step, stride, shift| Plane { start, step, stride, shift };
        let y = plane(0, 1, width, [0, 0]);
        let [u, v] = match self {
            Self::Interleaved => return [0, 1, 2].map(|start| plane(start, 3, 3 * width, [0, 0])),
            Self::Yuyv => {
                return [(0, 2, 0), (1, 4, 1), (3, 4, 1)]
                    .map(|(start, step, shift)| plane(start, step, 4 * half, [shift, 0]));
            }
            Self::I420 => [0, half * height.div_ceil(2)].map(|start| plane(luma + start, 1, half, [1, 1])),
            Self::Nv12 => [0, 1].map(|start| plane(luma + start, 2, 2 * half, [1, 1])),
        };
        [y, u, v]
    }

    /// The bytes in an image of this width and height, neither of them zero.
    pub fn bytes(self, size: [u32; 2]) -> usize {
        self.planes(size)[2].index(size[0] as usize - 1, size[1] as usize - 1) + 1
    }
}

/// One image from a camera.
#[derive(Clone, Debug)]
pub struct Frame {
    /// Seconds at which it was captured, before the camera's time offset is added.
    pub time: f64,
    /// Width and height in pixels, neither of them zero.
    pub size: [u32; 2],
    /// How `bytes` is arranged.
    pub layout: Layout,
    /// What the channels mean.
    pub colour: Colour,
    /// At least [`Layout::bytes`] of them.
    pub bytes: Vec<u8>,
}

impl Frame {
    /// A picture of every `step`-th pixel each way, as its size and its interleaved RGB bytes.
    pub fn thumbnail(&self, step: u32) -> ([u32; 2], Vec<u8>) {
        let size = self.size.map(|side| side.div_ceil(step));
        let (planes, matrix) = (self.layout.planes(self.size), self.colour.rgb_from_channels());
        let mut rgb = Vec::with_capacity(Layout::Interleaved.bytes(size));
        for y in (0..self.size[1] as usize).step_by(step as usize) {
            for x in (0..self.size[0] as usize).step_by(step as usize) {
                let [a, b, c] = planes.map(|plane| f32::from(self.bytes[plane.index(x, y)]));
                rgb.extend(matrix.map(|row| (row[0] * a + row[1] * b + row[2] * c + row[3] + 0.5) as u8));
            }
        }
        (size, rgb)
    }
}
