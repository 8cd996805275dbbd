#pragma once

#include <gtest/gtest.h>

#include "summary/arrays/isa.h"

namespace tfeventd::summary {

// Runs `body` with each instruction set that the processor has, the portable one first.
void with_each_isa(const auto& body) {
  for (const Isa isa : {Isa::kPortable, Isa::kAvx2, Isa::kAvx512}) {
    if (isa > best_isa()) break;
    SCOPED_TRACE("instruction set " + std::to_string(static_cast<int>(isa)));
    isa_in_use = isa;
    body();
  }
}

// What `make` gives with the portable one, which it must give with all.
auto same_with_each_isa(const auto& make) {
  decltype(make()) portable{};
  with_each_isa([&] {
    if (isa_in_use == Isa::kPortable) {
      portable = make();
    } else {
      EXPECT_TRUE(make() == portable);
    }
  });
  return portable;
}

}  // namespace tfeventd::summary
