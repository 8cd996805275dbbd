// Prints how many events the given files hold beside their version records and the marks that a job
// has finished. Any damage is an error.

#include <cstdint>
#include <iostream>
#include <span>

#include "record/end_mark.h"
#include "record/record_reader.h"

int main(int argc, char** argv) {
  using Kind = tfeventd::record::Item::Kind;
  uint64_t events = 0;
  for (const char* path : std::span(argv + 1, argv + argc)) {
    tfeventd::record::RecordReader reader(tfeventd::record::file_source(path));
    for (auto item = reader.next(); item.kind != Kind::kEnd; item = reader.next()) {
      if (item.kind != Kind::kRecord) {
        std::cerr << path << " is damaged at offset " << item.offset << '\n';
        return 1;
      }
      events += item.offset > 0 && !item.payload.ends_with(tfeventd::record::kFinishMark) ? 1 : 0;
    }
  }
  std::cout << events << '\n';
}
