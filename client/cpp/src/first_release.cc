// What programs that were built against the first release call. They hand over an Options of that
// release's size, so these take the linker's names that Writer's functions had then.

#include <tfeventd/writer.h>

namespace tfeventd::first_release {

// This layout is fixed.
struct Options {
  std::string socket;
  std::string filename_suffix;
  bool lazy;
  std::optional<int64_t> purge_step;
  std::optional<WhenFull> when_full;
  std::optional<std::chrono::milliseconds> timeout;
  std::optional<std::chrono::milliseconds> block_timeout;
  std::function<void(std::string_view)> on_warning;
  std::function<void()> on_wait;
};

#pragma GCC visibility push(default)
Writer for_run(std::string_view name, Options options) asm(
    "_ZN8tfeventd6Writer7for_runESt17basic_string_viewIcSt11char_traitsIcEENS_7OptionsE");
Writer for_directory(const std::filesystem::path& directory, Options options) asm(
    "_ZN8tfeventd6Writer13for_directoryERKNSt10filesystem7__cxx114pathENS_7OptionsE");
Writer
for_directory(const std::filesystem::path& directory, Options options, Writer::File file) asm(
    "_ZN8tfeventd6Writer13for_directoryERKNSt10filesystem7__cxx114pathENS_7OptionsENS0_4FileE");
#pragma GCC visibility pop

namespace {

tfeventd::Options widened(Options old) {
  return {std::move(old.socket),
          std::move(old.filename_suffix),
          old.lazy,
          old.purge_step,
          old.when_full,
          old.timeout,
          old.block_timeout,
          std::move(old.on_warning),
          std::move(old.on_wait)};
}

}  // namespace

Writer for_run(std::string_view name, Options options) {
  return Writer::for_run(name, widened(std::move(options)));
}

Writer for_directory(const std::filesystem::path& directory, Options options) {
  return Writer::for_directory(directory, widened(std::move(options)));
}

Writer for_directory(const std::filesystem::path& directory, Options options, Writer::File file) {
  return Writer::for_directory(directory, widened(std::move(options)), file);
}

}  // namespace tfeventd::first_release
