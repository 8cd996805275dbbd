#include "reading/event_file.h"

#include <tfeventd/error.h>

#include <algorithm>

#include "text/quote.h"

namespace tfeventd::reading {

Listener warning_listener(const std::function<void(const std::string&)>& warn) {
  const auto damage = [warn](const Damage& found) {
    using enum Damage::Kind;
    if (found.kind == kUnreadable) throw Error(Error::Code::kSystem, std::string(found.cause));
    warn(text::quote(found.file.path.native()) + ": skipped " + std::to_string(found.size) +
         " bytes at offset " + std::to_string(found.offset) + ": " +
         std::string(found.kind == kTornTail  ? "the last record is cut short"
                     : found.kind == kNoEvent ? "a record is no event"
                                              : found.cause));
  };
  return {damage, warn};
}

EventFile::EventFile(const ListedFile& file, const Listener& listener, uint64_t start)
    : file_(file),
      listener_(listener),
      start_(start),
      reader_([this](std::span<char> into) { return read(into); },
              file.bytes ? [this](uint64_t at, std::span<char> into) { return peek(at, into); }
                         : record::Peek()),
      done_(start) {}

bool EventFile::next_of_any_kind(std::string_view& record) {
  using Kind = record::Item::Kind;
  try {
    for (;;) {
      const record::Item item = reader_.next();
      if (item.kind == Kind::kEnd) break;
      offset_ = start_ + item.offset;
      size_ = item.size;
      if (item.kind != Kind::kTornTail) done_ = offset_ + size_;
      record = item.payload;
      if (item.kind == Kind::kRecord) return true;
      reject(item.kind == Kind::kTornTail   ? Damage::Kind::kTornTail
             : item.kind == Kind::kTooLarge ? Damage::Kind::kTooLarge
                                            : Damage::Kind::kCorrupt,
             item.damage);
    }
  } catch (const std::system_error& failure) {
    reject(Damage::Kind::kUnreadable, failure.what());
  }
  return false;
}

void EventFile::reject(Damage::Kind kind, std::string_view cause) const {
  if (listener_.damage) listener_.damage({kind, file_, offset_, size_, cause});
}

size_t EventFile::read(std::span<char> into) {
  if (!fd_) fd_.reset(::open(file_.path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd_) cannot_read();
  ssize_t got = 0;
  if (file_.bytes) {
    got = static_cast<ssize_t>(peek(bytes_read_, into));
  } else {
    while ((got = ::read(fd_.get(), into.data(), into.size())) < 0) {
      if (errno != EINTR) cannot_read();
    }
  }
  bytes_read_ += got;
  if (listener_.advance) listener_.advance(got);
  return got;
}

size_t EventFile::peek(uint64_t offset, std::span<char> into) const {
  const uint64_t from = std::min(start_ + offset, *file_.bytes);
  const size_t wanted = std::min<uint64_t>(into.size(), *file_.bytes - from);
  size_t filled = 0;
  while (filled < wanted) {
    const ssize_t got =
        ::pread(fd_.get(), &into[filled], wanted - filled, static_cast<off_t>(from + filled));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) cannot_read();
    filled += std::max<ssize_t>(got, 0);
  }
  return filled;
}

void EventFile::cannot_read() const {
  const int error = errno;
  os::fail(("cannot read " + file_.path.native()).c_str(), error);
}

std::optional<std::string> first_record(const ListedFile& file) {
  if (!file.bytes) return std::nullopt;  // A pipe can be read only once.
  const ListedFile head{file.path, std::min(*file.bytes, kHeadBytes)};
  const Listener silent;
  EventFile records(head, silent);
  std::string_view record;
  if (!records.next(record) || records.offset() != 0) return std::nullopt;
  return std::string(record);
}

}  // namespace tfeventd::reading
