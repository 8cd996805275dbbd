#pragma once

#include <tfeventd/tensor_view.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "summary/arrays/elements.h"

namespace tfeventd::summary {

// A TensorView that has been checked: its sizes do not overflow and its memory is there.
class Array {
 public:
  // `role` is what errors call it, such as "pixels". Both strings must outlive the array.
  Array(std::string_view tag, std::string_view role, const TensorView& view);

  // The same, but refuses no elements, and elements that are not real numbers.
  static Array of_numbers(std::string_view tag, std::string_view role, const TensorView& view);

  void require_real() const;
  void require_elements() const;

  // Throws "expected ROLE of shape WANTED, got ...".
  [[noreturn]] void refuse_shape(std::string_view wanted) const;

  DType dtype() const { return dtype_; }
  const char* data() const { return data_; }
  const Shape& shape() const { return shape_; }
  size_t rank() const { return shape_.size(); }
  int64_t dim(size_t axis) const { return shape_[axis]; }
  int64_t stride(size_t axis) const { return strides_[axis]; }
  int64_t size() const { return size_; }

  // One entry along the first axis.
  Array operator[](int64_t index) const;

  void insert_axis(size_t axis);
  void move_axis_last(size_t axis);

  // Reorders the axes so that the elements come in the order of their addresses.
  void sort_axes();

  // Gives all elements in row-major order, in runs as long as the layout allows.
  void for_each_run(const std::function<void(Run)>& take) const;

  // The same in runs that are short enough to stay in the first-level cache.
  static constexpr size_t kBlockElements = 2048;
  template <class Take>
  void for_each_short_run(const Take& take) const {
    for_each_run([&](Run run) {
      for (size_t done = 0; done < run.count; done += kBlockElements) {
        take(Run{run.first + static_cast<int64_t>(done) * run.stride, run.stride,
                 std::min(kBlockElements, run.count - done)});
      }
    });
  }

  // Those as spans of float or double.
  template <class T, class Take>
  void for_each_block(const Take& take) const {
    std::array<T, kBlockElements> space;
    for_each_short_run([&](Run run) { take(load(dtype_, run, space.data())); });
  }

  // These refuse more than one value of a summary can hold.
  template <class T>
  std::vector<T> to_vector() const {
    require_fit(sizeof(T));
    std::vector<T> all;
    all.reserve(static_cast<size_t>(size_));
    for_each_block<T>([&](auto block) { all.insert(all.end(), block.begin(), block.end()); });
    return all;
  }
  std::string_view as_bytes(std::string& gathered) const;  // In place if they are dense.
  std::vector<std::string_view> to_strings() const;

 private:
  void require_fit(size_t element_bytes) const;

  std::string_view tag_;
  std::string_view role_;
  const char* data_;
  DType dtype_;
  Shape shape_;
  std::vector<int64_t> strides_;
  int64_t size_ = 1;
};

}  // namespace tfeventd::summary
