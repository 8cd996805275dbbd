tfeventd_test(daemon SOURCES config_test.cc log_test.cc LIBRARIES tfeventd_daemon)
