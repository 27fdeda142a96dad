"""A run's trained model, ready for new images. `bench.load` returns one, and the commands are built on it."""

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any, NamedTuple

from bench.core.errors import BadInput
from bench.core.images import Image
from bench.predicting.frames import UNREADABLE, BadFrame, Frame, copied, is_one_frame, read_frame
from bench.predicting.read_ahead import read_ahead
from bench.records.store import INT8_GRAPHS, Run
from bench.running.executors.devices import find_devices
from bench.running.restore import restore
from bench.runtimes.names import DEVICE_OF_RUNTIME
from bench.runtimes.switching import use_runtime, use_stored_int8
from bench.tasks.registry import task_part


class Loaded(NamedTuple):
    adapter: Any
    device: str
    runtime: str


class Model:
    """A task may name a subclass, which adds what is particular to its predictions.

    Attributes:
        classes: The names that labels index.
        device: Where it predicts: `cpu` or `cuda:N`.
        runtime: What predicts, such as `openvino fp32`.
        check_frames: Whether frames that are black, white or outside the intensity window count as bad.
    """

    def __init__(self, run: Run, adapter: Any, device: str = "cpu", runtime: str = "") -> None:
        self.run, self.adapter, self.runtime = run, adapter, runtime
        self.device: str = getattr(adapter, "predicts_on", device)
        self.classes = tuple(run.record.protocol.classes)
        self.check_frames = True
        self._turn = threading.Lock()  # A compiled network has one set of buffers.

    def predict(self, image: Frame) -> Any:
        """What the task's adapters return for one image.

        Args:
            image: A file, or an array of the shape (height, width) or (height, width, channels), grey or RGB.
                It is uint8, or as deep as the run's own images.

        Raises:
            BadInput: If it is no such image. A black or white one gets a warning.
        """
        return self.infer(self._read_or_warn(image))

    def predict_many(self, images: Iterable[Frame]) -> Iterator[Any]:
        """`predict` of each image in turn, while other threads read and decode the next few.

        Raises:
            BadInput: As `predict` does, when that image's turn comes.
        """
        if is_one_frame(images):
            raise BadInput("`predict_many` takes several images, such as a list of files or of arrays.")
        with closing(read_ahead(self._read_or_warn, copied(images))) as coming:
            for image in coming:
                yield self.infer(image.result())

    def read(self, image: Frame) -> Image:
        """The uint8 image that `infer` takes. Raises `BadFrame` for one that shows no steel."""
        return read_frame(image, self.run.record.dataset, self.check_frames)

    def infer(self, image: Image) -> Any:
        """The adapter's output for an image from `read`."""
        with self._turn:
            return self._checked(self.adapter.predict(image.copy()))  # An adapter may work in place.

    def warm_up(self, image: Frame) -> None:
        """Has the runtime prepare itself for images like this one, so that no later one waits for that."""
        pixels = read_frame(image, self.run.record.dataset, check=False)
        if self.run.record.screening:
            with self._turn:
                self.adapter.meet_sizes(pixels)
        self.infer(pixels)

    def use_threshold(self, threshold: float) -> None:
        """For a model that keeps thresholds of its own: one for all classes, in their place."""

    def cautions(self) -> list[str]:
        """What a user should know before trusting its results."""
        record = self.run.record
        simulated = f"This {record.model} was trained on simulated data ({record.dataset.name})."
        return [simulated] if record.dataset.simulated else []

    def _checked(self, output: Any) -> Any:
        return output

    def _read_or_warn(self, image: Frame) -> Image:
        try:
            return self.read(image)
        except BadFrame as fault:
            if fault.kind == UNREADABLE:
                raise
            warnings.warn(f"{fault} The result says nothing about the steel.", stacklevel=3)
        return read_frame(image, self.run.record.dataset, check=False)


def load_model(
    run: Run, device_choice: str, tell: Callable[[str], None], named: Mapping[str, Any] | None = None
) -> Model:
    """As its task's kind of `Model`."""
    return task_part(run.record.task, "model")(run, *load_adapter(run, device_choice, tell, named))


def load_adapter(
    run: Run, device_choice: str, tell: Callable[[str], None], named: Mapping[str, Any] | None = None
) -> Loaded:
    """The trained adapter, on the runtime that its scores were measured on. `tell` gets any change."""
    recorded = run.record.runtime
    if device_choice == "auto" and recorded and DEVICE_OF_RUNTIME.get(recorded.name) == "cpu":
        device_choice = "cpu"
    device = find_devices(device_choice)[0]
    adapter, runtime = restore(run, device.name, named), str(recorded or "")
    if recorded and getattr(adapter, "networks", None):
        name, precision = _nearest_runtime(recorded.name, recorded.precision, device.kind)
        reason = ""
        if precision == "int8":
            try:
                use_stored_int8(adapter, run.folder / INT8_GRAPHS)
            except BadInput as error:
                # Calibrated anew, on other images, int8 would be a model that was never checked.
                precision, reason = "fp32", f" {error}"
        if precision != "int8":
            use_runtime(adapter, name, precision)
        if (runtime := f"{name} {precision}") != str(recorded):
            tell(
                f"The run was scored on {recorded}, which can't be repeated "
                f"on {device.name} here.{reason} Using {runtime}."
            )
    return Loaded(adapter, device.name, runtime)


def _nearest_runtime(name: str, precision: str, device: str) -> tuple[str, str]:
    from bench.runtimes.machine import has_bf16

    if DEVICE_OF_RUNTIME.get(name, device) != device:
        return "torch", "fp32"
    return name, "fp32" if precision == "bf16" and not has_bf16(device) else precision
