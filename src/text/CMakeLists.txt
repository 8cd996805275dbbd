tfeventd_library(text quote.cc utf8.cc)
