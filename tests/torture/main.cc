// Kills jobs and daemons at random moments, and compares the files with what each call
// acknowledged. The seed fixes the settings and the choices; the moments depend on the scheduler.

#include <iostream>
#include <string>
#include <vector>

#include "torture/round.h"

namespace tfeventd::torture {
namespace {

bool torture(uint64_t kills, uint64_t seed, Sabotage sabotage) {
  Tally tally;
  const Findings& found = tally.findings;
  const auto hit_hard_moments = [&] {
    return tally.jobs_inside_calls > 0 && tally.daemons_inside_replays > 0;
  };
  for (uint64_t round = 0; found.clean() && (tally.kills() < kills || !hit_hard_moments());) {
    if (tally.kills() > kills + 500) throw std::runtime_error("no kill hit a call or a replay");
    run_round(seed << 32 | round++, sabotage, tally);
  }
  std::cout << tally.kills() << " kills, " << tally.orderly_restarts << " orderly restarts, "
            << found.events << " events\n"
            << tally.job_kills << " of jobs: " << tally.jobs_inside_calls << " inside a call\n"
            << tally.daemon_kills << " of daemons: " << tally.daemons_inside_writes
            << " inside a write, " << tally.daemons_inside_replays << " of those inside a replay; "
            << found.torn_files << " files end in a torn record\n"
            << (found.clean() ? "passed: " : "FAILED: ") << found.lost << " lost, " << found.doubled
            << " doubled, " << found.out_of_order << " out of order, " << found.wrong << " wrong\n";
  return found.clean();
}

int run(const std::vector<std::string>& words) {
  if (words.size() == 4 && words[0] == "job") {
    run_job(words[1], std::stoul(words[2]), std::stoull(words[3]));
    return 0;
  }
  const std::string last = words.size() == 3 ? words[2] : "";
  const Sabotage sabotage = last == "forget-progress"   ? Sabotage::kForgetProgress
                            : last == "invent-progress" ? Sabotage::kInventProgress
                                                        : Sabotage::kNone;
  if (words.size() != (sabotage == Sabotage::kNone ? 2U : 3U)) {
    std::cerr << "usage: torture KILLS SEED [forget-progress|invent-progress]\n";
    return 2;
  }
  return torture(std::stoull(words[0]), std::stoull(words[1]), sabotage) ? 0 : 1;
}

}  // namespace
}  // namespace tfeventd::torture

int main(int argc, char** argv) {
  try {
    return tfeventd::torture::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "torture: " << error.what() << '\n';
    return 1;
  }
}
