"""Runs OpenCV's operations on small pictures in device memory. It needs the Python that has Debian's cv2."""

import multiprocessing
import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from multiprocessing.sharedctypes import Synchronized

import cv2
import numpy as np

HEIGHT, WIDTH = 128, 128
Operation = Callable[[], object]


def picture(channels: int = 1, dtype: type = np.uint8, shift: int = 0) -> np.ndarray:
    """Noisy squares, so that there are edges and corners to find."""
    random = np.random.default_rng(channels)
    squares = random.integers(0, 230, (HEIGHT // 8, WIDTH // 8, channels), np.uint8).repeat(8, 0).repeat(8, 1)
    return np.roll(squares + random.integers(0, 25, squares.shape, np.uint8), shift, 1).astype(dtype).squeeze()


def umat(*arguments: object, **keywords: object) -> cv2.UMat:
    return cv2.UMat(picture(*arguments, **keywords))


def core() -> Iterator[Operation]:
    gray, moved, color = umat(), umat(shift=2), umat(3)
    real, other, pairs = umat(1, np.float32), umat(1, np.float32, 2), umat(2, np.float32)
    for operation in (cv2.add, cv2.absdiff, cv2.multiply, cv2.bitwise_xor, cv2.max):
        yield partial(operation, gray, moved)
    for operation in (cv2.divide, cv2.magnitude, cv2.phase, cv2.cartToPolar, cv2.polarToCart, cv2.PSNR):
        yield partial(operation, real, other)
    for operation in (cv2.exp, cv2.log, cv2.sqrt, cv2.dft, cv2.setIdentity, cv2.minMaxLoc, cv2.norm):
        yield partial(operation, cv2.UMat(picture(1, np.float32) / 100))
    for operation in (cv2.sumElems, cv2.countNonZero, cv2.meanStdDev, cv2.transpose, cv2.bitwise_not):
        yield partial(operation, gray)
    yield partial(cv2.add, umat(1, np.float64), umat(1, np.float64, 2))
    yield partial(cv2.subtract, color, (1, 2, 3, 0), mask=gray)
    yield partial(cv2.addWeighted, color, 0.3, umat(3, shift=2), 0.6, 4)
    yield partial(cv2.scaleAdd, real, 0.3, other)
    yield partial(cv2.compare, gray, moved, cv2.CMP_GT)
    yield partial(cv2.pow, real, 1.7)
    yield partial(cv2.convertScaleAbs, real, alpha=0.5)
    yield partial(cv2.inRange, color, (10, 10, 10), (200, 200, 200))
    yield partial(cv2.LUT, color, cv2.UMat(np.arange(256, dtype=np.uint8)[::-1].copy()))
    yield partial(cv2.normalize, real, None, 0, 1, cv2.NORM_MINMAX)
    yield partial(cv2.normalize, real, umat(1, np.float32), 0, 1, cv2.NORM_MINMAX, mask=gray)
    yield partial(cv2.norm, gray, moved, cv2.NORM_L1)
    yield partial(cv2.copyTo, color, gray)
    yield partial(cv2.split, color)
    yield partial(cv2.merge, [gray, moved, gray])
    yield partial(cv2.extractChannel, color, 1)
    yield partial(cv2.repeat, gray, 2, 2)
    yield partial(cv2.copyMakeBorder, color, 3, 3, 3, 3, cv2.BORDER_REFLECT)
    yield partial(cv2.gemm, real, other, 1, None, 0)
    yield partial(cv2.mulSpectrums, pairs, umat(2, np.float32, 2), 0)
    yield partial(cv2.dft, pairs, flags=cv2.DFT_INVERSE)
    yield partial(cv2.patchNaNs, cv2.UMat(np.full((HEIGHT, WIDTH), np.nan, np.float32)), 1)
    yield partial(cv2.convertFp16, real)
    square = umat()
    yield partial(cv2.transpose, square, square)
    for axis in (0, 1, -1):
        yield partial(cv2.flip, color, axis)
    for axis in (0, 1):
        yield partial(cv2.reduce, real, axis, cv2.REDUCE_SUM)
    yield partial(cv2.reduce, cv2.UMat(np.tile(picture(1, np.float32), 4)), 1, cv2.REDUCE_MAX)


def colors() -> Iterator[Operation]:
    for space in ("GRAY", "YUV", "YCrCb", "XYZ", "HSV", "HLS", "Lab", "Luv", "BGR565", "BGRA"):
        there, back = (getattr(cv2, name) for name in (f"COLOR_BGR2{space}", f"COLOR_{space}2BGR"))
        yield lambda there=there, back=back: cv2.cvtColor(cv2.cvtColor(umat(3), there), back)
    for code in (cv2.COLOR_BGR2HSV, cv2.COLOR_BGR2Lab, cv2.COLOR_BGR2Luv, cv2.COLOR_Lab2BGR):
        yield partial(cv2.cvtColor, cv2.UMat(picture(3, np.float32) / 255), code)
    for code in (cv2.COLOR_YUV2BGR_NV12, cv2.COLOR_YUV2BGR_I420):
        yield partial(cv2.cvtColor, cv2.UMat(picture()[:96]), code)
    for channels, name in (
        (3, "BGR2YUV_I420"),
        (2, "YUV2BGR_UYVY"),
        (4, "RGBA2mRGBA"),
        (4, "mRGBA2RGBA"),
        (2, "BGR5652GRAY"),
        (1, "GRAY2BGR555"),
    ):
        yield partial(cv2.cvtColor, umat(channels), getattr(cv2, f"COLOR_{name}"))


def filters() -> Iterator[Operation]:
    gray, moved, color, real = umat(), umat(shift=2), umat(3), umat(1, np.float32)
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (5, 5))
    for source in (color, real):
        yield partial(cv2.blur, source, (5, 5))
        yield partial(cv2.GaussianBlur, source, (7, 7), 1.5)
        yield partial(cv2.filter2D, source, -1, cross.astype(np.float32) / 9)
        yield partial(cv2.erode, source, cross)
    for size in (3, 5):
        yield partial(cv2.medianBlur, gray, size)
        yield partial(cv2.Laplacian, gray, cv2.CV_16S, ksize=size)
        yield partial(cv2.Canny, gray, 50, 150, apertureSize=size)
    for operation in (cv2.pyrDown, cv2.pyrUp, cv2.equalizeHist, cv2.integral, cv2.integral2, cv2.moments):
        yield partial(operation, gray)
    yield partial(cv2.sqrBoxFilter, gray, -1, (3, 3))
    yield partial(cv2.Sobel, gray, cv2.CV_32F, 1, 0)
    yield partial(cv2.morphologyEx, gray, cv2.MORPH_GRADIENT, cross)
    yield partial(cv2.bilateralFilter, gray, 5, 30, 3)
    yield partial(cv2.threshold, gray, 100, 255, cv2.THRESH_BINARY)
    yield partial(cv2.createCLAHE().apply, gray)
    yield partial(cv2.calcHist, [gray], [0], None, [256], [0, 256])
    yield partial(cv2.calcBackProject, [gray], [0], cv2.UMat(np.arange(16, dtype=np.float32)), [0, 256], 1)
    yield partial(cv2.accumulateWeighted, gray, umat(1, np.float32, 2), 0.3)
    yield partial(cv2.blendLinear, gray, moved, real, umat(1, np.float32, 2))
    yield partial(cv2.fastNlMeansDenoising, gray, None, 10, 3, 7)
    yield partial(cv2.ximgproc.anisotropicDiffusion, color, 0.1, 10, 2)


def geometry() -> Iterator[Operation]:
    color, size = umat(3), (WIDTH, HEIGHT)
    x, y = (cv2.UMat(grid * 0.9) for grid in np.mgrid[:HEIGHT, :WIDTH].astype(np.float32))
    turn = cv2.getRotationMatrix2D((60, 60), 20, 1)
    for how in (cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC):
        yield partial(cv2.warpAffine, color, turn, size, flags=how)
        yield partial(cv2.warpPerspective, color, np.vstack([turn, [0.001, 0, 1]]), size, flags=how)
    for how in (cv2.INTER_NEAREST, cv2.INTER_LINEAR):
        yield partial(cv2.resize, color, (90, 70), interpolation=how)
        yield partial(cv2.remap, color, x, y, how)
        yield partial(cv2.remap, color, cv2.merge([x, y]), None, how)
        yield partial(cv2.remap, color, *map(cv2.UMat, cv2.convertMaps(x.get(), y.get(), cv2.CV_16SC2)), how)
    for smaller in ((32, 32), (50, 50)):
        yield partial(cv2.resize, color, smaller, interpolation=cv2.INTER_AREA)
    yield partial(cv2.resize, umat(4), (200, 200))
    yield partial(cv2.linearPolar, color, (64, 64), 60, cv2.INTER_LINEAR)
    yield partial(cv2.logPolar, color, (64, 64), 30, cv2.INTER_LINEAR)
    camera, rotation = np.float32([[100, 0, 64], [0, 100, 64], [0, 0, 1]]), np.eye(3, dtype=np.float32)
    for shape in ("plane", "cylindrical", "spherical"):
        warper = cv2.PyRotationWarper(shape, 100)
        yield partial(warper.buildMaps, size, camera, rotation, cv2.UMat(), cv2.UMat())


def features() -> Iterator[Operation]:
    gray, moved = umat(), umat(shift=2)
    edges = cv2.UMat(cv2.Canny(picture(), 50, 150))
    yield partial(cv2.cornerHarris, gray, 3, 3, 0.04)
    yield partial(cv2.preCornerDetect, gray, 3)
    yield partial(cv2.goodFeaturesToTrack, gray, 20, 0.01, 3)
    yield partial(cv2.HoughLines, edges, 1, np.pi / 90, 40)
    yield partial(cv2.HoughLinesP, edges, 1, np.pi / 90, 40)
    for method in range(6):
        yield partial(cv2.matchTemplate, gray, cv2.UMat(picture()[4:12, 4:12].copy()), method)
    yield partial(cv2.matchTemplate, gray, cv2.UMat(picture()[4:28, 4:28].copy()), cv2.TM_SQDIFF)
    yield partial(cv2.FastFeatureDetector_create().detect, gray)
    yield partial(cv2.ORB_create(nlevels=2).detectAndCompute, gray, None)
    yield partial(cv2.AKAZE_create(nOctaves=1).detectAndCompute, gray, None)
    queries, known = (cv2.UMat(picture(1, np.float32, shift)[:, :64].copy()) for shift in (0, 2))
    yield partial(cv2.BFMatcher().match, queries, known)
    yield partial(cv2.BFMatcher().knnMatch, queries, known, 2)
    yield partial(cv2.BFMatcher().radiusMatch, queries, known, 500)
    yield partial(cv2.StereoBM_create(16, 9).compute, moved, gray)
    normalized = cv2.StereoBM_create(16, 9)
    normalized.setPreFilterType(cv2.STEREO_BM_PREFILTER_NORMALIZED_RESPONSE)
    yield partial(normalized.compute, moved, gray)
    people = cv2.HOGDescriptor()
    people.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())
    yield partial(people.detectMultiScale, gray, hitThreshold=-10, winStride=(8, 8), padding=(0, 0))


def motion() -> Iterator[Operation]:
    gray, moved = umat(), umat(shift=2)
    points = cv2.UMat(np.float32([[[40, 40], [64, 64], [80, 48]]]))
    yield partial(cv2.calcOpticalFlowPyrLK, gray, moved, points, None, maxLevel=1)
    for flags in (0, cv2.OPTFLOW_FARNEBACK_GAUSSIAN):
        yield partial(cv2.calcOpticalFlowFarneback, gray, moved, None, 0.5, 1, 9, 2, 5, 1.1, flags)
    yield partial(cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST).calc, gray, moved, cv2.UMat())
    yield partial(cv2.optflow.DualTVL1OpticalFlow_create(nscales=1, warps=1).calc, gray, moved, cv2.UMat())

    def subtract(subtractor: cv2.BackgroundSubtractor) -> None:
        for shift in range(3):
            subtractor.apply(umat(3, shift=shift))
        subtractor.getBackgroundImage(cv2.UMat())

    yield partial(subtract, cv2.createBackgroundSubtractorMOG2())
    yield partial(subtract, cv2.createBackgroundSubtractorKNN())

    def see() -> None:
        retina = cv2.bioinspired.Retina_create((WIDTH, HEIGHT))
        retina.run(umat(3))
        retina.getParvo(cv2.UMat())

    yield see


def networks() -> Iterator[Operation]:
    def infer(kind: str, settings: str, inputs: int = 1) -> None:
        bottoms = 'bottom: "in" ' * inputs
        with tempfile.NamedTemporaryFile("w") as file:
            file.write('input: "in" input_shape { dim: 1 dim: 4 dim: 16 dim: 16 }\n')
            file.write(f'layer {{ name: "out" top: "out" {bottoms} type: "{kind}" {settings} }}\n')
            file.flush()
            network = cv2.dnn.readNetFromCaffe(file.name)
        network.setPreferableTarget(cv2.dnn.DNN_TARGET_OPENCL)
        network.setInput(np.random.default_rng(1).standard_normal((1, 4, 16, 16), np.float32))
        network.forward()

    for kind in ("ReLU", "ReLU6", "TanH", "Sigmoid", "Swish", "Mish", "ELU", "AbsVal", "BNLL", "Softmax", "MVN", "LRN"):
        yield partial(infer, kind, "")
    for how in ("MAX", "AVE"):
        yield partial(infer, "Pooling", f"pooling_param {{ pool: {how} kernel_size: 2 stride: 2 }}")
    yield partial(infer, "Power", "power_param { power: 2 scale: 3 }")
    yield partial(infer, "Permute", "permute_param { order: 0 order: 2 order: 3 order: 1 }")
    yield partial(infer, "Eltwise", "", 2)
    yield partial(infer, "Concat", "", 2)


def run_from(first: int, reached: "Synchronized[int]") -> None:
    assert cv2.ocl.useOpenCL(), "OpenCV found no OpenCL device"
    groups = (core, colors, filters, geometry, features, motion, networks)
    for number, operation in enumerate(operation for group in groups for operation in group()):
        if number < first:
            continue
        reached.value = number
        try:
            operation()
            cv2.ocl.finish()
        except cv2.error as error:
            print(f"operation {number} did not run: {error}", flush=True)


def main() -> None:
    """Some kernels crash PoCL, and then a new process takes up the next operation."""
    os.environ.update(
        OPENCV_OPENCL_DEVICE=":CPU:", OPENCV_OPENCL_CACHE_ENABLE="0", OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES="1"
    )
    fresh = multiprocessing.get_context("spawn")  # cv2 reads those when it is loaded
    reached = fresh.Value("i", -1)
    while True:
        process = fresh.Process(target=run_from, args=(reached.value + 1, reached))
        process.start()
        process.join()
        if process.exitcode >= 0:
            raise SystemExit(process.exitcode)
        print(f"operation {reached.value} did not run: signal {-process.exitcode}", flush=True)


if __name__ == "__main__":
    main()
