// What tfeventd/_stores needs of C++.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "bindings.h"
#include "gil.h"
#include "os/fd.h"
#include "private_socket.h"
#include "protocol/fields.h"
#include "python_writer.h"
#include "record/crc32c.h"
#include "record/record.h"
#include "record/version_marks.h"

namespace tfeventd::python {
namespace {

// Reads the headers of a file's records through one buffer, however large the records are.
class Headers {
 public:
  explicit Headers(int file) : file_(file) {}

  // The errno of a read that failed, or 0.
  int error() const { return error_; }

  // Null if the file ends too soon, or cannot be read.
  const char* at(uint64_t offset) {
    if (offset + record::kHeaderBytes > start_ + filled_) {
      const ssize_t got =
          ::pread(file_, buffer_.data(), buffer_.size(), static_cast<off_t>(offset));
      if (got < 0) error_ = errno;
      start_ = offset;
      filled_ = static_cast<size_t>(std::max<ssize_t>(got, 0));
      if (filled_ < record::kHeaderBytes) return nullptr;
    }
    return &buffer_[offset - start_];
  }

 private:
  int file_;
  int error_ = 0;
  std::vector<char> buffer_ = std::vector<char>(64 << 10);
  uint64_t start_ = 0;
  size_t filled_ = 0;
};

bool is_header(const char* bytes) {
  uint32_t stored = 0;
  std::memcpy(&stored, bytes + sizeof(uint64_t), sizeof stored);
  return stored == record::mask(record::crc32c({bytes, sizeof(uint64_t)}));
}

std::tuple<uint64_t, std::optional<uint64_t>, uint64_t> whole_records(int file, uint64_t start,
                                                                      uint64_t size,
                                                                      uint64_t enough) {
  Headers headers(file);
  uint64_t end = start;
  uint64_t count = 0;
  std::optional<uint64_t> damage;
  {
    const ReleasedGil released;
    for (uint64_t at = start; end < enough && at + record::kOverheadBytes <= size;) {
      const char* header = headers.at(at);
      if (header == nullptr) break;
      if (!is_header(header)) {
        ++at;
        continue;
      }
      const uint64_t length = record::length_at(header);
      if (length > size - at - record::kOverheadBytes) break;
      if (at != end && !damage) damage = end;
      at += length + record::kOverheadBytes;
      end = at;
      ++count;
    }
  }
  if (headers.error() != 0) {
    errno = headers.error();
    PyErr_SetFromErrno(PyExc_OSError);
    throw nb::python_error();
  }
  return {end, damage, count};
}

// Some file systems cannot, and then the bytes stay until the file goes.
void free_stretch(const nb::bytes& path, off_t start, off_t end) {
  const char* name = path.c_str();
  const ReleasedGil released;
  const os::Fd file(::open(name, O_WRONLY | O_CLOEXEC));
  ::fallocate(file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, start, end - start);
}

bool has_only_marks(const nb::bytes& bytes) {
  namespace event = protocol::event;
  std::string_view rest = view_of(bytes);
  try {
    while (rest.size() >= record::kOverheadBytes) {
      const uint64_t length = record::length_at(&rest.front());
      if (length > rest.size() - record::kOverheadBytes) return false;
      bool is_mark = false;
      for (protozero::pbf_reader fields(&rest[record::kHeaderBytes], length); fields.next();
           fields.skip()) {
        is_mark |= fields.tag() == event::kFileVersion || fields.tag() == event::kSessionLog;
      }
      if (!is_mark) return false;
      rest.remove_prefix(length + record::kOverheadBytes);
    }
  } catch (const protozero::exception&) {
    return false;
  }
  return rest.empty();
}

// What a file's first record says, be that a version record, another event or none.
struct FirstRecord {
  explicit FirstRecord(std::string_view bytes) {
    using protozero::tag_and_type;
    using enum protozero::pbf_wire_type;
    if (bytes.size() < record::kOverheadBytes) return;
    protozero::pbf_reader event(&bytes[record::kHeaderBytes],
                                bytes.size() - record::kOverheadBytes);
    try {
      while (event.next()) {
        if (event.tag_and_type() == tag_and_type(protocol::event::kWallTime, fixed64)) {
          wall_time = event.get_double();
        } else if (event.tag_and_type() ==
                   tag_and_type(record::version::kSourceMetadata, length_delimited)) {
          take_marks(event.get_message());
        } else {
          event.skip();
        }
      }
    } catch (const protozero::exception&) {  // NOLINT(bugprone-empty-catch): it says no more.
    }
  }

  void take_marks(protozero::pbf_reader marks) {
    for (const char* start = marks.data().data(); marks.next(); start = marks.data().data()) {
      if (marks.tag() == record::version::kContinues &&
          marks.wire_type() == protozero::pbf_wire_type::length_delimited) {
        continues = marks.get_bytes();
      } else {
        marks.skip();
        other_marks.append(start, marks.data().data());
      }
    }
  }

  double wall_time = 0;
  std::optional<std::string> continues;
  std::string other_marks;
};

std::optional<nb::bytes> continued_file(const nb::bytes& bytes) {
  const std::optional<std::string> name = FirstRecord(view_of(bytes)).continues;
  if (!name) return std::nullopt;
  return nb::bytes(name->data(), name->size());
}

nb::bytes continuation(const nb::bytes& first_record, const nb::bytes& name) {
  FirstRecord first(view_of(first_record));
  protozero::pbf_writer(first.other_marks)
      .add_bytes(record::version::kContinues, name.c_str(), name.size());
  std::string event;
  protozero::pbf_writer fields(event);
  fields.add_double(protocol::event::kWallTime, first.wall_time);
  fields.add_string(protocol::event::kFileVersion, "brain.Event:2");
  fields.add_message(record::version::kSourceMetadata, first.other_marks);
  std::string bytes;
  record::append(bytes, event);
  return nb::bytes(bytes.data(), bytes.size());
}

}  // namespace

void bind_upload(nb::module_& module) {
  module.def("whole_records", whole_records);
  module.def("free_stretch", free_stretch);
  module.def("has_only_marks", has_only_marks);
  module.def("private_socket", [] { return nb::bytes(client::private_socket().c_str()); });
  module.def("continued_file", continued_file);
  module.def("continuation", continuation);
  module.def("warn_later", [](std::string_view message) { warnings.push(message); });
}

}  // namespace tfeventd::python
