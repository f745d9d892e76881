"""The limits of docs/report.md, each reached by a small file that stands for a large profile."""

import gzip

import pytest

from .reporting import message, refusal, report, tiny_pprof, varint

MIB = 2**20
DEEPEST = 131_072
LINE = (4, message((1, 1)))


def with_sample_types(count):
    names = [f"type{number}".encode() for number in range(count)]
    return message(
        *((1, message((1, 2 + number))) for number in range(count)),
        (2, message((1, 1), (2, b"\7" * count))),
        (4, message((1, 1), LINE)),
        (5, message((1, 1), (2, 1))),
        *((6, text) for text in [b"", b"work", *names]),
    )


@pytest.mark.sanitize
def test_256_sample_types(save):
    assert report(save("most.pb", with_sample_types(256)), "-e", "type255") == "work 7\n"
    assert "256 sample types" in refusal(save("more.pb", with_sample_types(257)))


def with_labels(count):
    keys = [(6, f"key{number}".encode()) for number in range(count)]
    labels = [(3, message((1, 4 + number), (2, 3))) for number in range(count)]
    return tiny_pprof(*keys, (2, message((1, 1), (2, 2), *labels)))


@pytest.mark.sanitize
def test_256_labels(save):
    assert report(save("most.pb", with_labels(256))) == "work 7\n"
    assert "256 labels" in refusal(save("more.pb", with_labels(257)))


def decoding_to(mebibytes):
    """A packed comment takes one byte in the file, and eight once decoded."""
    start = tiny_pprof() + varint(13 << 3 | 2) + varint(mebibytes * MIB // 8)
    return gzip.compress(start) + gzip.compress(bytes(MIB // 8)) * mebibytes


def test_1_gib_once_decoded(save):
    assert report(save("most.pb.gz", decoding_to(1023))) == "work 5\n"
    assert "1 GiB of decoded" in refusal(save("more.pb.gz", decoding_to(1024)))


def deepest_stacks(roots):
    """One of the greatest depth for each root, a number from 3. Stacks share nothing else."""
    # Location 2 has 512 inlined frames, so that a few bytes make a stack.
    above_root = b"\1" * 511 + b"\2" * (DEEPEST // 512 - 1)
    fields = [(4, message((1, 2), *[LINE] * 512))]
    for index, root in enumerate(sorted(set(roots))):
        fields += [(4, message((1, root), (4, message((1, root)))))]
        fields += [(5, message((1, root), (2, 4 + index))), (6, f"root{root}".encode())]
    fields += [(2, message((1, above_root + varint(root)), (2, 1))) for root in roots]
    return message(
        (1, message((1, 1), (2, 2))),
        (4, message((1, 1), LINE)),
        (5, message((1, 1), (2, 3))),
        *((6, text) for text in [b"", b"cpu", b"nanoseconds", b"work"]),
        *fields,
    )


def test_2_to_the_28_frames(save):
    most = deepest_stacks([3] * (2**28 // DEEPEST))
    assert report(save("most.pb", most)) == f"root3{';work' * (DEEPEST - 1)} 2048\n"
    one_frame = message((2, message((1, 1), (2, 1))))
    assert "2^28 frames" in refusal(save("more.pb", most + one_frame))


# A frame that no other stack shares takes 8 bytes, so this many of the deepest take 2 GiB.
STACKS_IN_2_GIB = 2048 * MIB // (8 * DEEPEST)
# A busy virtual machine can be very slow to supply that much fresh memory.
PATIENCE = 600


def test_2_gib_for_the_stacks_of_a_pprof_file(save):
    path = save("large.pb", deepest_stacks(range(3, 3 + STACKS_IN_2_GIB)))
    assert "2 GiB of stacks" in refusal(path, timeout=PATIENCE)


def test_2_gib_for_the_stacks_of_a_folded_file(save):
    rest = gzip.compress(b";f" * (DEEPEST - 1) + b" 1\n")
    lines = (gzip.compress(b"root%d" % root) + rest for root in range(STACKS_IN_2_GIB))
    path = save("large.gz", b"".join(lines))
    assert "its stacks need more than 2 GiB" in refusal(path, timeout=PATIENCE)


def test_2_gib_for_merged_stacks(save):
    starts = range(3, 3 + STACKS_IN_2_GIB + 8, 8)
    paths = [save(f"{start}.pb", deepest_stacks(range(start, start + 8))) for start in starts]
    assert "the merged stacks need more than 2 GiB" in refusal(*paths, timeout=PATIENCE)
