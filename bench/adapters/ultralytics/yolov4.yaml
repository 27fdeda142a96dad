# YOLOv4 (Bochkovskiy, Wang and Liao, 2020) from Ultralytics' modules: CSPDarknet-53, SPP and PANet.
# The head is Ultralytics' anchor-free one, as in its yolov3.yaml.
nc: 80
depth_multiple: 1.0
width_multiple: 1.0
# Ultralytics' own `activation` key would hold for the whole model.
activations: {backbone: Mish, head: LeakyReLU}

backbone:
  - [-1, 1, Conv, [32, 3, 1]]
  - [-1, 1, Conv, [64, 3, 2]]
  - [-1, 1, C3, [64, True, 1, 1.0]]
  - [-1, 1, Conv, [128, 3, 2]]
  - [-1, 2, C3, [128]]
  - [-1, 1, Conv, [256, 3, 2]]
  - [-1, 8, C3, [256]] # 6: stride 8
  - [-1, 1, Conv, [512, 3, 2]]
  - [-1, 8, C3, [512]] # 8: stride 16
  - [-1, 1, Conv, [1024, 3, 2]]
  - [-1, 4, C3, [1024]] # 10: stride 32

head:
  - [-1, 1, Bottleneck, [1024, False, 1, [1, 3]]]
  - [-1, 1, SPP, [512, [5, 9, 13]]]
  - [-1, 1, Conv, [1024, 3, 1]]
  - [-1, 1, Conv, [512, 1, 1]] # 14

  # Top down
  - [-1, 1, Conv, [256, 1, 1]]
  - [-1, 1, nn.Upsample, [None, 2, nearest]]
  - [8, 1, Conv, [256, 1, 1]]
  - [[-1, -2], 1, Concat, [1]]
  - [-1, 2, Bottleneck, [512, False, 1, [1, 3]]]
  - [-1, 1, Conv, [256, 1, 1]] # 20

  - [-1, 1, Conv, [128, 1, 1]]
  - [-1, 1, nn.Upsample, [None, 2, nearest]]
  - [6, 1, Conv, [128, 1, 1]]
  - [[-1, -2], 1, Concat, [1]]
  - [-1, 2, Bottleneck, [256, False, 1, [1, 3]]]
  - [-1, 1, Conv, [128, 1, 1]] # 26

  # Bottom up
  - [-1, 1, Conv, [256, 3, 2]]
  - [[-1, 20], 1, Concat, [1]]
  - [-1, 2, Bottleneck, [512, False, 1, [1, 3]]]
  - [-1, 1, Conv, [256, 1, 1]] # 30

  - [-1, 1, Conv, [512, 3, 2]]
  - [[-1, 14], 1, Concat, [1]]
  - [-1, 2, Bottleneck, [1024, False, 1, [1, 3]]]
  - [-1, 1, Conv, [512, 1, 1]] # 34

  - [[26, 30, 34], 1, Detect, [nc]]
