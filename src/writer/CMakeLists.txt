# tfeventctl checks files with this too.
tfeventd_library(event_check check/event_check.cc check/schema.cc)
target_link_libraries(tfeventd_event_check PRIVATE tfeventd_proto tfeventd_text)

tfeventd_library(writer
  activity.cc
  append.cc
  batch.cc
  claims.cc
  client_writer.cc
  closing.cc
  commands.cc
  copies_ahead.cc
  frames.cc
  names.cc
  open_run.cc
  open_runs.cc
  outbox.cc
  replay.cc
  request.cc
  retry.cc
  streamed_record.cc
  succession.cc)
target_link_libraries(tfeventd_writer PUBLIC tfeventd_event_check tfeventd_proto tfeventd_queue
                                             tfeventd_store)
