import numpy as np
import pytest
from helpers import threads
from PIL import Image

import pomona
from pomona.io.inputs import name_sources, read_ahead


@pytest.mark.parametrize("count", [1, 2])
def test_each_photo_comes_in_its_turn_and_a_damaged_one_fails_alone(tmp_path, count):
    paths = [tmp_path / f"{level}.png" for level in range(4)]
    for level, path in enumerate(paths):
        Image.new("RGB", (8, 6), (level,) * 3).save(path)
    paths[1].write_bytes(paths[1].read_bytes()[:40])
    with threads(count):
        for level, source in enumerate(read_ahead(name_sources(list(map(str, paths)), tmp_path))):
            assert (source.decoding is not None) == (count > 1)
            if level == 1:
                with pytest.raises(pomona.PomonaError, match=r"1\.png"):
                    source.read()
            else:
                np.testing.assert_array_equal(source.read(), np.full((6, 8, 3), level))
    assert level == 3
