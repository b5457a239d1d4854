"""The tuned constants of the default color method."""

from pydantic import BaseModel, Field


class OutlineSettings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Saved with a finder. A key that a file lacks takes the default, so the defaults must never change.

    Chroma is over brightness, and so is the match: how far a pixel lies inside the color's cone, about 0.25 on a ripe
    tomato. Steps are in log brightness. The values were set on the tuning sets of docs/benchmarks.md.
    """

    least_match: float = Field(default=0.012, gt=0)
    """Under this a pixel, or an outline by its mean, has not got the color."""
    plain_match: float = Field(default=0.11, gt=0)
    """From this it plainly has, which soil, bark and skin seldom do."""

    chroma_weight: float = Field(default=3.0, ge=0, le=100)
    """Of a step in chroma, beside one in brightness."""
    half_edge: float = Field(default=0.08, ge=0.001, le=100)
    """The step that counts as half an edge. Under twice this, a surface is smooth."""
    stiffness: float = Field(default=0.08, ge=0, le=100)
    """The edges that an outline gives up for each ring by which it moves in or out."""

    least_support: float = 0.4
    """An outline's evidence is the share of it that lies on an edge, less this and the three terms below."""
    roughness_weight: float = 1.1
    """Of the mean step inside it."""
    oddness_weight: float = 0.15
    """For each factor of e by which it is dull, elongated, or of another size than the typical fruit."""
    paleness_weight: float = 0.07
    """For each factor of e by which its mean match lies under that of the typical fruit."""
    usual_spread: float = 0.4
    """Differences from the typical fruit up to this, in the log, cost nothing."""
    largest_grain: float = 0.3
    """With a larger mean step between neighboring pixels, an outline holds many small things and is no fruit."""
    first_evidence: float = 0.08
    """A photo needs one outline with this much, or none of its outlines is a fruit."""
    sure_evidence: float = Field(default=0.2, gt=0)
    """From this an outline is whole."""

    widest_fruit: float = Field(default=1.25, ge=0)
    """Parts that together are narrower than this many typical diameters are one fruit."""
    largest_drift: float = Field(default=0.5, gt=0)
    """The sum of the steps over which a fruit may go on beyond a doubtful outline."""
    painted_match: float = 0.2
    """The least mean match of all that a fruit covers in the end, as a share of the typical fruit's."""

    patch_rim: float = 0.35
    """The match at which a patch ends, as a share of the typical fruit's."""
    patch_match: float = 0.55
    """The least mean match of a patch, likewise."""
    patch_strength: float = 0.13
    """The least product of its best match and the root of its thickness in working pixels."""
    patch_thickness: float = 0.15
    """The least radius of the largest disk in a patch that counts, as a share of the typical radius."""
    patch_radius: float = 0.25
    """The least radius of a disk with its area, likewise."""
