// The commands of tfeventctl. Each throws what ends it, and tells `report` what it got past.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/report.h"
#include "cli/send/points.h"

namespace tfeventd::cli {

struct StatusCommand {
  std::string socket;
  bool is_private = false;
  bool json = false;
  bool watch = false;
  double interval_seconds = 1;
};

// Where to log to: a directory, or else a run of the daemon's.
struct Destination {
  std::string run;
  std::optional<std::string> directory;
};

// What to read. Without patterns, all runs and all tags.
struct Selection {
  std::string path;
  std::vector<std::string> runs;
  std::vector<std::string> tags;
};

struct ImportCommand {
  std::string socket;
  std::vector<std::string> paths;
  Destination destination;
};

struct ListCommand {
  Selection selection;
  bool json = false;
};

struct TailCommand {
  Selection selection;
  bool follow = false;
};

struct ShowCommand {
  Selection selection;
};

struct PlotCommand {
  Selection selection;
  bool is_logarithmic = false;
  bool follow = false;
};

struct ExportCommand {
  Selection selection;
  std::string what = "scalars";
  std::string format = "csv";
  std::string into;  // For images and audio.
  // For runs.
  bool min_max = false;
  std::optional<std::string> sort;
  bool descending = false;
};

struct VerifyCommand {
  std::string path;
};

struct SendCommand {
  std::string socket;
  std::string path = "-";
  Destination destination;
  ReadingOptions reading;
};

struct CompactCommand {
  std::string source;
  std::string destination;
  // Shell patterns.
  std::vector<std::string> dropped_tags;
  std::vector<std::string> excluded_files;
  uint32_t max_points = 0;  // 0 keeps all; never 1.
  bool keeps_spikes = false;
};

void execute(const StatusCommand& command, Report& report);
void execute(const ImportCommand& command, Report& report);
void execute(const ListCommand& command, Report& report);
void execute(const TailCommand& command, Report& report);
void execute(const ShowCommand& command, Report& report);
void execute(const PlotCommand& command, Report& report);
void execute(const ExportCommand& command, Report& report);
void execute(const VerifyCommand& command, Report& report);
void execute(const SendCommand& command, Report& report);
void execute(const CompactCommand& command, Report& report);

}  // namespace tfeventd::cli
