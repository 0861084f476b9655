"""Tunes OpenCL kernels through the hone daemon, and launches the results from pyopencl.

    job = hone.Job.from_source(source, "scale", {"x": x, "y": y, "n": np.int32(n)}, ["n"])
    job.tune(seconds=20, progress=print)
    kernel = job.kernel(context)
    kernel(queue, x_buffer, y_buffer, np.int32(n))

All the work is libhone's, which must be installed."""

from ._job import Job
from ._kernel import Config, Kernel, Launch
from ._library import BadJob, Error, LibraryNotFound
from ._tuning import Progress, Tuning

__all__ = ["BadJob", "Config", "Error", "Job", "Kernel", "Launch", "LibraryNotFound", "Progress", "Tuning"]
