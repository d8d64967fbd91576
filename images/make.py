"""Draws the sample images: `python images/make.py`."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

# Each ball's centre, radius and colour.
BALLS = (
    ((-1.25, 0.7, 4.6), 0.7, (0.80, 0.16, 0.10)),
    ((0.35, 1.0, 5.6), 1.0, (0.08, 0.42, 0.55)),
    ((1.3, 0.45, 4.1), 0.45, (0.95, 0.62, 0.10)),
    ((-0.15, 0.28, 3.4), 0.28, (0.85, 0.83, 0.78)),
)
INKS = ("#33658a", "#f6ae2d", "#d1495b", "#55a38b")


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def dot(first, second):
    return (first * second).sum(axis=-1, keepdims=True)


def sky(rays):
    height = np.clip(rays[..., 1:2] * 3, 0, 1)
    return (1 - height) * [0.95, 0.72, 0.55] + height * [0.25, 0.42, 0.75]


def trace(origins, rays, bounces):
    """The light along each ray, with shadows softened by how closely they graze a ball."""
    reach = np.where(
        rays[..., 1:2] < -1e-3, -origins[..., 1:2] / np.minimum(rays[..., 1:2], -1e-3), 1e3
    )
    normals, paint = np.full_like(rays, (0, 1, 0)), np.full_like(rays, (0.7, 0.64, 0.58))
    for centre, radius, colour in BALLS:
        along = dot(centre - origins, rays)
        inside = radius**2 - dot(centre - origins, centre - origins) + along**2
        depth = along - np.sqrt(np.abs(inside))
        hit = (inside > 0) & (depth > 1e-3) & (depth < reach)
        reach, paint = np.where(hit, depth, reach), np.where(hit, colour, paint)
        normals = np.where(hit, (origins + rays * depth - centre) / radius, normals)
    points, sun = origins + rays * reach, unit(np.array([-0.6, 0.75, -0.45]))
    direct, ambient = np.clip(dot(normals, sun), 0, 1), 0.6 + 0.4 * normals[..., 1:2]
    for centre, radius, _ in BALLS:
        towards = centre - points
        along, square = dot(towards, sun), dot(towards, towards)
        graze = (np.sqrt(np.abs(square - along**2)) - radius) / (0.35 * np.maximum(along, 1e-3))
        edge = np.where(along > 0, np.clip(0.5 + graze, 0, 1), 1)
        direct = direct * edge**2 * (3 - 2 * edge)
        ambient = ambient * (1 - np.clip(dot(normals, unit(towards)), 0, 1) * radius**2 / square)
    light = paint * (direct * [0.95, 0.85, 0.7] + ambient * [0.28, 0.33, 0.45])
    mirrored = rays - 2 * dot(rays, normals) * normals
    light += 0.6 * direct * np.clip(dot(mirrored, sun), 0, 1) ** 60
    if bounces:
        gloss = 0.05 + 0.45 * (1 + dot(rays, normals)) ** 4
        light += gloss * (trace(points, mirrored, bounces - 1) - light)
    return light + (1 - np.exp(-((reach / 22) ** 2))) * (sky(rays) - light)


def scene():
    y, x = (np.indices((800, 1200)) - np.array([400, 600])[:, None, None]) / 1250
    rays = unit(np.dstack([x, -y - 0.1, np.ones_like(x)]))
    light = trace(np.full_like(rays, (0, 1.3, 0)), rays, 1)
    levels = 255 * light.clip(0, 1).reshape(400, 2, 600, 2, 3).mean(axis=(1, 3)) ** (1 / 2.2)
    return grainy(levels, 0.6)


def grainy(levels, grain):
    noise = np.random.default_rng(1).normal(0, grain, (*levels.shape[:2], 1))
    return Image.fromarray(np.rint(levels + noise).clip(0, 255).astype(np.uint8))


def logo():
    tile = Image.new("L", (1024, 1024))
    ImageDraw.Draw(tile).rounded_rectangle((150, 120, 874, 844), 170, 255)
    slope = np.indices((1024, 1024)).sum(axis=0)[..., None] / 2046
    face = grainy((1 - slope) * [60, 170, 200] + slope * [90, 40, 160], 0)
    draw = ImageDraw.Draw(face)
    draw.ellipse((310, 270, 700, 660), outline="white", width=84)
    draw.ellipse((590, 550, 760, 720), INKS[1])
    image = Image.new("RGBA", tile.size, (20, 20, 50))
    shadow = tile.rotate(0, translate=(0, 45)).filter(ImageFilter.GaussianBlur(45))
    image.putalpha(shadow.point(lambda alpha: alpha // 2))
    image.paste(face, mask=tile)
    return image.reduce(4)


def chart():
    image = Image.new("RGB", (1920, 1080), "white")
    draw, font = ImageDraw.Draw(image, "RGBA"), ImageFont.load_default(38)
    draw.text((150, 50), "Four seeded random walks", "#222222", ImageFont.load_default(56))
    for level in range(5):
        draw.line((150, 960 - 190 * level, 1830, 960 - 190 * level), "#dddddd", 3)
        draw.text((120, 960 - 190 * level), str(25 * level), "#555555", font, anchor="rm")
    for step in range(0, 61, 10):
        draw.text((150 + 28 * step, 985), str(step), "#555555", font, anchor="mt")
    walks = np.random.default_rng(5).normal(0, 15, (4, 61)).cumsum(axis=1)
    for number, (ink, walk) in enumerate(zip(INKS, walks, strict=True)):
        line = [(150 + 28 * step, 380 + 140 * number + y) for step, y in enumerate(walk)]
        draw.polygon([*line, (1830, 960), (150, 960)], ink + "28")
        draw.line(line, ink, 7, joint="curve")
    return image.resize((640, 360), Image.Resampling.LANCZOS)


def fabric():
    """A tartan with a stain, a stray thread and two hot pixels."""
    y, x = np.indices((300, 450))
    yarns = np.array([(38, 70, 110), (38, 70, 110), (46, 104, 96), (38, 70, 110), (214, 204, 178)])
    weave = (
        yarns[np.where((x + y) // 2 % 2, x // 18, y // 18) % 5]
        * (1 + 0.05 * np.sin(y * 1.6))[..., None]
    )
    stain = np.clip(2.2 - np.hypot(x - 318, (y - 98) * 1.3) / 8, 0, 0.9)[..., None]
    weave = weave * (1 - stain) + stain * [128, 72, 30]
    weave[(np.abs(y - 215 - 7 * np.sin(x / 9)) < 0.9) & (np.abs(x - 120) < 26)] = (200, 40, 60)
    weave[60, 84], weave[243, 371] = (255, 60, 220), (90, 255, 70)
    return grainy(weave, 2)


if __name__ == "__main__":
    for make in (scene, logo, chart, fabric):
        make().save(Path(__file__).with_name(f"{make.__name__}.png"), optimize=True)
