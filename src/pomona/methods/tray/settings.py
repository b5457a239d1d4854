"""The tray method's constants. Unless said otherwise, they were set on the tuning sets of docs/benchmarks.md."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TraySettings:
    survey_pixels: tuple[int, int] = (128 * 128, 512 * 400)
    """The first look has a quarter of the photo's pixels, within these limits, which are set by its cost."""
    second_survey_pixels: int = 1600 * 1200
    """The most pixels of the look for objects that the first one was too coarse for."""
    length_share: float = 0.35
    """An object's size is its width times its elongation to this power."""
    good_sizes: tuple[float, float] = (15, 44)
    """Objects are counted in a look where their size is so many pixels, as in most training scenes."""
    close_size: float = 20
    """The size in pixels that smaller objects are enlarged to."""
    far_size: float = 32
    """The size in pixels that larger objects are shrunk to."""
    finer_say: float = 0.5
    """The weight that the look before keeps then."""
    second_size: float = 34
    """The size in pixels for a second opinion, which is sought"""
    second_below: float = 0.9
    """where the mean score is under this,"""
    second_pixels: int = 700 * 700
    """and it takes no more pixels than these."""
    second_lead: float = 0.04
    """It stands if its mean score is so much higher."""
    most_zoom: float = 3
    """Enlarging a photo further shows nothing new."""
    most_pixels: int = 40_000_000
    """Of any look, which takes about 30 bytes for each."""
    outline_pixels: int = 26_000_000
    """Larger photos are outlined at this size, and their outlines then follow the photo's colors as any finder's do."""

    prominence: float = 0.38
    """How far centerness must dip between two objects, as a share of the lower peak."""
    least_peak: float = 0.5
    """A lower peak of centerness is part of its neighbor."""
    whole_peak: float = 0.85
    """The peak of centerness from which an object is taken to be whole."""

    noticed: float = 0.15
    """The probability from which the network has seen something."""
    faintly_noticed: float = 0.03
    """The same, in a photo where color has had to settle other things."""
    firm_score: float = 0.78
    """Under this score, as an object or a disk, it is doubted."""
    least_firm_area: int = 60
    """In the network's pixels. Color can settle a doubted thing that is larger,"""
    clear_contrast: float = 5
    """differs from the ground by so many times the ground's own unevenness,"""
    firm_solidity: float = 0.93
    """and is at least this convex,"""
    firm_agreement: float = 0.8
    """unless the network's own outline has this IoU with it."""
    flake_elongation: float = 3
    """A longer blank scrap is a bar."""

    disk_roundness: float = 0.9
    """The least width over length of a coin, which allows a tilt of 25 degrees."""
    disk_solidity: float = 0.96
    """The least area of a coin over that of its hull. A round clump of grains has notches."""
    equal_disks: float = 1.15
    """The most ratio of two equal coins' areas."""
    one_object_solidity: float = 0.94
    """Two pieces that together are this convex have no waist, and are one object."""
    fragment_solidity: float = 0.9
    """The same where one of them is too small to be an object of the sample."""
    hole_solidity: float = 0.88
    """A ring's hole is at least this convex, and a gap between grains is not."""
    least_hole: float = 0.04
    """As a share of its object's area. Smaller holes are the network's slips."""
    sure_of_both: float = 0.93
    """Pieces that both score this high are joined only"""
    two_halves: float = 1.15
    """if together they have less than so many typical areas."""
    lumpy: float = 0.25
    """The quantile of the sure objects' solidity under which a piece may be a clump."""
    clump_spreads: float = 4
    """A clump is larger than the typical object by so many standard deviations of their areas."""
    clump_areas: tuple[float, float] = (1.6, 12)
    """A piece of so many typical areas is a clump, if it is less convex than a typical object."""

    sure_score: float = 0.85
    """Objects above this score show what the sample looks like."""
    familiar_score: float = 0.35
    """The least score of an object that looks like the sure ones."""
    broken_score: float = 0.65
    """Of one that has their color, and is up to half as large."""
    cut_familiar_score: float = 0.55
    cut_strange_score: float = 0.95
    """The least scores of things that the photo's edge cuts."""
    least_examples: int = 5
    """So many objects show what is usual."""
    strange_allowance: float = 0.12
    """How far the score of one that does not may lie under theirs."""
    shadow_score: float = 0.925
    """The least score of a thing that may be a shadow."""
    shadow_tint: float = 12
    """The levels by which a shadow may differ from the dimmed ground in any channel."""
    familiar_areas: tuple[float, float] = (0.45, 1.9)
    """As multiples of the typical object's."""
    familiar_color: float = 10
    """The most CIE76 difference from the nearest sure object."""
    dust: float = 0.12
    """Anything under this share of the typical object's area is a crumb."""
    speck: float = 0.01
    """And under this share a speck, which has no say in what the sample is."""
    small_kind_score: float = 0.7
    """The least probability of a small seed among large ones, as an object or a disk."""
    alike_areas: float = 0.45
    """The log ratio of areas within which small things are of one kind."""
    least_area: int = 12
    """In the photo's pixels. Nothing smaller can be measured."""

    close_up: float = 0.25
    """With no sample in sight, a disk that spans this share of the photo's shorter side is a round seed,"""
    plain_disk: float = 4
    """and so is one whose middle varies by fewer levels than a coin's relief would make it."""

    least_bare: float = 0.2
    """The share of ground around an object from which its color is known."""
    other_ground: float = 20
    """The difference in CIELAB's a and b from which two objects lie on different grounds."""
    mixed_grounds: float = 0.25
    """The share of such pairs from which a photo is no tray."""
    thicket_score: float = 0.82
    """Under this typical score a photo is no tray either,"""
    thicket_unevenness: float = 0.08
    """if the ground varies by more than this share of the objects' contrast with it."""

    least_holes: int = 30
    """So many equal, dark things at equal distances are holes."""
    hole_chroma: float = 15
    hole_lightness: float = 40
    """Their most, in CIELAB."""
    equal_holes: float = 0.12
    """How far their areas may differ from the median,"""
    equal_share: float = 0.6
    """for this share of the dark things."""
    least_spacing: float = 1.1
    """In widths, from one to the nearest other. Seeds that touch are evenly spaced too."""
    even_spacing: float = 0.04
    """How far that may differ from the median,"""
    even_share: float = 0.7
    """for this share of the holes."""

    clutter_probability: float = 0.7
    """The least mean probability of a card, label, ruler or bar."""
    least_clutter: float = 0.0005
    """Its least area, as a share of the photo's."""


SETTINGS = TraySettings()
