import numpy as np
import torch

from bench.running.worker.model_size import count_gflops, count_parameters


class Outside:
    def __init__(self):
        self.model = self.alias = torch.nn.Conv2d(1, 4, 3, bias=False)

    def predict(self, image):
        return self.model(torch.tensor(image).float().permute(2, 0, 1))


class Square:
    def __init__(self, side):
        self.width = self.height = side

    def read(self):
        return np.zeros((self.height, self.width, 1), np.uint8)


def test_an_outside_adapter_is_counted_on_an_image_of_the_median_size():
    assert count_parameters(Outside()) == 36
    assert count_gflops(Outside(), [Square(side) for side in (50, 12, 4)]) == 2 * 36 * 10 * 10 / 1e9
    assert count_parameters(object()) is None
