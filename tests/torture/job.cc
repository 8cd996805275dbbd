#include <sys/resource.h>
#include <tfeventd/writer.h>

#include <csignal>
#include <random>
#include <thread>

#include "tfeventd/events.pb.h"
#include "torture/ledger.h"

namespace tfeventd::torture {
namespace {

// The call faults once it has copied part of the event.
void crash_in_call(Writer& writer) {
  constexpr size_t kHalf = 64 << 10;
  const rlimit no_core{};
  ::setrlimit(RLIMIT_CORE, &no_core);
  std::signal(SIGSEGV, SIG_DFL);
  auto* event =
      static_cast<char*>(::mmap(nullptr, 2 * kHalf, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ::mprotect(event, kHalf, PROT_READ);
  writer.event({event, 2 * kHalf});
}

class JobThread {
 public:
  JobThread(Ledger& ledger, size_t first_stream, uint64_t seed)
      : ledger_(ledger), first_stream_(first_stream), random_(seed + first_stream) {}

  void work(Writer& shared, Writer& own, const Options& options) {
    for (;;) {
      const Order order = ledger_.jobs[first_stream_ / kStreamsPerJob].order;
      if (order == Order::kClose) return;
      if (order == Order::kExitWithoutClose) ::_exit(0);
      if (order == Order::kCrashInCall) crash_in_call(shared);
      if (ledger_.allowance <= 0) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      } else if (const size_t choice = below(100); choice < 50) {
        burst(shared, first_stream_);
      } else if (choice < 95) {
        burst(own, first_stream_ + 1);
      } else if (choice < 97) {
        shared.flush();
      } else {
        Writer reopened = Writer::for_run(run_of(first_stream_ + 2), options);
        burst(reopened, first_stream_ + 2);
        reopened.close();
      }
    }
  }

 private:
  size_t below(size_t limit) { return random_() % limit; }

  void burst(Writer& writer, size_t stream) {
    const size_t choice = below(100);
    if (choice >= 70) {
      const size_t most = choice < 90 ? 30 << 10 : choice < 98 ? 200 << 10 : kLargestPayload;
      return log(writer, stream, 1 + below(most));
    }
    for (size_t left = 1 + below(200); left > 0; --left) log(writer, stream, 0);
  }

  void log(Writer& writer, size_t stream, size_t payload_bytes) {
    ledger_.allowance -= static_cast<int64_t>(payload_bytes) + 100;
    const int64_t step = ledger_.streams[stream].begun++;
    if (payload_bytes == 0) {
      writer.scalar(std::to_string(stream), static_cast<double>(step), step);
    } else {
      pb::Summary summary;
      pb::Summary::Value& value = *summary.add_value();
      value.set_tag(std::to_string(stream));
      value.mutable_image()->set_width(static_cast<int>(payload_bytes));
      *value.mutable_image()->mutable_encoded_image_string() = payload(stream, step, payload_bytes);
      writer.summary(summary.SerializeAsString(), step);
    }
    ++ledger_.streams[stream].returned;
  }

  Ledger& ledger_;
  const size_t first_stream_;
  std::mt19937_64 random_;
};

}  // namespace

std::string_view payload(size_t stream, int64_t step, size_t bytes) {
  constexpr size_t kStarts = 65521;
  static const std::vector<uint64_t> noise = [] {
    std::vector<uint64_t> words((kLargestPayload + kStarts) / 8 + 1);
    std::generate(words.begin(), words.end(), std::mt19937_64());
    return words;
  }();
  const size_t start = (stream * 7919 + static_cast<size_t>(step)) % kStarts;
  return {reinterpret_cast<const char*>(noise.data()) + start, std::min(bytes, kLargestPayload)};
}

void run_job(const std::filesystem::path& folder, size_t job, uint64_t seed) {
  const LedgerFile ledger(folder);
  const Options options{.socket = folder / "socket", .when_full = WhenFull::kBlock};
  const size_t first_stream = job * kStreamsPerJob;
  Writer shared = Writer::for_run(run_of(first_stream), options);
  Writer own = Writer::for_run(run_of(first_stream + 1), options);
  ledger->jobs[job].ready = true;
  {
    std::array<std::jthread, kThreads> threads;
    for (size_t i = 0; i < kThreads; ++i) {
      threads[i] = std::jthread([&, i] {
        JobThread(*ledger, first_stream + i * kRunsPerJob, seed).work(shared, own, options);
      });
    }
  }
  shared.close();
  own.close();
}

}  // namespace tfeventd::torture
