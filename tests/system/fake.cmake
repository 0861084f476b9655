add_library(fake-driver MODULE system/fake.c system/fake_nvml.c)
