#include "daemon/config_text.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <initializer_list>
#include <stdexcept>
#include <system_error>

#include "os/fd.h"
#include "text/decoder.h"
#include "text/quote.h"
#include "text/utf8.h"

namespace tfeventd::daemon {
namespace {

constexpr size_t kMaxFileBytes = size_t{1} << 20;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

bool holds_any(std::string_view line, std::initializer_list<std::string_view> pieces) {
  return std::ranges::any_of(
      pieces, [&](std::string_view piece) { return line.find(piece) != std::string_view::npos; });
}

}  // namespace

std::string read_config_bytes(const std::filesystem::path& file) {
  const std::string what = "cannot read the config file " + text::quote(file.native());
  const os::Fd fd(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (fd.get() < 0) throw std::system_error(errno, std::generic_category(), what);
  std::string bytes;
  char piece[4096];
  while (const ssize_t count = read(fd.get(), piece, sizeof piece)) {
    if (count < 0) throw std::system_error(errno, std::generic_category(), what);
    bytes.append(piece, count);
    if (bytes.size() > kMaxFileBytes) {
      throw std::runtime_error(what + ": it is larger than " + text::bytes_in_words(kMaxFileBytes));
    }
  }
  return bytes;
}

std::string clean_config_text(std::string_view bytes) {
  const std::string utf8 = text::Decoder().decode(bytes, true);
  std::string clean;
  for (std::string_view rest = utf8; !rest.empty();) {
    std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(line.size());
    rest.remove_prefix(std::min<size_t>(rest.size(), rest.starts_with("\r\n") ? 2 : 1));
    // Files that were joined have a mark in the middle.
    while (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    const size_t first = line.find_first_not_of(" \t");
    if (first != std::string_view::npos && line[first] != '#') clean += line;
    clean += '\n';
  }
  if (clean.find('\0') != std::string::npos) {
    throw std::invalid_argument(
        "the file has zero bytes, as UTF-16 without a byte-order mark does: save it as UTF-8");
  }
  return clean;
}

std::string_view likely_mistake(std::string_view line) {
  if (!text::is_utf8(line)) return "the line is not UTF-8: save the file as UTF-8";
  if (holds_any(line, {"“", "”", "„", "‘", "’", "«", "»"})) {
    return "the line has typographic quotes: use plain ones (\")";
  }
  if (holds_any(line, {"\u00a0", "\u2009", "\u200b", "\u202f", "\u3000", "\ufeff"})) {
    return "the line has a no-break or invisible space: use plain spaces";
  }
  const size_t equals = line.find('=');
  if (equals == std::string_view::npos) return "write key = value, or start a comment with #";
  const std::string_view value = line.substr(equals + 1);
  if (holds_any(value, {"\\"})) return "a backslash starts an escape: separate folders with /";
  if (!holds_any(value, {"\"", "'"})) {
    return "write a number like 4096 or 0.5, and put anything else in quotes, like \"drop\" or "
           "\"128 MiB\"";
  }
  return {};
}

}  // namespace tfeventd::daemon
