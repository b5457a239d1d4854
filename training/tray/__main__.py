"""Train the tray network and write it where the package reads it: `python -m training.tray`."""

import argparse
from pathlib import Path

import cv2
import torch

from pomona.methods.deep.trunks.mobilenet import CHECKPOINT
from training.tray.export import onnx_bytes
from training.tray.train import TrainingSettings, train

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--output", type=Path, default=Path("src/pomona/methods/tray/network.onnx"))
parser.add_argument("--checkpoints", type=Path, default=Path("build/tray"), help="Any in this folder are continued.")
parser.add_argument("--steps", type=int, default=TrainingSettings.steps)
parser.add_argument("--slim-steps", type=int, default=TrainingSettings.slim_steps)
parser.add_argument("--threads", type=int, default=1)
parser.add_argument("--bfloat16", action="store_true", help="Quicker on processors that have it.")
options = parser.parse_args()

cv2.setNumThreads(1)
torch.set_num_threads(options.threads)
options.checkpoints.mkdir(parents=True, exist_ok=True)
imagenet = {name: torch.from_numpy(array.copy()) for name, array in CHECKPOINT.read(None).items()}
settings = TrainingSettings(steps=options.steps, slim_steps=options.slim_steps, bfloat16=options.bfloat16)
network = train(imagenet, settings, options.checkpoints)
options.output.write_bytes(onnx_bytes(network))
