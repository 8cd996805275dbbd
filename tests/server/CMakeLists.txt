tfeventd_test(disk SOURCES disk_failure_test.cc disk_rig.cc disk_stall_test.cc jobs_test.cc
              LIBRARIES tfeventd_fault_disk tfeventd_server tfeventd_test_support tfeventd::client)
tfeventd_test(rhythm SOURCES rhythm_test.cc LIBRARIES tfeventd_server)
