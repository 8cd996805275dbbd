// Vector code is chosen at run time, so one build runs on any processor.
#pragma once

namespace tfeventd::summary {

// Each has all that those before it have.
enum class Isa { kPortable, kAvx2, kAvx512 };

inline Isa best_isa() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  // Processors from before VBMI2 lower their clock for wide vectors.
  if (__builtin_cpu_supports("avx512vbmi2")) return Isa::kAvx512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) return Isa::kAvx2;
#endif
  return Isa::kPortable;
}

// Only tests change it.
inline Isa isa_in_use = best_isa();

#if defined(__x86_64__)
template <class Body>
[[gnu::target("avx2,bmi2"), gnu::flatten]] auto with_avx2(const Body& body) {
  return body();
}

template <class Body>
[[gnu::target("avx512bw,avx512dq,avx512vl,avx512vbmi,bmi2"), gnu::flatten]] auto with_avx512(
    const Body& body) {
  return body();
}
#endif

// Runs `body`, whose loops the compiler has vectorized once for each instruction set.
template <class Body>
auto vectorized(const Body& body) {
#if defined(__x86_64__)
  if (isa_in_use == Isa::kAvx512) return with_avx512(body);
  if (isa_in_use == Isa::kAvx2) return with_avx2(body);
#endif
  return body();
}

}  // namespace tfeventd::summary
