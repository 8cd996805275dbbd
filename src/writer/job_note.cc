#include "writer/job_note.h"

#include <spdlog/fmt/fmt.h>

#include <sstream>

#include "record/crc32c.h"
#include "store/file_name.h"

namespace tfeventd::writer {

std::string JobNote::text() const {
  const std::string said = fmt::format("{} {:d} {:d} {}", place.mount_depth.value_or(0), has_begun,
                                       place.file.empty(), place.evidence());
  return fmt::format("{} {}", record::crc32c(said), said);
}

JobNote JobNote::from(std::string_view untrusted) {
  JobNote note;
  std::istringstream in{std::string(untrusted)};
  uint32_t checksum = 0;
  bool is_witness = false;
  in >> checksum >> note.place.mount_depth.emplace() >> note.has_begun >> is_witness;
  std::getline(in.ignore(), is_witness ? note.place.witness : note.place.file);
  const bool is_good = note.text() == untrusted && store::may_be_our_file(note.place.evidence());
  return is_good ? note : JobNote();
}

}  // namespace tfeventd::writer
