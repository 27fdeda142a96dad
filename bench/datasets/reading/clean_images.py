"""Which images are clean. It takes evidence: any other image without a box is unknown, and left out."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from bench.cards.datasets import DatasetCard
from bench.core.text import name_key
from bench.datasets.problems import Problems
from bench.datasets.reading.accounting import may_hold_labels, unused_files
from bench.datasets.reading.boxes import Labelled
from bench.datasets.reading.formats.annotation import Annotation, is_clean_folder, means_clean
from bench.datasets.reading.formats.deeppcb import is_template
from bench.datasets.reading.image_facts import Facts
from bench.datasets.reading.listing import Listing, fold, folder_of, original_stem, stem

# These formats have nothing to write for an image without boxes. The others can say "none".
SILENCE_MEANS_CLEAN = ("yolo", "csv")
LOST_LABELS = ("orphan_label", "ambiguous_image", "bad_label")
SAY_CLEAN = 'If such images are clean, set unlabelled = "clean" in the card.'
SAY_SKIP = 'To leave such images out, set unlabelled = "skip" in the card.'


@dataclass(frozen=True)
class Evidence:
    listing: Listing
    card: DatasetCard
    labels: Mapping[str, list[Annotation]]
    marked_elsewhere: Mapping[str, str]
    """Images that have a defect in a label file of a format that is not used, and that file."""
    problems: Problems

    def unlabelled_images(self, listed: Collection[str]) -> dict[str, bool]:
        """Those that may count as clean, each with whether the user says so."""
        clean = {}
        for image in self.listing.images if self.card.unlabelled != "skip" else ():
            if image in self.labels or (self._format == "deeppcb" and is_template(image)):
                continue
            if doubt := self._doubt_unlabelled(image, image in listed):
                self.problems.warn("unlabelled_image", f"{self.listing.show(image)}: {doubt}")
            else:
                clean[image] = self._is_said_clean(image)
        return clean

    def known_images(
        self,
        boxes: Mapping[str, Sequence[Labelled]],
        facts: Mapping[str, Facts],
        classes: Mapping[str, str],
        unlabelled: Mapping[str, bool],
    ) -> list[str]:
        """Of the images in `boxes`, those whose defects are all boxed, or that are known to have none."""
        with_boxes = {facts[image].pixels: image for image in boxes if boxes[image]}
        damaged = self.listing.files_named(error.message for error in self.problems.errors)
        meanings = self.card.meanings | {name_key(spelling): name for spelling, name in classes.items()}
        known = []
        for image, own in boxes.items():
            doubt = self._doubt_tags(image, own, meanings) or (not own and self._doubt_empty(image, damaged))
            if own and not doubt:
                known.append(image)
                continue
            where = self.listing.show(image)
            if not own and (original := with_boxes.get(facts[image].pixels)):
                self.problems.warn(
                    "unlabelled_image", f"{where}: left out, as a copy of {original}, which has boxes."
                )
            elif doubt:
                self.problems.warn("unknown_image", f"{where}: left out, as {doubt}")
            else:
                known.append(image)
                if not unlabelled.get(image, True):
                    self.problems.warn(
                        "assumed_clean", f"{where}: it has no label and counts as clean. {SAY_SKIP}"
                    )
        return known

    def _doubt_unlabelled(self, image: str, listed: bool) -> str | None:
        if file := self.marked_elsewhere.get(image) or self._unread_by_stem.get(fold(stem(image))):
            return f"left out, as its label {file} is not used."
        if _in_clean_folder(image):
            return None
        beside_labelled = folder_of(image) in self._labelled_folders
        if stem(image) in self._labelled_stems and not beside_labelled:
            return "left out, as a copy or mask of a labelled image."
        if not self._is_said_clean(image) and not (beside_labelled and (self._silence_means_clean or listed)):
            return f"it has no label and is left out. {SAY_CLEAN}"
        if self._lost_label:
            return f"left out, as its label may be the one in {self._lost_label} that could not be used."
        if self._is_said_clean(image):
            return None
        if self._unread:
            return f"it has no label and is left out, as {self._unread[0]} may hold one. {SAY_CLEAN}"
        if folder := next(
            (name for name in image.split("/")[:-1] if name_key(name) in self._class_folders), None
        ):
            return f"it has no label and is left out, as it lies in the folder of the class '{folder}'."
        return None

    def _doubt_tags(self, image: str, boxes: Sequence[Labelled], meanings: Mapping[str, str]) -> str | None:
        """Beside boxes, only a tag that names another class shows that a defect is unmarked."""
        for annotation in self.labels.get(image, ()):
            for tag in annotation.tags:
                if means_clean(tag) or name_key(tag) in self.card.ignored:
                    continue
                if annotation.format == "mask":
                    return (
                        None
                        if boxes
                        else f"it is filed under '{tag}', and {annotation.source} is empty. Paint the defect."
                    )
                if not boxes or meanings.get(name_key(tag)) not in (None, *(name for name, _ in boxes)):
                    return (
                        f"{annotation.source} marks it as '{tag}', with no box for that. "
                        "Draw the box or, if it is no defect, list it under `ignore` in the card."
                    )
        return None

    def _doubt_empty(self, image: str, damaged: Collection[str]) -> str | None:
        annotations = self.labels.get(image, [])
        for annotation in annotations:
            if any(name_key(box.name) not in self.card.ignored for box in annotation.boxes):
                return f"no shape of it in {annotation.source} could be used. Draw it again."
            if not {annotation.source, *annotation.more_sources}.isdisjoint(damaged):
                return f"{annotation.source} could not be read whole."
        if annotations and (file := self.marked_elsewhere.get(image)):
            return f"{annotations[0].source} has no box for it, but {file} has. Make them agree."
        unseen = annotations and all(entry.unseen and not entry.boxes for entry in annotations)
        return f"{annotations[0].unseen}. {SAY_CLEAN}" if unseen and not self._is_said_clean(image) else None

    def _is_said_clean(self, image: str) -> bool:
        return self.card.unlabelled == "clean" or _in_clean_folder(image)

    @cached_property
    def _format(self) -> str:
        return next(iter(self.labels.values()))[0].format

    @cached_property
    def _silence_means_clean(self) -> bool:
        """Not in an export that has a label for every task, annotated or not."""
        unseen = any(annotation.unseen for own in self.labels.values() for annotation in own)
        return self._format in SILENCE_MEANS_CLEAN and not unseen

    @cached_property
    def _labelled_folders(self) -> set[str]:
        return set(map(folder_of, self.labels))

    @cached_property
    def _labelled_stems(self) -> set[str]:
        return set(map(stem, self.labels))

    @cached_property
    def _class_folders(self) -> set[str]:
        """A folder that holds the whole set says nothing about one image."""
        names = {box.name for own in self.labels.values() for annotation in own for box in annotation.boxes}
        around_all = set.intersection(*(set(folder.split("/")) for folder in self._labelled_folders))
        return {name_key(name) for name in names if not name.isdecimal()} - set(map(name_key, around_all))

    @cached_property
    def _lost_label(self) -> str | None:
        lost = [problem.message for problem in self.problems if problem.kind in LOST_LABELS][:1]
        return next(iter(self.listing.files_named(lost)), str(self.listing.root)) if lost else None

    @cached_property
    def _unread(self) -> list[str]:
        """Also a workbook with a sheet that was not read."""
        files = [f for f in unused_files(self.listing) if may_hold_labels(f)]
        files += self.listing.files_named(p.message for p in self.problems if p.kind == "unused_sheet")
        return sorted(set(files) - self.listing.set_aside)

    @cached_property
    def _unread_by_stem(self) -> dict[str, str]:
        stems = ((original_stem(file), file) for file in self._unread)
        return {fold(name.rsplit(".", cut)[0]): file for name, file in stems for cut in range(3)}


def _in_clean_folder(image: str) -> bool:
    return any(map(is_clean_folder, image.split("/")[:-1]))
