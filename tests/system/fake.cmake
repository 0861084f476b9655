add_library(fake-driver MODULE system/fake.c)
