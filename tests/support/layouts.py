"""Writes one set of labelled pictures in the layouts that labelling tools and copies of data sets have."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image

CLASSES = ("inclusion", "roll_mark", "scratch")
PARTS = ("train", "train", "train", "val", "test")


@dataclass
class Picture:
    path: Path
    width: int
    height: int
    boxes: list
    """Each (class, x1, y1, x2, y2), 0-based."""
    part: str


def noise(seed, width=64, height=48):
    return np.random.default_rng(seed).integers(0, 256, (height, width), np.uint8)


def make_pictures(folder, count=15, first=0):
    folder.mkdir(parents=True, exist_ok=True)
    pictures = []
    for index in range(first, first + count):
        PIL.Image.fromarray(noise(index)).save(path := folder / f"strip_{index:03}.png")
        boxes = [(CLASSES[index % 3], index % 20, 3, 30 + index % 20, 21), ("scratch", 41, 25, 64, 48)]
        pictures.append(Picture(path, 64, 48, boxes[: 1 + index % 2], PARTS[index % 5]))
    return pictures


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def put(picture, folder, name=None):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / (name or picture.path.name)).symlink_to(picture.path)
    return name or picture.path.name


def names_of(pictures):
    """Not alphabetical, so that a reader which goes by position shows."""
    return sorted({box[0] for picture in pictures for box in picture.boxes}, reverse=True)


def voc_text(picture, name, start=1, end=0, source=""):
    objects = "".join(
        f"<object><name>{label}</name><difficult>{x1 % 2}</difficult><bndbox><xmin>{x1 + start}</xmin>"
        f"<ymin>{y1 + start}</ymin><xmax>{x2 + end}</xmax><ymax>{y2 + end}</ymax></bndbox></object>\n"
        for label, x1, y1, x2, y2 in picture.boxes
    )
    size = f"<size><width>{picture.width}</width><height>{picture.height}</height></size>"
    return f"<annotation><filename>{name}</filename><source>{source}</source>{size}\n{objects}</annotation>\n"


def yolo_text(picture, names):
    width, height = picture.width, picture.height
    return "".join(
        f"{names.index(label)} {(x1 + x2) / 2 / width:.6f} {(y1 + y2) / 2 / height:.6f} "
        f"{(x2 - x1) / width:.6f} {(y2 - y1) / height:.6f}\n"
        for label, x1, y1, x2, y2 in picture.boxes
    )


def coco_text(named, names):
    """Ids start at 0 and have gaps, and the first category is an export's unused parent."""
    images, annotations = [], []
    for index, (name, picture) in enumerate(reversed(named)):
        images.append({"id": 3 * index, "file_name": name, "width": picture.width, "height": picture.height})
        for label, x1, y1, x2, y2 in reversed(picture.boxes):
            ids = {"id": len(annotations), "image_id": 3 * index, "category_id": 2 * names.index(label) + 2}
            annotations.append(ids | {"bbox": [x1, y1, x2 - x1, y2 - y1]})
    categories = [{"id": 2 * index, "name": name} for index, name in enumerate(["defects", *names])]
    return json.dumps({"images": images, "annotations": annotations, "categories": categories})


def csv_text(named):
    rows = [
        f"{name},{p.width},{p.height},{','.join(map(str, box))}\n" for name, p in named for box in p.boxes
    ]
    return "filename,width,height,class,xmin,ymin,xmax,ymax\n" + "".join(rows)


def by_part(pictures, val="val"):
    for part in ("train", "val", "test"):
        yield val if part == "val" else part, [picture for picture in pictures if picture.part == part]


def hexadecimal(picture):
    return hashlib.sha256(picture.path.name.encode()).hexdigest()[:32]


def labelimg_voc(root, pictures):
    for p in pictures:
        write(root / f"{p.path.stem}.xml", voc_text(p, put(p, root), source="<database>Unknown</database>"))


def labelimg_yolo(root, pictures):
    names = names_of(pictures)
    write(root / "classes.txt", "\n".join(names))
    for p in pictures:
        put(p, root)
        write(root / f"{p.path.stem}.txt", yolo_text(p, names))


def labelme(root, pictures):
    for p in pictures:
        shapes = [{"label": b[0], "points": [b[3:], b[1:3]], "shape_type": "rectangle"} for b in p.boxes]
        image = "..\\img\\" + put(p, root / "img")
        label = {"shapes": shapes, "imagePath": image, "imageWidth": p.width, "imageHeight": p.height}
        write(root / "json" / f"{p.path.stem}.json", json.dumps(label))


def plain_csv(root, pictures):
    write(root / "boxes.csv", csv_text([(put(p, root / "images"), p) for p in pictures]))


def csv_with_split(root, pictures):
    rows = [
        f"{p.part};{p.path.stem};{label};{x1},0;{y1},0;{x2 - x1};{y2 - y1}\r\n"
        for p in pictures
        if put(p, root / "images")
        for label, x1, y1, x2, y2 in p.boxes
    ]
    write(
        root / "Boxes.CSV",
        "\ufeffLine 2 defects\r\n\r\nSet;Image ID;Label;X;Y;Width;Height\r\n" + "".join(rows),
    )


def plain_coco(root, pictures):
    write(
        root / "annotations/all.json",
        coco_text([(put(p, root / "images"), p) for p in pictures], names_of(pictures)),
    )


def ultralytics(root, pictures):
    names = names_of(pictures)
    listed = "".join(f"  {index}: {name}\n" for index, name in enumerate(names))
    write(
        root / "data.yaml",
        f"path: D:/steel\ntrain: images/a\nval: images/b\ntest: images/c\nnames:\n{listed}",
    )
    for p in pictures:
        folder = {"train": "a", "val": "b", "test": "c"}[p.part]
        put(p, root / "images" / folder)
        write(root / "labels" / folder / f"{p.path.stem}.txt", yolo_text(p, names))


def cvat_voc(root, pictures):
    source = "<database>Unknown</database><annotation>Unknown</annotation><image>Unknown</image>"
    write(root / "labelmap.txt", "# label:color_rgb:parts:actions\nbackground:0,0,0::\n")
    for part, members in by_part(pictures):
        write(root / f"ImageSets/Main/{part.title()}.txt", "".join(f"{p.path.stem}\n" for p in members))
        for p in members:
            write(
                root / f"Annotations/{p.path.stem}.xml",
                voc_text(p, put(p, root / "JPEGImages"), 0.0, 0.0, source),
            )


def cvat_coco(root, pictures):
    for part, members in by_part(pictures, "Validation"):
        named = [(put(p, root / "images"), p) for p in members]
        write(root / f"annotations/instances_{part}.json", coco_text(named, names_of(members)))


def cvat_yolo(root, pictures):
    names = names_of(pictures)
    write(root / "obj.names", "\n".join(names) + "\n")
    write(
        root / "train.txt",
        "".join(f"data/obj_train_data/{put(p, root / 'obj_train_data')}\n" for p in pictures),
    )
    for p in pictures:
        write(root / f"obj_train_data/{p.path.stem}.txt", yolo_text(p, names))


def cvat_labelme(root, pictures):
    for p in pictures:
        point = "<pt><x>{}</x><y>{}</y></pt>".format
        objects = "".join(
            f"<object><name>{b[0]}</name><polygon>{point(*b[1:3])}{point(*b[3:])}</polygon></object>"
            for b in p.boxes
        )
        size = f"<imagesize><nrows>{p.height}</nrows><ncols>{p.width}</ncols></imagesize>"
        put(p, root / "default")
        write(root / f"default/{p.path.stem}.xml", f"<annotation>{size}{objects}</annotation>")


def cvat_xml(root, pictures):
    images = "".join(
        f'<image name="{put(p, root / "images")}" subset="{p.part}" width="{p.width}" height="{p.height}">'
        + "".join('<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'.format(*box) for box in p.boxes)
        + "</image>"
        for p in pictures
    )
    write(root / "annotations.xml", f"<annotations><version>1.1</version>{images}</annotations>")


def _uploaded(root, pictures):
    return [(put(p, root / "images", f"a{hexadecimal(p)[:7]}-{p.path.name}"), p) for p in pictures]


def label_studio_coco(root, pictures):
    named = [(f"images\\1/{name}", p) for name, p in _uploaded(root, pictures)]
    write(root / "result.json", coco_text(named, names_of(pictures)))


def label_studio_yolo(root, pictures):
    names = names_of(pictures)
    write(root / "classes.txt", "\n".join(names) + "\n")
    write(root / "notes.json", json.dumps({"categories": [{"id": 0, "name": names[0]}], "info": {}}))
    for name, p in _uploaded(root, pictures):
        write(root / f"labels/{Path(name).stem}.txt", yolo_text(p, names))


def label_studio_json(root, pictures):
    def result(p, label, x1, y1, x2, y2):
        across, down = 100 / p.width, 100 / p.height
        value = {"x": x1 * across, "y": y1 * down, "width": (x2 - x1) * across, "height": (y2 - y1) * down}
        size = {"original_width": p.width, "original_height": p.height}
        return size | {
            "type": "rectanglelabels",
            "value": value | {"rotation": 0, "rectanglelabels": [label]},
        }

    tasks = [
        {
            "data": {"image": f"/data/upload/1/{hexadecimal(p)[:8]}-{put(p, root / 'images')}"},
            "annotations": [{"result": [result(p, *box) for box in p.boxes]}],
        }
        for p in pictures
    ]
    write(root / "project-1.json", json.dumps(tasks))


def _exported(root, pictures, inner=""):
    write(root / "README.roboflow.txt", "This dataset was exported\n")
    for part, members in by_part(pictures, "valid"):
        names = [f"{p.path.name.replace('.', '_')}.rf.{hexadecimal(p)}{p.path.suffix}" for p in members]
        yield (
            root / part,
            [(put(p, root / part / inner, name), p) for name, p in zip(names, members, strict=True)],
        )


def roboflow_voc(root, pictures):
    for folder, named in _exported(root, pictures):
        for name, p in named:
            write(
                folder / f"{Path(name).stem}.xml",
                voc_text(p, name, 1, 1, "<database>roboflow.com</database>"),
            )


def roboflow_coco(root, pictures):
    for folder, named in _exported(root, pictures):
        write(folder / "_annotations.coco.json", coco_text(named, names_of(pictures)))


def roboflow_csv(root, pictures):
    for folder, named in _exported(root, pictures):
        write(folder / "_annotations.csv", csv_text(named))


def roboflow_yolo(root, pictures):
    names = names_of(pictures)
    folders = "train: ../train/images\nval: ../valid/images\ntest: ../test/images\n"
    write(root / "data.yaml", f"{folders}\nnc: {len(names)}\nnames: {names}\n")
    for folder, named in _exported(root, pictures, "images"):
        for name, p in named:
            write(folder / f"labels/{Path(name).stem}.txt", yolo_text(p, names))


def kaggle(root, pictures):
    """Images by class, one held-out part, and one label that lies in the other part's folder."""
    for index, p in enumerate(pictures):
        folder = root / "NEU-DET" / ("validation" if p.part == "test" else "train")
        put(p, folder / "images" / p.boxes[0][0])
        labels = (root / "NEU-DET/validation" if index == 0 else folder) / "annotations"
        write(labels / f"{p.path.stem}.xml", voc_text(p, p.path.stem))


WITHOUT_SPLIT = (
    *(labelimg_voc, labelimg_yolo, labelme, plain_csv, plain_coco, cvat_yolo, cvat_labelme),
    *(label_studio_coco, label_studio_yolo, label_studio_json),
)
WITH_SPLIT = (
    *(csv_with_split, ultralytics, cvat_voc, cvat_coco, cvat_xml),
    *(roboflow_voc, roboflow_coco, roboflow_csv, roboflow_yolo),
)
LAYOUTS = (*WITHOUT_SPLIT, *WITH_SPLIT, kaggle)


def described(samples, classes):
    """What must not depend on the format."""
    return [
        (
            s.path.resolve().name,
            [(classes[label], *box) for label, box in zip(s.labels, s.boxes.tolist(), strict=True)],
        )
        for s in samples
    ]
