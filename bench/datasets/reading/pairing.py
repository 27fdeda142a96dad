"""Which image each label is for."""

from collections.abc import Iterable

from bench.datasets.problems import Problems
from bench.datasets.reading.formats.annotation import Annotation
from bench.datasets.reading.image_facts import image_facts
from bench.datasets.reading.listing import Finder, Listing


def pair(
    annotations: Iterable[Annotation], listing: Listing, finder: Finder, problems: Problems
) -> dict[str, list[Annotation]]:
    matches, fallbacks = [], []
    for annotation in annotations:
        if images := next(annotation.images(finder)):
            matches.append((annotation, images))
        else:
            fallbacks.append(annotation)
    taken = {images[0] for _, images in matches}
    for annotation in fallbacks:
        images = next(filter(None, annotation.images(finder)), [])
        # A stale name inside a copied label must not claim an image that has a label of its own.
        if images and not taken.intersection(images):
            matches.append((annotation, images))
        else:
            where = listing.show(annotation.source, annotation.place)
            message = f"there is no image '{annotation.references[0]}', so the label is not used."
            problems.warn(
                "orphan_label" if annotation.marks_a_defect else "unused_labels", f"{where}: {message}"
            )
    return _with_one_image(matches, listing, problems)


def _with_one_image(
    matches: list[tuple[Annotation, list[str]]], listing: Listing, problems: Problems
) -> dict[str, list[Annotation]]:
    """A label may fit several files, if they are one picture that was saved more than once."""
    namesakes = sorted({image for _, images in matches if len(images) > 1 for image in images})
    facts = image_facts(listing.root, namesakes, Problems()) if namesakes else {}
    paired: dict[str, list[Annotation]] = {}
    for annotation, images in matches:
        if len({facts[image].pixels if image in facts else image for image in images}) > 1:
            where = listing.show(annotation.source, annotation.place)
            problems.error(
                "ambiguous_image", f"{where}: it could be for {images[0]} or {images[1]}. Rename one."
            )
        else:
            paired.setdefault(images[0], []).append(annotation)
    # A task that nobody annotated does not contradict another one that has boxes for the image.
    return {
        image: [a for a in own if a.marks_a_defect or not a.unseen] or own for image, own in paired.items()
    }
