"""What real drivers do that the specification does not lead one to expect."""

from harness import spin_job, until


def test_only_a_negative_event_status_is_a_fault(hone):
    job = hone.job()
    hone.fake(status=2)
    hone.run("check", job)
    hone.fake(status=-5)
    assert "the kernel faulted" in hone.run("check", job, status=1).stderr


def test_an_update_that_renames_the_device_leads_to_a_retune(hone):
    job = hone.job(job=spin_job(parameters={"WORK": 1}))
    hone.fake(name="llvmpipe (LLVM 15)", driver="22")
    hone.tune(job)
    hone.run("stop")
    hone.fake(name="llvmpipe (LLVM 19)", driver="25")
    hone.start()
    until(lambda: hone.json("lookup", job)["match"] == "exact", 300)
    assert hone.json("lookup", job)["device"] == "llvmpipe (LLVM 19)"
