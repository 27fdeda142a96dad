"""How many of NEU-DET's test images overlap a training image: python -m tests.datasets.leaks"""

import numpy as np

from bench.datasets.checks.data_check import check_dataset

RANDOM_SPLITS = 200


def leaking(parts, overlaps):
    pairs = [pair for overlap in overlaps for pair in ((overlap.a, overlap.b), (overlap.b, overlap.a))]
    return len({one for one, other in pairs if (parts[one], parts[other]) == ("test", "train")})


if __name__ == "__main__":
    check, rng = check_dataset("neu_det", search=True), np.random.default_rng(0)
    frozen = check.split.parts
    tested = frozen.count("test")
    fifths = ["test"] * tested + ["train"] * (len(frozen) - tested)
    clear = [overlap for overlap in check.overlaps if not overlap.faint]
    for name, overlaps in (("clear", clear), ("clear or faint", check.overlaps)):
        usual = np.mean([leaking(rng.permutation(fifths), overlaps) for _ in range(RANDOM_SPLITS)])
        print(
            f"{len(overlaps):,} {name} pairs. Of {tested} test images, {leaking(frozen, overlaps)} overlap a "
            f"training image in our split, and {usual:.0f} in a random 80/20 one."
        )
