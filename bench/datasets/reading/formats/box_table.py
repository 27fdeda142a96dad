"""A table with a box on each row. A row with an image and no box marks a clean image."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from bench.core.errors import BadInput
from bench.core.table_rows import COIL_HEADINGS, MissingColumns
from bench.core.tables import InputTable, read_table
from bench.core.text import name_key
from bench.datasets.problems import Problems
from bench.datasets.reading.formats.annotation import (
    Annotation,
    Box,
    Corners,
    bad_label,
    class_name,
    means_clean,
    stated_size,
)
from bench.datasets.reading.formats.run_table import IMAGE_AND_CLASS, RUNS, read_run_table
from bench.datasets.reading.listing import Listing, base_name, stem

IMAGE = ("filename", "file", "image_name", "image_path", "image_file", "path", "img", "image_id", "frame")
CLASS = ("class_name", "label", "label_name", "category", "category_name", "defect", "defect_type", "name")
# No box in pixels ends this near the corner of every image.
LARGEST_FRACTION = 1.5
NOT_USED = "The file is not used."
BLANKS = ("", "-", "nan", "na", "n/a", "null", "none")
MOST_THOUSANDS_OF_PIXELS = 20
REQUIRED = {"image": IMAGE, "class": (*CLASS, "type", "cls", "class_id", "category_id")}
COORDINATES = {
    "xmin": ("x1", "left", "x", "bbox_x", "xtl"),
    "ymin": ("y1", "top", "y", "bbox_y", "ytl"),
    "xmax": ("x2", "right", "xbr"),
    "ymax": ("y2", "bottom", "ybr"),
    "x_centre": ("x_center", "cx", "xc", "center_x", "centre_x"),
    "y_centre": ("y_center", "cy", "yc", "center_y", "centre_y"),
    "box_width": ("bbox_width", "bbox_w", "w"),
    "box_height": ("bbox_height", "bbox_h", "h"),
    "width": (),
    "height": (),
}
OPTIONAL = COORDINATES | {
    "image_width": ("img_width", "img_w"),
    "image_height": ("img_height", "img_h"),
    "split": ("subset", "set", "partition", "data_split", "dataset_split"),
    "class_name": ("category_name", "label_name", "name", "label"),
    "group": COIL_HEADINGS,
    "score": ("confidence", "conf"),
}


class HoldsPredictions(BadInput):
    """The table is laid out as labels are, and holds none."""


def report_unused_columns(table: InputTable, problems: Problems, also: Iterable[str] = ()) -> None:
    """`also` are columns that were asked for, and then not needed."""
    needless = [f"the column '{table.headings[name]}'" for name in also if any(table.text(name))]
    for part in (*table.unused, *needless):
        kind = "unused_sheet" if part.startswith("the sheet") else "unused_column"
        problems.warn(kind, f"{table.path}: {part} is not used.")


def read_box_tables(
    listing: Listing, files: Iterable[str], first_pixel: int, problems: Problems
) -> list[Annotation]:
    annotations: list[Annotation] = []
    unread = {}
    for file in files:
        with problems.collecting("bad_label"):
            try:
                annotations += _read_either(listing, file, first_pixel, problems)
            except HoldsPredictions as error:
                listing.set_aside.add(file)
                problems.warn("unused_labels", f"{error} {NOT_USED}")
            except MissingColumns as error:
                unread[file] = str(error)
    labelled = {stem(annotation.references[0]) for annotation in annotations}
    for file, cause in unread.items():
        if labelled and _has_boxes_of_others(listing.root / file, labelled):
            problems.error("bad_label", cause)
        else:
            problems.warn("unused_labels", f"{cause} {NOT_USED}")
    return annotations


def _has_boxes_of_others(path: Path, labelled: set[str]) -> bool:
    """Passing over a table for one misspelt heading would make its images count as clean."""
    try:
        table = read_table(path, {"image": IMAGE}, OPTIONAL)
    except BadInput:
        return False
    has_boxes = sum(column in table for column in COORDINATES) >= 3 and not _has_scores(table)
    return has_boxes and labelled.isdisjoint(map(stem, table.text("image")))


def _has_scores(table: InputTable) -> bool:
    return len(set(table.text("score")) - {""}) > 1


def _read_either(listing: Listing, file: str, first_pixel: int, problems: Problems) -> list[Annotation]:
    """As boxes or, failing that, as run lengths."""
    try:
        table = read_table(listing.root / file, REQUIRED, OPTIONAL)
        box_columns(table)
    except MissingColumns as no_boxes:
        optional = REQUIRED | {"image": (*IMAGE, "id"), "image_and_class": IMAGE_AND_CLASS}
        optional |= {name: OPTIONAL[name] for name in ("class_name", "split", "group", "score")}
        try:
            table = read_table(listing.root / file, {"runs": RUNS}, optional)
        except MissingColumns:
            raise no_boxes from None
        if "image" not in table and "image_and_class" not in table:
            raise MissingColumns(f"{table.path}: run lengths need a column 'ImageId' or 'image'.") from None
    if _has_scores(table) or "submission" in base_name(file).lower():
        raise HoldsPredictions(f"{table.path}: it has scores or is a submission, so it holds predictions.")
    table = _with_class_names(table)
    if "runs" not in table:
        return list(_read_boxes(table, file, first_pixel, problems))
    report_unused_columns(table, problems)
    return read_run_table(table, file, problems)


def _with_class_names(table: InputTable) -> InputTable:
    """Names win over the numbers beside them if each number has its own, unlike a labeller's name."""
    # pandas writes the whole numbers of a column with gaps as 1.0.
    numbers = [key.removesuffix(".0") for key in table.text("class")]
    numbered = any(numbers) and all(key.isdecimal() for key in set(numbers) - {""})
    names = table.text("class_name")
    pairs = {(number, name_key(name)) for number, name in zip(numbers, names, strict=True) if number}
    if numbered and len(pairs) == len(dict(pairs)) == len({name for _, name in pairs if name}):
        return replace(table, cells=table.cells | {"class": names})
    unused = [f"the column '{table.headings['class_name']}'"] if any(names) else []
    cells = table.cells | ({"class": numbers} if numbered else {})
    return replace(table, cells=cells, unused=[*table.unused, *unused])


def _read_boxes(table: InputTable, file: str, first_pixel: int, problems: Problems) -> Iterator[Annotation]:
    columns = box_columns(table)
    sizes = [
        f"image_{side}" if f"image_{side}" in table or side in columns else side
        for side in ("width", "height")
    ]
    report_unused_columns(table, problems, sorted(COORDINATES.keys() - {*columns, *sizes}))
    widths, heights = map(table.text, sizes)
    names, splits, groups = table.text("class"), table.text("split"), table.text("group")
    annotations: dict[tuple[str, str], Annotation] = {}
    for row, image in enumerate(table.text("image")):
        place = f"line {table.lines[row]}"
        with problems.collecting("bad_label"):
            if not image:
                raise BadInput(f"{table.where(row)}: the row names no image.")
            if (key := (image, splits[row])) not in annotations:
                size = stated_size(widths[row], heights[row]) and (
                    table.number(sizes[0], row),
                    table.number(sizes[1], row),
                )
                annotations[key] = Annotation("csv", file, [image], size=size, place=place, split=splits[row])
            annotations[key].group = annotations[key].group or groups[row]
            filled = {table.cells[column][row].lower() for column in columns}.difference(BLANKS)
            says_clean = names[row].lower() in BLANKS or means_clean(names[row])
            if filled and not (says_clean and filled <= {"0", "0.0"}):
                try:
                    name = class_name(names[row])
                except ValueError as error:
                    raise BadInput(bad_label(table.where(row), error)) from None
                annotations[key].boxes.append(Box(name, _corners(table, columns, row), place))
            elif not says_clean:
                raise BadInput(
                    f"{table.where(row)}: '{names[row]}' has no box. Leave it blank for a clean image."
                )
    boxes = [box for annotation in annotations.values() for box in annotation.boxes]
    if not (fractions := _are_fractions([box.corners for box in boxes])):
        _refuse_thousands(table, boxes)
    for annotation in annotations.values():
        annotation.fractions = fractions
        annotation.first_pixel = first_pixel if "xmax" in columns and not fractions else 0
        yield annotation


def _are_fractions(boxes: list[Corners]) -> bool:
    return bool(boxes) and max(map(max, boxes)) < LARGEST_FRACTION and min(map(min, boxes)) < 1


def _refuse_thousands(table: InputTable, boxes: list[Box]) -> None:
    """The table's other numbers may have a decimal point, and yet a box from 1.651 to 1.763 has none."""
    for _, (x1, y1, x2, y2), place in boxes:
        for start, end in (x1, x2), (y1, y2):
            if 1 < end < min(start + 1, MOST_THOUSANDS_OF_PIXELS) and end == round(end, 3) != round(end, 2):
                message = f"its box runs from {start:g} to {end:g}. Remove any thousands marks."
                raise BadInput(f"{table.path}, {place}: {message}")


def box_columns(table: InputTable) -> tuple[str, str, str, str]:
    """Beside xmax and ymax, `width` and `height` are the image's. Without them they are the box's."""
    choices = [("xmin", "ymin", "xmax", "ymax")] + [
        (*start, *size)
        for start in (("xmin", "ymin"), ("x_centre", "y_centre"))
        for size in (("box_width", "box_height"), ("width", "height"))
    ]
    # A lone xmax or ymax means that its partner is misspelt, not that the image's size is the box's.
    for columns in choices[:1] if "xmax" in table or "ymax" in table else choices:
        if all(column in table for column in columns):
            return columns
    raise MissingColumns(
        f"{table.path}: boxes need the columns xmin, ymin, xmax, ymax, or x, y, width, height."
    )


def _corners(table: InputTable, columns: tuple[str, str, str, str], row: int) -> Corners:
    x, y, third, fourth = (table.number(column, row) for column in columns)
    if "xmax" in columns:
        return x, y, third, fourth
    if "x_centre" in columns:
        x, y = x - third / 2, y - fourth / 2
    return x, y, x + third, y + fourth
