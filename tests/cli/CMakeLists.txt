tfeventd_test(cli SOURCES points_test.cc scalar_decoder_test.cc status_view_test.cc
              LIBRARIES tfeventd_cli_text tfeventd_summary)
