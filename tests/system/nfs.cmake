add_library(fake-nfs MODULE system/nfs.c)
