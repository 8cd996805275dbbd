#include <tfeventd/tfeventd.h>
#include <tfeventd/writer.h>

#include <array>
#include <cstdio>
#include <memory>

struct tfeventd_writer {
  tfeventd::Writer writer;
};

namespace tfeventd {
namespace {

// It needs no memory at a failure, and no destructor that an exit handler's call could come after.
thread_local std::array<char, 8192> last_error{};

int status_of(const auto& call) {
  try {
    call();
    return 0;
  } catch (const std::exception& error) {
    std::snprintf(last_error.data(), last_error.size(), "%s", error.what());
    return -1;
  }
}

template <class T>
T* given(T* pointer, const char* name) {
  if (pointer != nullptr) return pointer;
  throw Error(Error::Code::kInvalid, std::string("the argument `") + name + "` is null");
}

Writer& writer_in(tfeventd_writer* handle) {
  return given(handle, "writer")->writer;
}

DType dtype_for(int type) {
  switch (type) {
    case TFEVENTD_FLOAT32:
      return DType::kFloat32;
    case TFEVENTD_FLOAT64:
      return DType::kFloat64;
    case TFEVENTD_UINT8:
      return DType::kUint8;
    case TFEVENTD_INT32:
      return DType::kInt32;
    case TFEVENTD_INT64:
      return DType::kInt64;
    default:
      throw Error(Error::Code::kInvalid,
                  std::to_string(type) + " is no type: give one such as TFEVENTD_FLOAT32");
  }
}

}  // namespace
}  // namespace tfeventd

using tfeventd::given;
using tfeventd::status_of;
using tfeventd::writer_in;

tfeventd_writer* tfeventd_open_directory(const char* path) {
  tfeventd_writer* made = nullptr;
  status_of(
      [&] { made = new tfeventd_writer{tfeventd::Writer::for_directory(given(path, "path"))}; });
  return made;
}

tfeventd_writer* tfeventd_open_run(const char* name) {
  tfeventd_writer* made = nullptr;
  status_of([&] { made = new tfeventd_writer{tfeventd::Writer::for_run(given(name, "name"))}; });
  return made;
}

int tfeventd_scalar(tfeventd_writer* writer, const char* tag, double value, int64_t step) {
  return status_of([&] { writer_in(writer).scalar(given(tag, "tag"), value, step); });
}

int tfeventd_histogram(tfeventd_writer* writer, const char* tag, const void* values, int type,
                       size_t count, int64_t step) {
  return status_of([&] {
    const tfeventd::TensorView view(values, tfeventd::dtype_for(type),
                                    {static_cast<int64_t>(count)});
    writer_in(writer).histogram(given(tag, "tag"), view, step);
  });
}

int tfeventd_image(tfeventd_writer* writer, const char* tag, const void* pixels, int type,
                   int height, int width, int channels, int64_t step) {
  return status_of([&] {
    const tfeventd::TensorView view(pixels, tfeventd::dtype_for(type), {height, width, channels});
    writer_in(writer).image(given(tag, "tag"), view, step,
                            {.scale = tfeventd::PixelScale::kUnit, .exact_tag = true});
  });
}

int tfeventd_text(tfeventd_writer* writer, const char* tag, const char* text, int64_t step) {
  return status_of([&] { writer_in(writer).text(given(tag, "tag"), given(text, "text"), step); });
}

int tfeventd_summary(tfeventd_writer* writer, const void* bytes, size_t size, int64_t step) {
  return status_of([&] {
    const auto* first = static_cast<const char*>(size == 0 ? bytes : given(bytes, "bytes"));
    writer_in(writer).check_event_size(size);
    writer_in(writer).summary({first, size}, step);
  });
}

int tfeventd_flush(tfeventd_writer* writer) {
  return status_of([&] { writer_in(writer).flush(); });
}

int tfeventd_sync(tfeventd_writer* writer) {
  return status_of([&] { writer_in(writer).sync(); });
}

int tfeventd_fail(tfeventd_writer* writer, const char* cause) {
  return status_of(
      [&] { writer_in(writer).end(tfeventd::Writer::Ending::kFailed, given(cause, "cause")); });
}

int tfeventd_close(tfeventd_writer* writer) {
  const std::unique_ptr<tfeventd_writer> owned(writer);
  return owned ? status_of([&] { owned->writer.close(); }) : 0;
}

const char* tfeventd_last_error() {
  return tfeventd::last_error.data();
}
