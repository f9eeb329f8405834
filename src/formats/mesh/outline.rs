//! A 2D outline in OBJ's form: `v x y` lines, in order round the shape unless `l` or `f` lines join them.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use nalgebra::{Point2, Point3, Vector2};

use crate::avatar::Mesh;

/// Filling takes time that grows with the square of the points: about a second for this many.
const MOST_POINTS: usize = 10_000;
/// Edges are split to this share of the outline's length, so that straight limbs can bend.
const LONGEST_EDGE: f64 = 1.0 / 400.0;
/// Points whose triangle is flatter than this, against its longest side, are in line.
const IN_LINE: f64 = 1e-9;

/// Whether the first vertex has two coordinates.
pub fn is_outline(text: &str) -> bool {
    text.lines().map(words).find(|words| words.first() == Some(&"v")).is_some_and(|words| words.len() == 3)
}

fn words(line: &str) -> Vec<&str> {
    line.split('#').next().unwrap_or_default().split_whitespace().collect()
}

/// Fills each loop with triangles, at z = 0.
pub fn parse(text: &str) -> Result<Mesh> {
    let loops = loops(text)?;
    let step = LONGEST_EDGE * loops.iter().flat_map(|ring| edges(ring)).map(|[a, b]| (b - a).norm()).sum::<f64>();
    let mut mesh = Mesh::default();
    for mut ring in loops {
        ring.dedup();
        ring.truncate(ring.len() - usize::from(ring.first() == ring.last()));
        ensure!(ring.len() >= 3, "an outline needs at least three different points");
        if let Some(point) = crossing(&ring) {
            bail!("the outline crosses itself after the point {} {}", point.x, point.y);
        }
        let area: f64 = edges(&ring).map(|[a, b]| turn(&ring[0], &a, &b)).sum();
        if area < 0.0 {
            ring.reverse();
        }
        let split = |[a, b]: [Point2<f64>; 2]| {
            let parts = ((b - a).norm() / step) as usize + 1;
            (0..parts).map(move |part| a.lerp(&b, part as f64 / parts as f64))
        };
        let (ring, first): (Vec<_>, _) = (edges(&ring).flat_map(split).collect(), mesh.positions.len());
        let ears = clip_ears(&ring);
        let filled: f64 = ears.iter().map(|&[a, b, c]| turn(&ring[a], &ring[b], &ring[c])).sum();
        ensure!((filled - area.abs()).abs() < 1e-3 * filled, "the outline encloses nothing, or touches itself");
        mesh.triangles.extend(ears.into_iter().map(|ear| ear.map(|point| (first + point) as u32)));
        mesh.positions.extend(ring.iter().map(|point| Point3::new(point.x as f32, point.y as f32, 0.0)));
    }

    Ok(mesh)
}

/// The closed loops that the file describes.
fn loops(text: &str) -> Result<Vec<Vec<Point2<f64>>>> {
    let (mut points, mut links) = (Vec::new(), BTreeMap::<usize, Vec<usize>>::new());
    for (line, number) in text.lines().zip(1..) {
        match &words(line)[..] {
            ["v", numbers @ ..] => {
                let coordinate = |word: &str| word.parse::<f64>().ok().filter(|value| (*value as f32).is_finite());
                let point = if let [x, y] = numbers { coordinate(x).zip(coordinate(y)) } else { None };
                let (x, y) = point
                    .with_context(|| format!("line {number}: an outline's points are `v x y`, with finite numbers"))?;
                points.push(Point2::new(x, y));
                ensure!(points.len() <= MOST_POINTS, "an outline may have at most {MOST_POINTS} points");
            }
            [kind @ ("l" | "f"), indices @ ..] => {
                let index =
                    |word: &&str| word.parse::<usize>().ok()?.checked_sub(1).filter(|&index| index < points.len());
                let chain: Option<Vec<_>> =
                    indices.iter().chain(indices.first().filter(|_| *kind == "f")).map(index).collect();
                for pair in
                    chain.with_context(|| format!("line {number} names a point that is not above it"))?.windows(2)
                {
                    links.entry(pair[0]).or_default().push(pair[1]);
                    links.entry(pair[1]).or_default().push(pair[0]);
                }
            }
            _ => {}
        }
    }
    if links.is_empty() {
        return Ok(vec![points]);
    }
    if let Some((point, others)) = links.iter().find(|(_, others)| others.len() != 2) {
        bail!("{} lines meet at point {}, where a closed outline has two", others.len(), point + 1);
    }
    let mut loops = Vec::new();
    while let Some(mut link) = links.pop_first() {
        let mut ring = vec![points[link.0]];
        while let Some(next) = link.1.iter().find_map(|other| links.remove_entry(other)) {
            ring.push(points[next.0]);
            link = next;
        }
        loops.push(ring);
    }
    Ok(loops)
}

fn edges(ring: &[Point2<f64>]) -> impl Iterator<Item = [Point2<f64>; 2]> {
    (0..ring.len()).map(|index| [ring[index], ring[(index + 1) % ring.len()]])
}

/// Twice a triangle's area; positive if it turns anticlockwise.
fn turn(a: &Point2<f64>, b: &Point2<f64>, c: &Point2<f64>) -> f64 {
    Vector2::perp(&(b - a), &(c - a))
}

/// The start of an edge that crosses another.
fn crossing(ring: &[Point2<f64>]) -> Option<Point2<f64>> {
    let edges: Vec<_> = edges(ring).collect();
    let parts = |[a, b]: &[Point2<f64>; 2], [c, d]: &[Point2<f64>; 2]| {
        turn(a, b, c) * turn(a, b, d) < -(IN_LINE * (b - a).norm_squared()).powi(2)
    };
    let crosses =
        |&index: &usize| edges[..index].iter().any(|other| parts(&edges[index], other) && parts(other, &edges[index]));
    (0..edges.len()).find(crosses).map(|index| ring[index])
}

/// Triangulates an anticlockwise loop. Small, plump ears go first, so that edges run across limbs
/// and not along them.
fn clip_ears(ring: &[Point2<f64>]) -> Vec<[usize; 3]> {
    let mut left: Vec<_> = (0..ring.len()).collect();
    let ear = |left: &[usize], slot: usize| [left.len() - 1, 0, 1].map(|offset| left[(slot + offset) % left.len()]);
    let cost = |left: &[usize], slot: usize| {
        let [a, b, c] = ear(left, slot).map(|point| ring[point]);
        let (area, flat) = (turn(&a, &b, &c), IN_LINE * (c - a).norm_squared());
        let inside = |p: &Point2<f64>| turn(&c, &a, p) > -flat && turn(&a, &b, p) > -flat && turn(&b, &c, p) > -flat;
        let blocked = || left.iter().map(|&point| &ring[point]).any(|p| inside(p) && ![a, b, c].contains(p));
        let sine = area / ((a - b).norm() * (c - b).norm());
        if area <= flat || blocked() { f64::INFINITY } else { (c - a).norm() / sine.min(0.2) }
    };
    let mut costs: Vec<_> = (0..left.len()).map(|slot| cost(&left, slot)).collect();
    let mut triangles = Vec::new();
    while let Some(slot) =
        (0..left.len()).min_by(|&a, &b| costs[a].total_cmp(&costs[b])).filter(|&slot| costs[slot].is_finite())
    {
        triangles.push(ear(&left, slot));
        left.remove(slot);
        costs.remove(slot);
        for neighbour in [slot + left.len() - 1, slot].map(|slot| slot % left.len()) {
            costs[neighbour] = cost(&left, neighbour);
        }
    }
    triangles
}
