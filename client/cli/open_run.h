#pragma once

#include <tfeventd/writer.h>

#include <algorithm>
#include <string>

#include "cli/commands.h"
#include "reading/log_directory.h"
#include "text/quote.h"

namespace tfeventd::cli {

// A writer for the run `below` the destination, which itself is ".". It never drops, and makes no
// run before there is something to put in it.
inline Writer open_run(const Destination& destination, std::string_view below,
                       const std::string& socket, Report& report, Writer::End end,
                       std::string_view parent = "") {
  Options options{.socket = socket,
                  .lazy = true,
                  .when_full = WhenFull::kBlock,
                  .on_warning = [&report](std::string_view w) { report.warn(w); }};
  if (!destination.directory)
    return Writer::for_run(reading::nested_run(destination.run, below), std::move(options), parent,
                           end);
  if (below == ".") {
    return Writer::for_directory(*destination.directory, std::move(options), Writer::File::kCurrent,
                                 "", end);
  }
  const std::filesystem::path name(below);
  if (name.is_absolute() || std::count(name.begin(), name.end(), "..") > 0 ||
      text::has_control(below)) {
    throw Error(Error::Code::kInvalid,
                "run " + text::quote(below) + " is no folder below " +
                    text::quote(*destination.directory) +
                    ": use a relative name without \"..\" or control characters");
  }
  return Writer::for_directory(*destination.directory / name, std::move(options),
                               Writer::File::kCurrent, parent, end);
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
