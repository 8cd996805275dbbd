#pragma once

#include <tfeventd/writer.h>

#include <string>

#include "cli/report.h"

namespace tfeventd::cli {

// A writer that never drops, and makes no run before there is something to put in it.
inline Writer open_run(std::string_view name, const std::string& socket, Report& report) {
  return Writer::for_run(name, {.socket = socket,
                                .lazy = true,
                                .when_full = WhenFull::kBlock,
                                .on_warning = [&report](std::string_view w) { report.warn(w); }});
}

// The daemon's refusals fail the command, but need not end it.
inline void close_run(Writer& writer, Report& report) {
  try {
    writer.close();
  } catch (const Error& failure) {
    if (failure.code() != Error::Code::kRefused) throw;
    report.error(failure.what());
  }
}

// Whether `failure` concerns one name or one event, so that the next may succeed.
inline bool concerns_one_call(const Error& failure) {
  return failure.code() == Error::Code::kInvalid || failure.code() == Error::Code::kRefused;
}

}  // namespace tfeventd::cli
