#!/usr/bin/env python3
"""Draws animated GLB files that duetcap wrote, side by side, without a GPU.

    scripts/contact_sheet.py sheet.jpg a.glb b.glb --times 4.0 9.5

Needs numpy and pillow.
"""

import argparse
import io
import json
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

Array = NDArray[Any]
COMPONENTS = {5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
LIGHT = np.array([0.3, 0.5, 0.81])
BACKGROUND = np.array([0.74, 0.8, 0.87])
SUPERSAMPLING = 2


class Model:
    """A GLB file as duetcap writes it: tight accessors, one skin, one animation."""

    def __init__(self, path: Path) -> None:
        data = path.read_bytes()
        (length,) = struct.unpack_from("<I", data, 12)
        self.json = json.loads(data[20 : 20 + length])
        self.binary = data[28 + length :]

    def view(self, index: int) -> bytes:
        view = self.json["bufferViews"][index]
        return self.binary[view["byteOffset"] : view["byteOffset"] + view["byteLength"]]

    def accessor(self, index: int) -> Array:
        accessor = self.json["accessors"][index]
        values = np.frombuffer(self.view(accessor["bufferView"]), COMPONENTS[accessor["componentType"]])
        return values.reshape(-1, WIDTHS[accessor["type"]])

    def frames(self, time: float) -> Array:
        """Each node's matrix in the scene, at the key nearest to a time."""
        nodes = [dict(node) for node in self.json["nodes"]]
        for animation in self.json.get("animations", []):
            for channel in animation["channels"]:
                sampler, target = animation["samplers"][channel["sampler"]], channel["target"]
                key = np.abs(self.accessor(sampler["input"]) - time).argmin()
                nodes[target["node"]][target["path"]] = self.accessor(sampler["output"])[key]
        frames = np.zeros((len(nodes), 4, 4))
        pending = [(index, np.eye(4)) for index in self.json["scenes"][0]["nodes"]]
        while pending:
            index, parent = pending.pop()
            x, y, z, w = nodes[index].get("rotation", [0, 0, 0, 1])
            cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
            local = np.eye(4)
            local[:3, :3] += 2 * w * cross + 2 * cross @ cross
            local[:3, 3] = nodes[index].get("translation", [0, 0, 0])
            frames[index] = parent @ local
            pending += [(child, frames[index]) for child in nodes[index].get("children", [])]
        return frames

    def surfaces(self, frames: Array) -> list[tuple[Any, Array, Array]]:
        """Each primitive with its skinned positions and normals."""
        surfaces = []
        for mesh, skin in zip(self.json.get("meshes", []), self.json.get("skins", []), strict=True):
            moves = frames[skin["joints"]] @ self.accessor(skin["inverseBindMatrices"]).reshape(-1, 4, 4).swapaxes(1, 2)
            for primitive in mesh["primitives"]:
                lists = {name: self.accessor(index) for name, index in primitive["attributes"].items()}
                blend = np.einsum("vk,vkij->vij", lists["WEIGHTS_0"], moves[lists["JOINTS_0"]])[:, :3]
                points, normals = (
                    np.einsum("vij,vj->vi", blend[..., :3], lists[name]) for name in ("POSITION", "NORMAL")
                )
                surfaces.append((primitive, points + blend[..., 3], normals))
        return surfaces

    def colours(self, primitive: Any, corners: Array, shares: Array) -> tuple[Array, Array]:
        """The sRGB colour of each fragment, and whether it shows."""
        material = self.json["materials"][primitive["material"]]
        surface = material["pbrMetallicRoughness"]
        colours = np.tile(np.array(surface["baseColorFactor"]) ** (1 / 2.2), (len(corners), 1))
        if "baseColorTexture" in surface:
            source = self.json["images"][self.json["textures"][surface["baseColorTexture"]["index"]]["source"]]
            image = np.asarray(Image.open(io.BytesIO(self.view(source["bufferView"]))).convert("RGBA"))
            uvs = np.einsum("fk,fkc->fc", shares, self.accessor(primitive["attributes"]["TEXCOORD_0"])[corners])
            texels = np.floor(uvs * image.shape[1::-1]).astype(int) % image.shape[1::-1]
            colours *= image[texels[:, 1], texels[:, 0]] / 255
        return colours[:, :3], (colours[:, 3] > 0.5) | ("alphaMode" not in material)


def fragments(corners: Array, size: tuple[int, int]) -> tuple[Array, Array, Array]:
    """For each pixel that a triangle covers: the triangle, the pixel, and its barycentric shares."""
    low = np.ceil(corners.min(1)).astype(int).clip(0, size)
    extent = np.ceil(corners.max(1)).astype(int).clip(0, size) - low
    counts = extent.prod(1)
    triangle = np.repeat(np.arange(len(corners)), counts)
    within = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    pixel = low[triangle] + np.stack(np.divmod(within, extent[triangle, 0])[::-1], 1)
    spokes = corners[triangle] - pixel[:, None]
    first, second = np.roll(spokes, -1, 1), np.roll(spokes, -2, 1)
    areas = first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]
    inside = ((areas >= 0).all(1) | (areas <= 0).all(1)) & areas.any(1)
    return triangle[inside], pixel[inside], areas[inside] / areas[inside].sum(1, keepdims=True)


def draw(model: Model, time: float, size: tuple[int, int], turn: float) -> Image.Image:
    """An orthographic view from the front, or from `turn` radians round, with the floor as a line."""
    frames = model.frames(time)
    surfaces = model.surfaces(frames)
    rotation = np.array([[np.cos(turn), 0, np.sin(turn)], [0, 1, 0], [-np.sin(turn), 0, np.cos(turn)]])
    links = [(index, child) for index, node in enumerate(model.json["nodes"]) for child in node.get("children", [])]
    links = [link for link in links if link[0] not in model.json["scenes"][0]["nodes"]]
    bones_only = sum(len(points) for _, points, _ in surfaces) < 200
    points = (
        np.concatenate([points for _, points, _ in surfaces] + [frames[np.ravel(links), :3, 3]] * bones_only)
        @ rotation.T
    )
    floor = 0.9 * size[1]
    scale = min(0.86 * size[1] / points[:, 1].max(), 0.96 * size[0] / np.ptp(points[:, 0]))
    origin = np.array([size[0] / 2 - scale * (points[:, 0].min() + points[:, 0].max()) / 2, floor, 0])

    def project(points: Array) -> Array:
        return np.asarray(points @ rotation.T * [scale, -scale, 1] + origin)

    picture, depths = np.full((*size[::-1], 3), BACKGROUND), np.full(size[::-1], -np.inf)
    picture[int(floor) :] -= 0.1
    for primitive, points, normals in [] if bones_only else surfaces:
        triangles, screen = model.accessor(primitive["indices"]).reshape(-1, 3), project(points)
        triangle, pixel, shares = fragments(screen[triangles, :2], size)
        corners, (columns, rows) = triangles[triangle], pixel.T
        colours, shown = model.colours(primitive, corners, shares)
        depth = np.where(shown, (screen[corners, 2] * shares).sum(1), -np.inf)
        np.maximum.at(depths, (rows, columns), depth)
        nearest = shown & (depth == depths[rows, columns])
        light = np.abs(((normals @ rotation.T @ LIGHT)[corners] * shares).sum(1, keepdims=True))
        picture[rows[nearest], columns[nearest]] = (colours * (0.4 + 0.6 * light))[nearest]
    image = Image.fromarray((picture.clip(0, 1) * 255).astype(np.uint8))
    for link in links if bones_only else []:
        ImageDraw.Draw(image).line(project(frames[list(link), :3, 3])[:, :2].ravel().tolist(), "#345", 6)
    return image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sheet", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--times", type=float, nargs="+", default=[0.0], help="seconds into the animation")
    parser.add_argument("--turn", type=float, default=0.0, help="degrees round the character")
    parser.add_argument("--columns", type=int, default=7)
    parser.add_argument("--width", type=int, default=170, help="pixels for each picture")
    args = parser.parse_args()
    cells = [(path, time) for path in args.models for time in args.times]
    width, height = args.width, args.width * 4 // 3
    sheet = Image.new("RGB", (width * args.columns, height * -(-len(cells) // args.columns)), "white")
    for index, (path, time) in enumerate(cells):
        size = (width * SUPERSAMPLING, height * SUPERSAMPLING)
        cell = draw(Model(path), time, size, np.radians(args.turn)).reduce(SUPERSAMPLING)
        ImageDraw.Draw(cell).text((width / 2, height - 5), path.stem, "#222", anchor="ms")
        sheet.paste(cell, (index % args.columns * width, index // args.columns * height))
    sheet.save(args.sheet, quality=88)


if __name__ == "__main__":
    main()
