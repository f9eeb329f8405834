//! Typed lists inside buffer views: interleaved, quantised or sparse.

use std::borrow::Cow;

use anyhow::{Context, Result, bail, ensure};

use super::document::Document;
use super::schema::component::{F32, I8, I16, U8, U16, U32};
use super::schema::item;

/// A list whose every element lies inside its bytes.
pub struct List<'a> {
    bytes: Cow<'a, [u8]>,
    stride: usize,
    component: u32,
    /// Bytes in a component.
    size: usize,
    /// Components in an element.
    width: usize,
    normalized: bool,
    pub count: usize,
}

impl<'a> List<'a> {
    pub fn read(document: &'a Document, index: usize) -> Result<Self> {
        let accessor = item(&document.root.accessors, index, "accessor")?;
        let load = || {
            let width = match accessor.shape.as_str() {
                "SCALAR" => 1,
                "VEC2" => 2,
                "VEC3" => 3,
                "VEC4" => 4,
                "MAT4" => 16,
                shape => bail!("it has the type {shape:?}"),
            };
            let open =
                |view, offset, component, width, count| Self::open(document, view, offset, component, width, count);
            let mut list =
                open(accessor.buffer_view.0, accessor.byte_offset, accessor.component_type, width, accessor.count)?;
            list.normalized = accessor.normalized;
            let Some(sparse) = &accessor.sparse else { return Ok(list) };
            let (indices, values) = (&sparse.indices, &sparse.values);
            let indices =
                open(Some(indices.buffer_view), indices.byte_offset, indices.component_type, 1, sparse.count)?;
            let values = open(Some(values.buffer_view), values.byte_offset, list.component, width, sparse.count)?;
            document.spend(list.bytes.len())?;
            for entry in 0..sparse.count {
                let (element, value) = (indices.integer(entry, 0) as usize, values.element(entry));
                ensure!(element < list.count, "it replaces an element that it does not have");
                list.bytes.to_mut()[element * list.stride..][..value.len()].copy_from_slice(value);
            }
            Ok(list)
        };
        load().with_context(|| format!("accessor {index} is broken"))
    }

    fn open(
        document: &'a Document,
        view: Option<usize>,
        offset: usize,
        component: u32,
        width: usize,
        count: usize,
    ) -> Result<Self> {
        let size = match component {
            I8 | U8 => 1,
            I16 | U16 => 2,
            U32 | F32 => 4,
            _ => bail!("it has the component type {component}"),
        };
        let stride = view
            .and_then(|view| document.root.buffer_views.get(view))
            .map_or(0, |view| view.byte_stride)
            .max(size * width);
        let length = count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(size * width));
        let bytes = match view {
            Some(view) => {
                let bytes = document.view(view)?.get(offset..offset.saturating_add(length));
                bytes.with_context(|| format!("its {count} elements run past the end of its data"))?.into()
            }
            None => document.spend(length).map(|()| vec![0; length])?.into(),
        };
        Ok(Self { bytes, stride, component, size, width, normalized: false, count })
    }

    fn element(&self, element: usize) -> &[u8] {
        &self.bytes[element * self.stride..][..self.size * self.width]
    }

    /// One component's bits, as an unsigned number; 0 beyond the element's width.
    pub fn integer(&self, element: usize, component: usize) -> u32 {
        match self.element(element).get(component * self.size..(component + 1) * self.size) {
            Some(&[a]) => a.into(),
            Some(&[a, b]) => u16::from_le_bytes([a, b]).into(),
            Some(&[a, b, c, d]) => u32::from_le_bytes([a, b, c, d]),
            _ => 0,
        }
    }

    /// An element as numbers, with `fill` beyond its width.
    pub fn numbers<const N: usize>(&self, element: usize, fill: f32) -> [f32; N] {
        std::array::from_fn(|component| {
            let bits = self.integer(element, component);
            let (value, full) = match self.component {
                _ if component >= self.width => return fill,
                F32 => return f32::from_bits(bits),
                I8 => (f32::from(bits as i8), f32::from(i8::MAX)),
                I16 => (f32::from(bits as i16), f32::from(i16::MAX)),
                U8 => (bits as f32, f32::from(u8::MAX)),
                _ => (bits as f32, f32::from(u16::MAX)),
            };
            if self.normalized { (value / full).max(-1.0) } else { value }
        })
    }
}
