import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms

from pomona import PomonaError, read_image
from pomona.io.inputs import input_root, name_sources, photos_in
from pomona.io.photos import OUTPUT_MARK


@pytest.fixture
def photo(rng):
    return rng.integers(0, 256, (6, 10, 3), np.uint8)


STORED_AS = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.transpose(1, 0, 2),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).transpose(1, 0, 2),
    8: lambda a: np.rot90(a, -1),
}


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_every_orientation_comes_upright(tmp_path, photo, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(STORED_AS[orientation](photo)).save(tmp_path / f"a{suffix}", exif=exif, lossless=True)
    np.testing.assert_array_equal(read_image(tmp_path / f"a{suffix}"), photo)


@pytest.mark.parametrize(("mode", "suffix"), [("RGBA", ".png"), ("CMYK", ".tif"), ("P", ".png"), ("RGB", ".BMP")])
def test_modes_give_the_plain_photo(tmp_path, photo, mode, suffix):
    Image.fromarray(photo).convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / f"a{suffix}")
    np.testing.assert_array_equal(read_image(tmp_path / f"a{suffix}"), photo)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_sixteen_bits_are_scaled(tmp_path, photo, suffix):
    cv2.imwrite(tmp_path / f"color{suffix}", photo[..., ::-1].astype(np.uint16) * 257)
    cv2.imwrite(tmp_path / f"gray{suffix}", photo[..., 0].astype(np.uint16) * 257)
    np.testing.assert_array_equal(read_image(tmp_path / f"color{suffix}"), photo)
    np.testing.assert_array_equal(read_image(tmp_path / f"gray{suffix}"), photo[..., [0, 0, 0]])


def test_a_color_profile_is_converted_to_srgb(tmp_path, photo):
    # The sRGB profile with its red and blue primaries swapped, under another name.
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    profile = profile.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    Image.fromarray(photo[..., ::-1]).save(tmp_path / "a.png", icc_profile=profile)
    np.testing.assert_allclose(read_image(tmp_path / "a.png").astype(int), photo, atol=1)


def test_unreadable_files_name_themselves_and_the_cause(tmp_path, scenes):
    Image.fromarray(scenes[0].image).save(tmp_path / "whole.jpg")
    header = b"IHDR" + struct.pack(">IIBBBBB", 20000, 20000, 8, 2, 0, 0, 0)
    huge = b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\0IDAT"
    cut = (tmp_path / "whole.jpg").read_bytes()[:3000]
    for content, cause in ((b"", "empty"), (b"text", "not a JPEG"), (cut, "truncated"), (huge, "limit of 250")):
        (tmp_path / "bad.jpg").write_bytes(content)
        with pytest.raises(PomonaError, match=rf"bad\.jpg: .*{cause}"):
            read_image(tmp_path / "bad.jpg")


def test_folders_are_searched_in_order_and_outputs_never_share_a_name(tmp_path):
    photos = ["a.jpg", "a.png", "é 果.JPG", "row/IMG_9.jpg", "row/IMG_10.jpg"]
    clutter = ["._a.jpg", ".DS_Store", "Thumbs.db", "__MACOSX/a.jpg", "out/masks/a.png", f"out/{OUTPUT_MARK}/x"]
    for name in photos + clutter:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "row" / "loop").symlink_to(tmp_path)
    inputs = [tmp_path, tmp_path / "a.jpg"]
    sources = name_sources(photos_in(inputs), input_root(inputs))
    assert [source.stem for source in sources] == ["a.jpg", "a.png", "row/IMG_9", "row/IMG_10", "é 果"]
    assert sorted(source.name for source in sources) == sorted(photos)


def test_heic_comes_upright():
    # Stored 64 wide, red left of blue, with a quarter turn to the right.
    photo = read_image(Path(__file__).with_name("turned.heic"))
    assert photo.shape == (64, 32, 3)
    np.testing.assert_allclose(photo[[4, -4], 4], [(200, 30, 30), (30, 30, 200)], atol=4)
