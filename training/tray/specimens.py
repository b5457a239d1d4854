"""Seeds, grains, nuts and fruit, whole, broken or cut."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from training.tray.chance import Chance, blend, blurred, turned_axes

SAMPLE, DISK, CLUTTER = 1, 2, 3


@dataclass(frozen=True)
class Sprite:
    """One thing seen from above, with its long axis horizontal."""

    color: np.ndarray
    cover: np.ndarray
    height: np.ndarray
    """In pixels."""
    label: int


@dataclass(frozen=True)
class Crop:
    """What the objects of one sample have in common."""

    width: float
    elongation: float
    squareness: float
    """The exponent of the superellipse: under 2 has points, and over 2 corners."""
    taper: float
    bend: float
    lumps: float
    facets: int
    """Straight cuts that make it angular."""
    hole: float
    plumpness: float
    color: np.ndarray
    second_color: np.ndarray
    markings: tuple[str, ...]
    roughness: float
    waist: float = 0
    """How much narrower its middle is, as in a peanut's shell."""
    notch: float = 0
    """How deep one side is dented, as in a kidney bean."""


def random_crop(chance: Chance, width: float) -> Crop:
    elongation = chance.one_of(*[chance.between(1, 1.25)] * 3, *[chance.between(1.2, 2)] * 4, *[chance.scale(2, 5)] * 3)
    color = chance.crop_color()
    markings = tuple(name for name, (probability, _) in _MARKINGS.items() if chance.happens(probability))
    crop = Crop(
        width=width,
        elongation=min(elongation, max(1.1, 220 / width)),
        squareness=chance.between(1.6, 2.8) if elongation > 1.25 else chance.between(1.9, 2.3),
        taper=chance.one_of(0, chance.between(0, 0.15), chance.between(0, 0.45)),
        bend=chance.one_of(0, 0, chance.between(0, 0.25), chance.between(0, 0.25), chance.between(0.2, 0.9))
        * min(1, elongation - 1),
        lumps=chance.scale(0.006, 0.07),
        facets=chance.one_of(0, 0, 0, 0, 0, 1, 2, 5),
        hole=chance.between(0.3, 0.7) if chance.happens(0.22) and width > 16 and elongation < 1.5 else 0,
        plumpness=chance.between(0.25, 1),
        color=color,
        second_color=chance.one_of(color * chance.between(0.3, 0.8), color**0.5, chance.crop_color()),
        markings=markings,
        roughness=chance.scale(0.01, 0.25),
        notch=chance.between(0.1, 0.5) if 1.3 < elongation < 2.5 and chance.happens(0.2) else 0,
    )
    if chance.happens(0.1) and 14 < width < 80:
        return _in_its_shell(chance, crop)
    if chance.happens(0.12) and width < 30:  # milled rice and the like, whose seams hardly show
        pale = replace(crop, color=chance.gray(0.7, 1.05), markings=(), roughness=crop.roughness / 3, hole=0, facets=0)
        return replace(pale, elongation=chance.between(2, 4), plumpness=chance.between(0.15, 0.7), bend=crop.bend / 4)
    if chance.happens(0.18) and width > 25:  # fruit, whole and halved
        hue = chance.one_of((0.9, 0.25, 0.1), (0.95, 0.6, 0.1), (0.9, 0.8, 0.25), (0.55, 0.7, 0.2), (0.6, 0.1, 0.1))
        ripe = np.float32(hue) * np.exp(chance.rng.normal(0, 0.12, 3)).astype(np.float32)
        markings = chance.one_of(("cut face",), ("cut face", "spots"), ("cut face", "leaves"), ("leaves", "mottles"))
        fruit = replace(crop, color=ripe, second_color=ripe ** chance.scale(0.4, 2.5) * chance.between(0.5, 1.1))
        return replace(
            fruit, markings=markings, elongation=chance.scale(1, 1.4), lumps=crop.lumps / 2, facets=0, hole=0
        )
    if chance.happens(0.35 if crop.hole else 0.12):  # silhouettes against the light, flakes, and drawings
        color = chance.one_of(color, color, chance.gray(0.02, 0.35))
        crop = replace(crop, color=color, plumpness=0, markings=(), roughness=0)
        if chance.happens(0.5):
            squareness = chance.one_of(2, 2, 2, 30)
            crop = replace(crop, lumps=0, taper=0, bend=0, facets=0, squareness=squareness)
            crop = replace(crop, elongation=chance.one_of(1, min(elongation, 2)))
    return crop


def _in_its_shell(chance: Chance, crop: Crop) -> Crop:
    """Peanuts, pods and cashews: waisted or hooked, with no seam where they narrow."""
    shell = replace(crop, hole=0, facets=0, notch=0, squareness=chance.between(2.1, 3), taper=chance.between(0, 0.2))
    shell = replace(shell, plumpness=chance.between(0.5, 1), roughness=chance.scale(0.05, 0.3))
    if chance.happens(0.35):
        return replace(shell, elongation=chance.between(1.9, 2.8), bend=chance.between(0.6, 1.3))
    markings = (*crop.markings, chance.one_of("wrinkles", "stripes", "mottles"))
    shell = replace(shell, markings=markings, elongation=chance.between(2, 3.2), bend=chance.between(0, 0.4))
    return replace(shell, waist=chance.between(0.12, 0.36))


def translucent(chance: Chance, crop: Crop, ground: np.ndarray) -> Crop:
    """Milled rice takes the ground's color, and shows by its rim."""
    amber = np.float32([1, chance.between(0.92, 1), chance.between(0.7, 1)])
    color = (ground * chance.between(0.75, 0.95) + chance.one_of(0, 0, chance.between(0.1, 0.3))) * amber
    plain = replace(crop, hole=0, waist=0, notch=0, facets=chance.one_of(0, 0, 1), bend=min(crop.bend, 0.15))
    return replace(
        plain,
        elongation=chance.between(2.2, 4.5),
        plumpness=chance.between(0.1, 0.5),
        color=color,
        second_color=color ** chance.between(0.5, 1.5),
        markings=("rim", "rim", *chance.one_of((), ("blush",), ("stripes",))),
        roughness=chance.scale(0.005, 0.05),
    )


def odd_one(chance: Chance, crop: Crop) -> Crop:
    """What a lab looks for: an off-color or broken kernel, a stone, or another crop's seed."""
    stone = replace(crop, facets=7, lumps=0.06, color=chance.gray(0.15, 0.8), markings=("mottles",), roughness=0.2)
    if chance.happens(0.4):  # a flat chip
        stone = replace(
            stone, lumps=0.01, markings=(), roughness=chance.scale(0.005, 0.1), plumpness=crop.plumpness / 4
        )
    return chance.one_of(
        replace(crop, color=chance.crop_color()),
        replace(crop, color=crop.color * chance.between(0.15, 0.6)),
        replace(crop, facets=2, width=crop.width * chance.between(0.7, 1)),
        replace(crop, elongation=max(1, crop.elongation / 2), facets=1),
        replace(crop, markings=(*crop.markings, "blotches"), second_color=chance.crop_color()),
        replace(stone, elongation=chance.between(1, 1.6), width=crop.width * chance.between(0.7, 1.5)),
        random_crop(chance, max(4, crop.width * chance.scale(0.55, 1.9))),
    )


def draw_specimen(chance: Chance, crop: Crop) -> Sprite:
    half_width = crop.width / 2
    half_length = half_width * crop.elongation * (1 + (crop.lumps > 0) * chance.around(0.05))
    size = int((3.2 if "leaves" in crop.markings else 2.6) * half_length) + 6
    margin = max(0, int(size / 2 - half_width * (1.6 + crop.bend) - 3))
    x, y = (axis[margin : size - margin] for axis in turned_axes(size, 0, size / 2, size / 2))
    along = x / half_length
    across = y / half_width + crop.bend * chance.between(0.6, 1.3) * (along**2 - 0.4)
    across = across / np.maximum(1 + crop.taper * along, 0.2)
    narrowing = np.exp(-np.square((along - chance.around(0.1)) / chance.between(0.2, 0.4)).clip(max=20))
    thickness = 1 - crop.waist * chance.between(0.6, 1.2) * narrowing
    dent = np.exp(-np.square(along / chance.between(0.12, 0.5)).clip(max=20))
    across = across / thickness / (1 - crop.notch * dent * (across > 0))
    radius = (np.abs(along).clip(0, 2) ** crop.squareness + np.abs(across).clip(0, 2) ** crop.squareness) ** (
        1 / crop.squareness
    )
    radius += crop.lumps * chance.clouds(x.shape, half_width)
    for _ in range(crop.facets):
        heading = chance.angle()
        cut = (along * np.cos(heading) + across * np.sin(heading)) / chance.between(0.55, 1)
        radius = np.maximum(radius, cut.astype(np.float32))
    if crop.hole:
        radius = np.abs(2 * radius - 1 - crop.hole) / (1 - crop.hole)
    cover = ((1 - radius) * half_width + 0.5).clip(0, 1)
    height = np.sqrt((1.02 - radius**2).clip(0)) * (half_width * crop.plumpness) * thickness
    color = np.empty((*x.shape, 3), np.float32)
    color[:] = crop.color
    skin = _Skin(color, cover, height, along, across, radius, half_width, crop.second_color)
    for name in crop.markings:
        if chance.happens(0.8):
            _MARKINGS[name][1](chance, skin)
    grain = chance.scale(1.2, max(1.5, half_width / 2))
    color *= (1 + 0.5 * crop.roughness * chance.clouds(x.shape, grain * 2))[..., None]
    height += 0.6 * crop.roughness * grain * chance.noise(x.shape, grain, chance.one_of(1, 1, 4))
    return Sprite(color, cover, height, SAMPLE)


@dataclass
class _Skin:
    """A specimen being painted. `along`, `across` and `radius` are 1 at its outline."""

    color: np.ndarray
    cover: np.ndarray
    height: np.ndarray
    along: np.ndarray
    across: np.ndarray
    radius: np.ndarray
    half_width: float
    second_color: np.ndarray

    def noise(self, chance: Chance, least: float, most: float, stretch: float = 1) -> np.ndarray:
        return chance.clouds(self.cover.shape, self.half_width * chance.scale(least, most), stretch)

    def paint(self, cover: np.ndarray) -> None:
        blend(self.color, self.second_color, cover)


def _blush(chance: Chance, skin: _Skin) -> None:
    skin.paint((skin.along * chance.around(1) + skin.across * chance.around(0.6) + chance.around(0.4)) * 0.8)


def _mottles(chance: Chance, skin: _Skin) -> None:
    skin.paint((skin.noise(chance, 0.12, 0.7, chance.one_of(1, 3)) - chance.between(-0.3, 1)) * chance.scale(0.3, 3))


def _blotches(chance: Chance, skin: _Skin) -> None:
    skin.paint((skin.noise(chance, 0.6, 1.6) - chance.between(0, 1)) * chance.scale(1, 6))


def _stripes(chance: Chance, skin: _Skin) -> None:
    meridian = skin.across / np.sqrt((1.1 - skin.along**2).clip(0.1))
    ribs = np.sin(meridian * chance.between(5, 14) + skin.noise(chance, 0.7, 1.5))
    skin.paint(ribs * chance.between(0.1, 0.8))
    skin.height += ribs * (chance.between(0, 0.04) * skin.half_width)


def _crease(chance: Chance, skin: _Skin) -> None:
    offset = skin.across - chance.around(0.15) - chance.between(0, 0.12) * skin.noise(chance, 0.6, 1.2)
    groove = np.exp(-np.minimum(np.square(offset / chance.scale(0.04, 0.2)), 20))
    groove *= ((chance.between(0.8, 1.2) - np.abs(skin.along)) * 4).clip(0, 1)
    skin.height *= 1 - chance.between(0.05, 0.3) * groove
    blend(skin.color, chance.one_of(skin.second_color, skin.second_color * 0.3), groove * chance.between(0.3, 1))


def _spots(chance: Chance, skin: _Skin) -> None:
    """A hilum, a germ, a calyx or insects' holes."""
    for _ in range(chance.one_of(1, 1, 2, 4)):
        reach = np.hypot(skin.along - chance.around(0.5), (skin.across - chance.around(0.5)) * chance.between(0.6, 2))
        color = chance.one_of(skin.second_color, chance.gray(0, 0.2), chance.gray(0.7, 1))
        blend(skin.color, color, (chance.scale(0.08, 0.45) - reach) * chance.scale(5, 30))


def _wrinkles(chance: Chance, skin: _Skin) -> None:
    folds = np.abs(skin.noise(chance, 0.25, 0.9, chance.one_of(1, 2.5))).clip(0, 0.6)
    skin.height += folds * (chance.between(0.03, 0.2) * skin.half_width)
    skin.color *= (1 + chance.between(0, 1.1) * (folds - 0.5))[..., None]


def _rim(chance: Chance, skin: _Skin) -> None:
    """Light is bent away near a clear grain's edge, more on one side."""
    side = 1 + chance.around(0.6) * skin.across.clip(-1, 1) + 0.25 * skin.noise(chance, 0.8, 2)
    band = ((skin.radius - chance.between(0.65, 0.85)) * 6).clip(0, 1)
    skin.color *= (1 - chance.between(0.06, 0.3) * band * side.clip(0.2, 2))[..., None]


def _cut_face(chance: Chance, skin: _Skin) -> None:
    """Flesh inside a rind, with segments or seed chambers around a core."""
    rind = skin.color.copy()
    spokes = np.sin(np.arctan2(skin.across, skin.along) * chance.whole(2, 12) + skin.noise(chance, 0.5, 1) * 0.7)
    inner = chance.between(0.5, 0.93)
    chambers = np.minimum(inner - skin.radius, skin.radius - chance.between(0, 0.3)) * 15
    skin.paint(np.minimum(chambers, (spokes + chance.between(0, 1)) * 3) * chance.between(0.3, 1))
    blend(skin.color, rind * chance.between(0.5, 1.3), (skin.radius - 0.93) * 30)
    skin.height[:] = np.minimum(skin.height, 0.35 * skin.height.max())


def _leaves(chance: Chance, skin: _Skin) -> None:
    """A strawberry's cap, a stem or a torn husk belongs to its fruit."""
    x = (skin.along - 0.9) * 1.5
    points = np.sin(np.arctan2(skin.across, x) * chance.whole(3, 9) + chance.angle())
    reach = np.hypot(x, skin.across) * (1 + chance.between(0, 0.5) * points) + 0.2 * skin.noise(chance, 0.2, 0.5)
    cap = ((chance.between(0.25, 0.85) - reach) * skin.half_width).clip(0, 1)
    joined = cv2.connectedComponents((np.maximum(cap, skin.cover) > 0.3).astype(np.uint8))[1]
    cap *= joined == joined.flat[skin.cover.argmax()]
    color = chance.one_of(np.float32([0.2, 0.35, 0.1]) * chance.between(0.5, 1.5), skin.second_color)
    blend(skin.color, color * (1 + 0.3 * skin.noise(chance, 0.1, 0.4))[..., None], cap)
    skin.cover[:] = np.maximum(skin.cover, cap)
    skin.height += blurred(cap, 1) * (0.1 * skin.half_width)


_MARKINGS = {
    "blush": (0.35, _blush),
    "mottles": (0.3, _mottles),
    "blotches": (0.15, _blotches),
    "stripes": (0.12, _stripes),
    "crease": (0.28, _crease),
    "spots": (0.3, _spots),
    "wrinkles": (0.18, _wrinkles),
    "rim": (0.05, _rim),
    "cut face": (0.07, _cut_face),
    "leaves": (0.07, _leaves),
}
