"""The static flame graph, read by an XML parser and by a browser."""

import re
from collections import Counter
from xml.etree import ElementTree

import pytest

from .samples import HOSTILE_NAMES, Sample, extent, fold, paths, report, under, write_profile

pytestmark = pytest.mark.sanitize


def read_boxes(path):
    """(depth, left, width, name, facts, fill), in the order of the rows and then from the left."""
    groups = [g for g in ElementTree.parse(path).findall("{*}g") if g[0].tag.endswith("title")]
    root = groups[0].find("{*}rect").attrib
    boxes = []
    for group in groups:
        rect = group.find("{*}rect").attrib
        name, _, facts = group.find("{*}title").text.rpartition(" (")
        depth = (int(root["y"]) - int(rect["y"])) // (int(root["height"]) + 1)
        left = (float(rect["x"]) - float(root["x"])) / float(root["width"])
        width = float(rect["width"]) / float(root["width"])
        boxes.append((depth, left, width, name, facts, rect["fill"]))
    return sorted(boxes)[1:]


def test_every_box_has_its_place_and_total(samples, tmp_path):
    stacks = fold(samples)
    picture = write_profile(samples, tmp_path / "shop.svg")
    expected = sorted(paths(stacks), key=len)
    for path, (depth, left, width, name, facts, _) in zip(
        expected, read_boxes(picture), strict=True
    ):
        assert (depth, name) == (len(path), path[-1])
        assert (left, width) == pytest.approx(extent(stacks, path), abs=0.002)
        assert facts.startswith(f"{under(stacks, path)} samples")
    text = picture.read_text(encoding="utf-8")
    for words in ["Shop (pid 42)", "Test VM 21", "95.0% complete", ">Interpreted<", ">Kernel<"]:
        assert words in text
    assert "<script" not in text


def test_hostile_names_stay_text(tmp_path):
    samples = [Sample((name,), 1) for name in [*HOSTILE_NAMES, "not XML: \uffff\x01"]]
    names = {box[3] for box in read_boxes(write_profile(samples, tmp_path / "hostile.svg"))}
    assert names == {*HOSTILE_NAMES, "not XML: ??"}


def test_labels_stay_inside_their_boxes(page, tmp_path):
    names = ["org/example/deep/Class.method", "W" * 300, "火" * 40, "codec::grind<int>"]
    samples = [Sample((f"{name}{i}",), i) for name in names for i in (1, 2, 4, 9)]
    page.browser.get(write_profile(samples, tmp_path / "labels.svg").as_uri())
    spare = page.script("""
        const right = (element) => element.getBoundingClientRect().right;
        return [...document.querySelectorAll("title + rect + text")]
          .map((text) => right(text.previousSibling) - right(text));
    """)
    assert len(spare) > 10
    assert min(spare) >= 0


def test_a_differential_picture_shows_what_disappeared(tmp_path):
    before, after = {("gone",): 2, ("same",): 8}, {("new",): 200, ("same",): 800}
    gone, new, same = read_boxes(report(tmp_path / "diff.svg", after, base=before))
    assert [box[2] for box in (gone, new, same)] == pytest.approx([0.1, 0.1, 0.8], abs=0.002)
    assert gone[3:5] == ("gone", "0 samples, 0.00%; was 20.00%)")
    colours = [bytes.fromhex(box[5][1:]) for box in (gone, new, same)]
    assert [(red > blue) - (red < blue) for red, _, blue in colours] == [-1, 1, 0]


def test_five_thousand_frames(tmp_path):
    boxes = read_boxes(report(tmp_path / "deep.svg", Counter({("f",) * 5000: 1})))
    assert [box[0] for box in boxes] == list(range(1, 5001))


def test_a_hairline_tower_does_not_make_the_picture_tall(tmp_path):
    boxes = read_boxes(report(tmp_path / "tower.svg", {("thin",) * 500: 1, ("wide",) * 40: 499}))
    assert max(box[0] for box in boxes) == 40


def test_an_empty_profile_says_so(tmp_path):
    picture = ElementTree.parse(write_profile([], tmp_path / "empty.svg"))
    assert re.search("no samples", "".join(picture.getroot().itertext()))
