#pragma once

#include <algorithm>
#include <queue>
#include <vector>

#include "reading/copying/scratch_file.h"

namespace tfeventd::reading {

// Sorts any number of items by their operator<, in a few megabytes.
template <class Item, size_t kAtOnce = (2 << 20) / sizeof(Item), size_t kMostMerged = 128>
class Sorter {
  static_assert(std::is_trivially_copyable_v<Item>);

 public:
  void add(const Item& item) {
    if (items_.size() == kAtOnce) store_items();
    items_.push_back(item);
  }

  // After the last add(), any number of times.
  void for_each(const auto& visit) {
    store_items();
    while (lots_.size() > kMostMerged) {
      Sorter next;
      for (std::span rest(lots_); !rest.empty();) {
        const size_t count = std::min(rest.size(), kMostMerged);
        const uint64_t begin = next.file_.size();
        merge(std::exchange(rest, rest.subspan(count)).first(count),
              [&](const Item& item) { next.file_.append(bytes_of({&item, 1})); });
        next.lots_.push_back({begin, next.file_.size()});
      }
      *this = std::move(next);
    }
    merge(lots_, visit);
  }

 private:
  // Sorted items in the file.
  struct Lot {
    uint64_t begin;
    uint64_t end;
  };

  static std::string_view bytes_of(std::span<const Item> items) {
    return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
  }

  void store_items() {
    if (items_.empty()) return;
    std::sort(items_.begin(), items_.end());
    const uint64_t begin = file_.size();
    for (const Item& item : items_) file_.append(bytes_of({&item, 1}));
    lots_.push_back({begin, file_.size()});
    items_.clear();
  }

  void merge(std::span<const Lot> lots, const auto& visit) {
    struct Cursor {
      Lot unread;
      std::vector<Item> items;  // The next is at the back.
    };
    const auto is_later = [](const Cursor* a, const Cursor* b) {
      return b->items.back() < a->items.back();
    };
    std::priority_queue<Cursor*, std::vector<Cursor*>, decltype(is_later)> queue;
    const auto enqueue = [&](Cursor& cursor) {
      if (cursor.items.empty()) {
        const uint64_t left = (cursor.unread.end - cursor.unread.begin) / sizeof(Item);
        cursor.items.resize(std::min<uint64_t>(left, std::max<size_t>(kAtOnce / kMostMerged, 1)));
        const size_t bytes = cursor.items.size() * sizeof(Item);
        file_.read(cursor.unread.begin, {reinterpret_cast<char*>(cursor.items.data()), bytes});
        cursor.unread.begin += bytes;
        std::ranges::reverse(cursor.items);
      }
      if (!cursor.items.empty()) queue.push(&cursor);
    };
    std::vector<Cursor> cursors;
    cursors.reserve(lots.size());
    for (const Lot& lot : lots) enqueue(cursors.emplace_back(Cursor{lot}));
    while (!queue.empty()) {
      Cursor& cursor = *queue.top();
      queue.pop();
      visit(cursor.items.back());
      cursor.items.pop_back();
      enqueue(cursor);
    }
  }

  std::vector<Item> items_;
  ScratchFile file_;
  std::vector<Lot> lots_;
};

}  // namespace tfeventd::reading
