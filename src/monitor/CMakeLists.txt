tfeventd_library(monitor metrics.cc metrics_endpoint.cc)
target_link_libraries(tfeventd_monitor PUBLIC tfeventd_store tfeventd_proto PRIVATE Boost::headers)
tfeventd_rarely_run(tfeventd_monitor)
