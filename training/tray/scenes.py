"""Whole scenes of a lab's bench, with what the network should answer at each pixel."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.ndimage import find_objects

from training.tray.bench import Bench, Stamp
from training.tray.chance import Chance, blurred
from training.tray.grounds import draw_ground
from training.tray.references import draw_blank, draw_clutter, draw_coin, draw_disk
from training.tray.specimens import Crop, Sprite, draw_specimen, odd_one, random_crop, translucent

SIZE = 224
_MOST_OBJECTS = 170
_LEAST_CONTRAST = 0.07  # in any channel; a flat object with less could not be seen
_RIDGE_LEVELS = (0.85, 0.7)
_MOST_RAISE = 1.5


@dataclass(frozen=True)
class Scene:
    photo: np.ndarray
    """(SIZE, SIZE, 3) uint8, before the camera spoils it."""
    targets: np.ndarray
    """(SIZE, SIZE, 3) uint8: the label, 255 times the centerness, and the loss weight."""


def draw_scene(*seed: int) -> Scene:
    chance = Chance(*seed)
    # Objects are counted where they are some 20 pixels wide, and only need to be noticed at other sizes.
    width = chance.one_of(*[chance.scale(11, 44)] * 6, *[chance.scale(3.5, 13)] * 2, chance.scale(40, 170))
    # Without such scenes, whatever lies alone would most often be a coin.
    alone = chance.happens(0.16)
    width = chance.scale(26, 130) if alone else width
    crop = random_crop(chance, width)
    if alone:
        crop = replace(crop, elongation=chance.one_of(chance.between(1, 1.4), min(crop.elongation, 160 / width)))
    ground = chance.ground_color()
    if chance.happens(0.08):
        ground = (crop.color + chance.one_of(-1, 1) * chance.between(0.08, 0.2) + chance.around(0.02)).clip(0, 1)
    if crop.plumpness == 0 and crop.color.max() < 0.4 and chance.happens(0.5):
        ground = chance.gray(0.95, 1.15)  # against the light
    while np.abs(ground - crop.color).max() < _LEAST_CONTRAST:
        ground = chance.ground_color()
    if 10 < width < 50 and chance.happens(0.08):
        crop = translucent(chance, crop, ground)
    bench = Bench(draw_ground(chance, SIZE, ground, width))
    if chance.happens(0.1 if alone else 0.5):
        _lay_references(chance, bench, crop)
    if alone:
        _lay_one(chance, bench, crop)
    elif 10 < width < 45 and chance.happens(0.13):
        _lay_mixture(chance, bench, crop, ground)
    elif chance.happens(0.96):
        _lay_sample(chance, bench, crop)
    plain = crop.plumpness == 0 and chance.happens(0.7)
    picture = bench.color if plain else bench.lit(chance, width) * _room_light(chance)
    return Scene((picture.clip(0, 1) * 255 + 0.5).astype(np.uint8), _targets(bench))


def _anywhere(chance: Chance) -> tuple[float, float]:
    return chance.between(0, SIZE), chance.between(0, SIZE)


def _lay_references(chance: Chance, bench: Bench, crop: Crop) -> None:
    for _ in range(chance.one_of(1, 1, 2, 3)):
        angle = chance.whole(0, 3) * np.pi / 2 + chance.around(0.04) if chance.happens(0.7) else chance.angle()
        diameter = float(np.clip(crop.width * chance.scale(0.7, 5), 11, 130))
        if chance.happens(0.1):
            _lay_disk_strip(chance, bench, min(diameter, 70), angle)
            continue
        sprite = draw_coin(chance, diameter) if chance.happens(0.42) else draw_clutter(chance, crop.width)
        if crop.plumpness and diameter > 1.5 * crop.width and chance.happens(0.14):
            sprite = draw_disk(diameter, chance.one_of(chance.any_color(), chance.ground_color()))
        stamp = Stamp.of(sprite, angle)
        place = _anywhere(chance)
        if bench.overlap(stamp, *place) == 0:
            bench.lay(stamp, *place)


def _lay_disk_strip(chance: Chance, bench: Bench, diameter: float, angle: float) -> None:
    count = chance.whole(2, 7)
    pitch = diameter * chance.between(1.15, 1.7)
    paper = chance.gray(0.65, 1)
    ink = chance.one_of(chance.gray(0, 0.25), chance.gray(0, 0.25), chance.any_color() * 0.7)
    if chance.happens(0.15):
        paper, ink = ink, paper
    x, y = _anywhere(chance)
    bench.lay(
        Stamp.of(draw_blank(chance, pitch * (count + 1), diameter * chance.between(1.3, 2.4), paper), angle), x, y
    )
    disk = Stamp.of(draw_disk(diameter, ink), 0)
    for step in (np.arange(count) - (count - 1) / 2) * pitch:
        bench.lay(disk, x + step * np.cos(angle), y + step * np.sin(angle))


def _lay_one(chance: Chance, bench: Bench, crop: Crop) -> None:
    """A close-up, as often of a faulty kernel as of a sound one."""
    faults = chance.one_of((), ("blotches",), ("crease", "mottles"), ("wrinkles", "blotches"), ("crease", "spots"))
    stamp = Stamp.of(draw_specimen(chance, replace(crop, markings=crop.markings + faults)), chance.angle())
    place = (SIZE / 2 + chance.around(25), SIZE / 2 + chance.around(25))
    if bench.overlap(stamp, *place) == 0:
        bench.lay(stamp, *place)


def _lay_mixture(chance: Chance, bench: Bench, crop: Crop, ground: np.ndarray) -> None:
    """Several crops, of which the largest may be three times as wide as the others."""
    others = [random_crop(chance, max(7, crop.width * chance.scale(0.4, 3))) for _ in range(chance.one_of(1, 2))]
    visible = [other for other in others if np.abs(ground - other.color).max() > _LEAST_CONTRAST]
    for one in sorted([crop, *visible], key=lambda one: -one.width):
        count = int(np.clip(SIZE**2 / (one.width**2 * one.elongation) * chance.scale(0.03, 0.25), 2, 25))
        sprites = [draw_specimen(chance, one) for _ in range(2)]
        _scatter(chance, bench, one, sprites, _Variety(size=0.08, tone=0.06), count)


def _lay_sample(chance: Chance, bench: Bench, crop: Crop) -> None:
    room = SIZE**2 / (crop.width**2 * crop.elongation)
    count = int(np.clip(room * chance.one_of(chance.scale(0.02, 0.3), chance.scale(0.15, 1.1)), 1, _MOST_OBJECTS))
    sprites = [draw_specimen(chance, crop) for _ in range(min(count, 5))]
    odd_count = chance.one_of(0, 0, 1, 2, 4) if count > 2 else 0
    sprites = sprites * chance.one_of(1, 3) + [draw_specimen(chance, odd_one(chance, crop)) for _ in range(odd_count)]
    if crop.hole:
        count = min(count, 12)
    variety = _Variety(size=chance.between(0.02, 0.14), tone=chance.scale(0.02, 0.2) * (crop.lumps > 0))
    if crop.lumps == 0 and crop.color.max() > 0.3 and chance.happens(0.4):
        _lay_in_lattice(chance, bench, crop, sprites[0])
    elif chance.happens(0.12):
        _lay_in_rows(chance, bench, crop, sprites, variety)
    else:
        _scatter(chance, bench, crop, sprites, variety, count)


@dataclass(frozen=True)
class _Variety:
    """Spreads of the logarithms of size and brightness within a sample."""

    size: float
    tone: float

    def stamp(self, chance: Chance, sprites: list[Sprite], angle: float) -> Stamp:
        gains = np.exp(self.tone * (chance.around(1) + 0.25 * chance.rng.standard_normal(3))).astype(np.float32)
        sprite = chance.one_of(*sprites)
        if chance.happens(0.5):
            sprite = replace(sprite, color=sprite.color[::-1], cover=sprite.cover[::-1], height=sprite.height[::-1])
        return Stamp.of(sprite, angle + chance.one_of(0, np.pi), float(np.exp(chance.around(self.size))), gains)


def _lay_in_rows(chance: Chance, bench: Bench, crop: Crop, sprites: list[Sprite], variety: _Variety) -> None:
    pitch_x = max(crop.width * chance.scale(1, 3.5), 12)
    pitch_y = max(crop.width * crop.elongation * chance.scale(1.05, 2.5), 12)
    disorder = chance.one_of(0.1, 0.3, 2)
    jitter = crop.width * chance.between(0.04, 0.2)
    for y in np.arange(chance.between(0, min(pitch_y, SIZE)), SIZE, pitch_y):
        for x in np.arange(chance.between(0, min(pitch_x, SIZE)), SIZE, pitch_x):
            stamp = variety.stamp(chance, sprites, np.pi / 2 + chance.around(disorder))
            place = (x + chance.around(jitter), y + chance.around(jitter))
            if bench.overlap(stamp, *place) < 0.05:
                bench.lay(stamp, *place)


def _lay_in_lattice(chance: Chance, bench: Bench, crop: Crop, sprite: Sprite) -> None:
    """As in a drawing. Only dark things in such order are holes."""
    stamp = Stamp.of(sprite, 0)
    spacing = max(chance.one_of(1, chance.scale(1, 3)), 10 / crop.width)
    staggered = chance.happens(0.5)
    pitch_x = spacing * crop.width * crop.elongation
    pitch_y = spacing * crop.width * (0.88 if staggered and crop.squareness == 2 else 1.05)
    for row, y in enumerate(np.arange(chance.between(0, 60), SIZE, pitch_y)):
        for x in np.arange(staggered * (row % 2) * pitch_x / 2, SIZE, pitch_x):
            if bench.overlap(stamp, x, y) < 0.1:
                bench.lay(stamp, x, y)


def _scatter(chance: Chance, bench: Bench, crop: Crop, sprites: list[Sprite], variety: _Variety, count: int) -> None:
    """Some lie alone, and others are pushed against a neighbor, long grains often side by side."""
    clumping = chance.one_of(0.1, chance.between(0.3, 0.8), chance.between(0.7, 0.97))
    tolerance = chance.one_of(0.005, 0.02, 0.04, chance.between(0.03, 0.2))
    laid: list[tuple[float, float, float]] = []
    for _ in range(count):
        angle = chance.angle()
        if laid and chance.happens(clumping):
            x, y, neighbor_angle = chance.one_of(*laid)
            heading = chance.angle()
            if crop.elongation > 1.3 and chance.happens(0.6):
                angle = neighbor_angle + chance.around(0.15)
                heading = angle + chance.one_of(-1, 1) * np.pi / 2 + chance.around(0.5)
            steps = np.arange(0.6 * crop.width, (1.2 + crop.elongation) * crop.width, max(1, crop.width / 14))
            places = [(x + step * np.cos(heading), y + step * np.sin(heading)) for step in steps]
        elif crop.width > 60:
            places = [(SIZE / 2 + chance.around(35), SIZE / 2 + chance.around(35)), _anywhere(chance)]
        else:
            places = [_anywhere(chance) for _ in range(4)]
        stamp = variety.stamp(chance, sprites, angle)
        if place := next((place for place in places if bench.overlap(stamp, *place) <= tolerance), None):
            bench.lay(stamp, *place)
            laid.append((*place, angle))


def _room_light(chance: Chance) -> np.ndarray:
    """Uneven, perhaps with the shadow of the one who takes the photo."""
    light = 1 + chance.scale(0.01, 0.2) * chance.noise((SIZE, SIZE), chance.scale(100, 400))
    if chance.happens(0.1):
        shadow = (chance.noise((SIZE, SIZE), 160) > 0.5).astype(np.float32)
        light *= 1 - chance.between(0.15, 0.55) * blurred(shadow, chance.scale(1.5, 15))
    return light[..., None]


def _centerness_of(inside: np.ndarray) -> np.ndarray:
    """The distance from the edge, scaled to peak at 1. The pass at a waist is raised, or it would part the object."""
    distance = cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 5).clip(max=SIZE) - 0.5
    centerness = distance / distance.max()
    if cv2.connectedComponents((centerness > _RIDGE_LEVELS[0]).view(np.uint8))[0] <= 2:
        return centerness
    ridge = np.zeros_like(centerness)
    for level in _RIDGE_LEVELS[::-1]:
        cv2.fillConvexPoly(ridge, cv2.convexHull(cv2.findNonZero((centerness > level).view(np.uint8))), level)
    return np.maximum(centerness, np.minimum(ridge, _MOST_RAISE * centerness))


def _targets(bench: Bench) -> np.ndarray:
    centerness = np.zeros((SIZE, SIZE), np.float32)
    for number, window in enumerate(find_objects(bench.ids), 1):
        if window is None:
            continue
        wider = tuple(slice(max(span.start - 1, 0), span.stop + 1) for span in window)
        inside = bench.ids[wider] == number
        centerness[wider][inside] = _centerness_of(inside)[inside]
    # A count hangs on the few pixels where objects meet, and on small objects as much as on large ones.
    reach = np.ones((5, 5), np.uint8)
    highest = cv2.dilate(bench.ids.astype(np.float32), reach)
    lowest = cv2.erode(np.where(bench.ids > 0, bench.ids, 1e6).astype(np.float32), reach)
    near_edge = cv2.morphologyEx(bench.labels, cv2.MORPH_GRADIENT, reach) > 0
    objects = (bench.ids > 0).view(np.uint8)
    enclosed = cv2.morphologyEx(objects, cv2.MORPH_CLOSE, np.ones((15, 15), np.uint8)) - objects
    weight = 1 + enclosed + near_edge + 3 * (highest > lowest) + (bench.ids > 0) + (bench.shadow > 0.2)
    planes = [bench.labels, 255 * centerness + 0.5, weight]
    return np.dstack(planes).astype(np.uint8)
