tfeventd_test(cli SOURCES points_test.cc status_view_test.cc LIBRARIES tfeventd_cli_text)
