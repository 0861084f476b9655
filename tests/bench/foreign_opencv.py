"""OPERATION small|large: runs one of OpenCV's operations on a few frames in device memory, and prints a digest."""

import hashlib
import sys
from functools import partial

import cv2
import numpy as np
import reading_opencv
from reading_opencv import Operation, picture, umat

FRAMES = 8


def warp(width: int, height: int) -> Operation:
    turn = np.vstack([cv2.getRotationMatrix2D((width / 2, height / 2), 10, 1), [0.1 / width, 0, 1]])
    return partial(cv2.warpPerspective, umat(3), turn, (width, height), flags=cv2.INTER_CUBIC)


def gemm(side: int) -> Operation:
    left, right = (cv2.UMat(picture(1, np.float32, shift)[:side, :side] / 256) for shift in (0, 2))
    return partial(cv2.gemm, left, right, 1, left, 0)  # without a third UMat, OpenCV 4.13 stays on the host


def operation_named(name: str, width: int, height: int) -> Operation:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))
    return {
        "gaussian": lambda: partial(cv2.GaussianBlur, umat(3), (11, 11), 2),
        "bilateral": lambda: partial(cv2.bilateralFilter, umat(), 9, 30, 3),
        "median": lambda: partial(cv2.medianBlur, umat(3), 5),
        "filter2d": lambda: partial(cv2.filter2D, umat(1, np.float32), -1, disc.astype(np.float32) / disc.sum()),
        "erode": lambda: partial(cv2.erode, umat(), disc),
        "resize": lambda: partial(
            cv2.resize, umat(3), (width * 3 // 10, height * 3 // 10), interpolation=cv2.INTER_AREA
        ),
        "warp": lambda: warp(width, height),
        "template": lambda: partial(cv2.matchTemplate, umat(), cv2.UMat(picture()[4:20, 4:20].copy()), cv2.TM_SQDIFF),
        "reduce": lambda: partial(cv2.reduce, umat(1, np.float32), 0, cv2.REDUCE_SUM),
        "gemm": lambda: gemm(height // 128 * 128),
        "nlmeans": lambda: partial(cv2.fastNlMeansDenoising, umat(), None, 10, 3, 7),
        "farneback": lambda: partial(
            cv2.calcOpticalFlowFarneback, umat(), umat(shift=2), None, 0.5, 2, 13, 3, 5, 1.1, 0
        ),
    }[name]()


def main() -> None:
    name, size = sys.argv[1:]
    if not cv2.ocl.useOpenCL():
        raise SystemExit("OpenCV found no OpenCL device; OPENCV_OPENCL_RUNTIME can name the ICD loader")
    shape = reading_opencv.WIDTH, reading_opencv.HEIGHT = (320, 256) if size == "small" else (3840, 2160)
    operation = operation_named(name, *shape)
    for _ in range(FRAMES):
        answer = operation()
        cv2.ocl.finish()
    print(hashlib.sha256(answer.get().tobytes()).hexdigest())


if __name__ == "__main__":
    main()
