tfeventd_library(settings settings.cc)
