"""SPIR-V modules, on conda-forge's PoCL."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, SANITIZED, until
from kernel_jobs import buffer, small_job, tune_trials

POCL = Path(os.environ.get("HONE_TOOLS", ROOT / "build/tools")) / "pocl"
pytestmark = pytest.mark.skipif(not (POCL / "bin/spirv-as").exists(), reason="conda-forge's pocl-cpu is not installed")

# Counts to WORK in a volatile variable, then y[i] = 7 * (constant 5) + (WORK == 0).
MODULE = """
OpCapability Addresses
OpCapability Kernel
OpCapability Int64
OpCapability Linkage
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %k "k" %ids
OpName %work "WORK"
OpName %ids "__spirv_BuiltInGlobalInvocationId"
OpDecorate %ids BuiltIn GlobalInvocationId
OpDecorate %ids Constant
OpDecorate %ids LinkageAttributes "__spirv_BuiltInGlobalInvocationId" Import
OpDecorate %work SpecId 1
OpDecorate %gain SpecId 5
%void = OpTypeVoid
%bool = OpTypeBool
%int = OpTypeInt 32 0
%long = OpTypeInt 64 0
%long3 = OpTypeVector %long 3
%input = OpTypePointer Input %long3
%global = OpTypePointer CrossWorkgroup %int
%private = OpTypePointer Function %int
%signature = OpTypeFunction %void %global
%zero = OpConstant %int 0
%one = OpConstant %int 1
%seven = OpConstant %int 7
%work = OpSpecConstant %int 0
%gain = OpSpecConstant %int 0
%ids = OpVariable %input Input
%k = OpFunction %void None %signature
%y = OpFunctionParameter %global
%entry = OpLabel
%idle = OpVariable %private Function
OpStore %idle %zero Volatile
OpBranch %loop
%loop = OpLabel
%old = OpLoad %int %idle Volatile
%new = OpIAdd %int %old %one
OpStore %idle %new Volatile
%more = OpULessThan %bool %new %work
OpBranchConditional %more %loop %end
%end = OpLabel
%id = OpLoad %long3 %ids
%i = OpCompositeExtract %long %id 0
%at = OpInBoundsPtrAccessChain %global %y %i
%product = OpIMul %int %seven %gain
%unset = OpIEqual %bool %work %zero
%mark = OpSelect %int %unset %one %zero
%value = OpIAdd %int %product %mark
OpStore %at %value
OpReturn
OpFunctionEnd
"""
RUN_THROUGH_LIBHONE = """
import sys, numpy as np
from ctypes import CDLL, byref, c_size_t as size, c_void_p as pointer
cl, hone = CDLL("libOpenCL.so.1"), CDLL(sys.argv[1])
def make(function, *args):
    function.restype = pointer
    made = pointer(function(*args, None))
    assert made, function.__name__
    return made
platform, device, y = pointer(), pointer(), np.zeros(256, np.int32)
cl.clGetPlatformIDs(1, byref(platform), None)
cl.clGetDeviceIDs(platform, size(0xFFFFFFFF), 1, byref(device), None)
context = make(cl.clCreateContext, None, 1, byref(device), None, None)
queue = make(cl.clCreateCommandQueue, context, device, size(0))
memory = make(cl.clCreateBuffer, context, size(1), size(y.nbytes), None)
job = make(hone.hone_job_open, sys.argv[2].encode())
hone.hone_job_set_option(job, 1, size(60000))
kernel = make(hone.hone_kernel_create, context, device, job)
assert hone.hone_set_arg(kernel, 0, size(8), byref(memory)) == hone.hone_enqueue(kernel, queue, 0, None, None) == 0
cl.clEnqueueReadBuffer(queue, memory, 1, size(0), size(y.nbytes), pointer(y.ctypes.data), 0, None, None)
print(hone.hone_kernel_last_variant(kernel, None), np.unique(y))
hone.hone_kernel_release(kernel)
"""


@pytest.fixture
def job(hone):
    assembler = [POCL / "bin/spirv-as", "--target-env", "spv1.0", "-o", hone.folder / "k.spv", "-"]
    subprocess.run(assembler, input=MODULE, text=True, check=True)
    parameters = {"WORK": [100000, 1], "5": [3, 4]}
    return hone.job("", small_job(buffer("y", "int", expect=21), source="k.spv", parameters=parameters))


def assert_libhone_gives_21(hone, job):
    if not SANITIZED:  # Python cannot load an instrumented library.
        command = [sys.executable, "-c", RUN_THROUGH_LIBHONE, BUILD / "lib/libhone.so", job]
        done = subprocess.run(command, env=hone.env, capture_output=True, text=True)
        assert done.stdout == "1 [21]\n", done.stderr


def test_constants_are_tuned_by_name_and_id_and_served_from_a_bundle(hone, job):
    hone.env["OCL_ICD_VENDORS"] = str(POCL / "etc/OpenCL/vendors")
    result, trials = tune_trials(hone, job)
    assert {(config["5"], outcome) for config, outcome, _ in trials} == {(3, "ok"), (4, "wrong")}
    hone.run("export", "--output", "all.hone")
    hone.run("forget", "--all")
    hone.run("import", "all.hone")
    served = hone.json("lookup", job)
    assert served["match"] == "exact" and served["config"] == result["config"] == {"WORK": 1, "5": 3}
    assert_libhone_gives_21(hone, job)


def test_an_old_binary_that_forgot_its_constants_is_never_served(hone, job):
    hone.env["OCL_ICD_VENDORS"] = str(POCL / "etc/OpenCL/vendors")
    document = json.loads(job.read_text()) | {"args": [buffer("y", "int")], "parameters": {"WORK": 1, "5": 4}}
    hone.tune(hone.write("other.json", json.dumps(document)))
    (forgetful,) = hone.sql("SELECT binary, checksum FROM variant")
    hone.run("forget", "--all")
    hone.tune(job)
    hone.sql("UPDATE variant SET binary = ?, checksum = ?, bits = NULL", *forgetful)
    hone.sql("UPDATE result SET bits = NULL, unexamined = 1")
    hone.run("stop")
    assert_libhone_gives_21(hone, job)
    hone.start()
    until(lambda: hone.sql("SELECT unexamined FROM result") == [(0,)])
    assert_libhone_gives_21(hone, job)


def test_a_device_without_spirv_says_so(hone, job):
    assert "does not take SPIR-V: give the kernel as OpenCL C" in hone.run("tune", job, status=1).stderr
