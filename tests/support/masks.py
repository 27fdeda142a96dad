"""Writes the boxes of labelled pictures as masks, in the layouts and encodings that tools have."""

import json
from itertools import groupby

import numpy as np
import PIL.Image
import pycocotools.mask

from tests.support.layouts import CLASSES, put, write

COLOURS = ((0, 0, 0), (250, 50, 83), (51, 221, 255), (36, 179, 83))


def painted(picture):
    """The number of each pixel's class, from 1. A defect is an L that touches all sides of its box."""
    values = np.zeros((picture.height, picture.width), np.uint8)
    for name, x1, y1, x2, y2 in picture.boxes:
        values[y1:y2, x1 : min(x1 + 4, x2)] = values[max(y1, y2 - 4) : y2, x1:x2] = CLASSES.index(name) + 1
    return values


def by_class(picture):
    values = painted(picture)
    return [(name, values == index) for index, name in enumerate(CLASSES, 1) if (values == index).any()]


def save(path, pixels, palette=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = PIL.Image.fromarray(pixels.astype(np.uint8) * 255 if pixels.dtype == bool else pixels)
    if palette:
        image.putpalette(np.ravel(palette).tolist())
    image.save(path)


def alternating(pixels):
    return [0] * bool(pixels[0]) + [len(list(run)) for _, run in groupby(pixels.tolist())]


def kaggle_runs(mask, order="F"):
    edges = np.flatnonzero(np.diff(mask.ravel(order), prepend=False, append=False))
    return " ".join(f"{start + 1} {end - start}" for start, end in edges.reshape(-1, 2))


def brush(mask):
    """Repeats for the transparent bytes, and literals for the painted ones, as a browser packs them."""
    rgba = (mask.reshape(-1, 1) * np.array([255, 0, 7, 200])).ravel().tolist()
    bits = f"{len(rgba):032b}{7:05b}" + "".join(f"{size - 1:04b}" for size in (3, 4, 8, 16))
    for is_paint, run in groupby(rgba, bool):
        values = list(run)
        bits += f"{not is_paint:b}11{len(values) - 1:016b}"
        bits += "".join(f"{value:08b}" for value in (values if is_paint else values[:1]))
    return [int(bits[start : start + 8].ljust(8, "0"), 2) for start in range(0, len(bits), 8)]


def numbered_card(root, step=1):
    lines = (f'{name} = ["{step * index}"]\n' for index, name in enumerate(CLASSES, 1))
    write(root / "dataset.toml", "[classes]\n" + "".join(lines))


def values_in_a_folder(root, pictures):
    write(root / "classes.txt", "\n".join(("_background_", *CLASSES)))
    for p in pictures:
        save(root / "masks" / put(p, root / "images"), painted(p))


def greys_with_a_suffix(root, pictures):
    numbered_card(root, 85)
    for p in pictures:
        put(p, root)
        save(root / f"{p.path.stem}_label.bmp", painted(p) * 85)


def palette_with_a_void_band(root, pictures):
    write(root / "class_names.txt", "\n".join(CLASSES))
    for p in pictures:
        values = painted(p)
        values[0, :9] = 255 * values.any()
        save(root / "SegmentationClassPNG" / put(p, root / "JPEGImages"), values, COLOURS * 64)


def cvat_colours(root, pictures):
    lines = (f"{n}:{r},{g},{b}::\n" for n, (r, g, b) in zip(("background", *CLASSES), COLOURS, strict=True))
    write(root / "labelmap.txt", "# label:color_rgb:parts:actions\n" + "".join(lines))
    for p in pictures:
        save(root / "SegmentationClass" / put(p, root / "JPEGImages"), np.uint8(COLOURS)[painted(p)])
        save(root / "SegmentationObject" / p.path.name, np.uint8(COLOURS)[np.minimum(painted(p), 1)])


def a_folder_for_each_class(root, pictures):
    for p in pictures:
        put(p, root / "images")
        for index, name in enumerate(CLASSES, 1):
            save(root / "ground_truth" / name / p.path.name, painted(p) == index)


def severstal(root, pictures, order="F"):
    numbered_card(root)
    rows = [
        f"{p.path.name},{CLASSES.index(name) + 1},{kaggle_runs(mask, order)}\n"
        for p in pictures
        if put(p, root / "train_images")
        for name, mask in by_class(p)
    ]
    write(root / "train.csv", "ImageId,ClassId,EncodedPixels\n" + "".join(rows))


def runs_along_rows(root, pictures):
    severstal(root, pictures, "C")


def severstal_with_joined_ids(root, pictures):
    numbered_card(root)
    rows = [
        f"{p.path.name}_{index},{kaggle_runs(painted(p) == index)}\n"
        for p in pictures
        if put(p, root / "images")
        for index in (1, 2, 3)
    ]
    write(root / "runs.csv", "ImageId_ClassId,EncodedPixels\n" + "".join(rows))


def coco_plain(root, pictures, encode=lambda mask: {"counts": alternating(mask.ravel("F"))}):
    images = [{"id": index, "file_name": put(p, root / "images")} for index, p in enumerate(pictures)]
    annotations = [
        {"image_id": index, "category_id": CLASSES.index(name), "iscrowd": 1}
        | {"segmentation": {"size": mask.shape} | encode(mask)}
        for index, p in enumerate(pictures)
        for name, mask in by_class(p)
    ]
    categories = [{"id": index, "name": name} for index, name in enumerate(CLASSES)]
    document = {"images": images, "annotations": annotations, "categories": categories}
    write(root / "masks.json", json.dumps(document))


def coco_compressed(root, pictures):
    def encode(mask):
        return {"counts": pycocotools.mask.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()}

    coco_plain(root, pictures, encode)


def cvat_masks(root, pictures):
    def shape(name, mask):
        top, left = np.argwhere(mask).min(axis=0)
        height, width = (part := mask[top:, left:]).shape
        runs = str(alternating(part.ravel()))[1:-1]
        return (
            f'<mask label="{name}" rle="{runs}" left="{left}" top="{top}" width="{width}" height="{height}"/>'
        )

    images = "".join(
        f'<image name="{put(p, root / "images")}">{"".join(shape(*own) for own in by_class(p))}</image>'
        for p in pictures
    )
    write(root / "annotations.xml", f"<annotations>{images}</annotations>")


def label_studio_brushes(root, pictures):
    def result(name, mask):
        value = {"format": "rle", "rle": brush(mask), "brushlabels": [name]}
        return {"type": "brushlabels", "value": value, "original_width": 64, "original_height": 48}

    tasks = [
        {"data": {"image": put(p, root)}, "annotations": [{"result": [result(*own) for own in by_class(p)]}]}
        for p in pictures
    ]
    write(root / "project.json", json.dumps(tasks))


MASK_LAYOUTS = (
    *(values_in_a_folder, greys_with_a_suffix, palette_with_a_void_band, cvat_colours),
    *(a_folder_for_each_class, severstal, runs_along_rows, severstal_with_joined_ids),
    *(coco_plain, coco_compressed, cvat_masks, label_studio_brushes),
)
