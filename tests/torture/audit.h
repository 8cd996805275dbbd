#pragma once

#include <cstdint>
#include <filesystem>

#include "torture/ledger.h"

namespace tfeventd::torture {

struct Findings {
  uint64_t events = 0;
  uint64_t torn_files = 0;  // No fault if the daemon was killed: readers go on with the next file.

  uint64_t lost = 0;
  uint64_t doubled = 0;
  uint64_t out_of_order = 0;
  uint64_t wrong = 0;  // Never logged, in another run, or with other contents.

  bool clean() const { return lost + doubled + out_of_order + wrong == 0; }
};

// Compares the files with the ledger. A call that began and did not return may have left its event.
void audit(const std::filesystem::path& logdir, const Ledger& ledger, Findings& findings);

}  // namespace tfeventd::torture
